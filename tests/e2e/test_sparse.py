"""Metrics that few rows have take paths of their own, which must change no value."""

import random
from collections import defaultdict

import h5py
import pytest
from support import Result, aggregate, cali, run, write_files

METRICS = ("m0", "m17", "m199")


@pytest.fixture(scope="module")
def records():
    dice = random.Random(8)
    return {
        (f"phase_{n % 7}", f"loop_{n % 50}", f"call_{n}"): {
            "time": 1.0,
            f"m{dice.randrange(200)}": dice.randrange(10**9) / 8,
        }
        for n in range(3000)
    }


@pytest.fixture(scope="module")
def archive(records, tmp_path_factory):
    declared = {f"sum#m{n}": {"alias": f"m{n}"} for n in range(200)}
    named = {
        path: {name if name == "time" else "sum#" + name: value for name, value in values.items()}
        for path, values in records.items()
    }
    return write_files(tmp_path_factory.mktemp("in"), {"a.cali": cali(named, declare=declared)})


def sums(records, metric, targets):
    totals = defaultdict(float)
    for path, values in records.items():
        for target in targets(path) if metric in values else ():
            totals[target] += values[metric]
    assert totals
    return totals


def after(step, archive, folder):
    (folder / "job.toml").write_text(f"[[step]]\n{step}")
    run("run", folder / "job.toml", archive, "-o", folder / "r.h5")
    return Result(folder / "r.h5")


def test_h5py_and_coppice_read_them_back(records, archive, tmp_path):
    first = aggregate(tmp_path / "first.h5", archive, "--stats", "sum")
    with h5py.File(first.path) as file:
        assert file["perf/m0"].compression == "gzip"
    for result in (first, aggregate(tmp_path / "again.h5", first.path, "--stats", "sum")):
        for metric in METRICS:
            assert result.by_node(metric, "perf") == sums(records, metric, lambda path: [path])


def test_inclusive_values(records, archive, tmp_path):
    result = after(f"op = 'inclusive'\nmetrics = {list(METRICS)}", archive, tmp_path)
    for metric in METRICS:
        wanted = sums(records, metric, lambda path: [path[:1], path[:2], path])
        assert result.by_node(metric + " (inc)", "perf") == wanted


def test_merged_nodes(records, archive, tmp_path):
    step = "op = 'rename_nodes'\npattern = '(loop|call)_.*'\nreplacement = 'x'"
    result = after(step, archive, tmp_path)
    for metric in METRICS:
        wanted = sums(records, metric, lambda path: [(path[0], "x", "x")])
        assert result.by_node(metric, "perf") == wanted
