"""A result does not depend on ranks, threads or the order of arguments."""

import math
import random
import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support import COPPICE, DATA, aggregate, assert_identical, cali, corpus, run, write_files

SLOWLY = ["env", f"LD_PRELOAD={Path(COPPICE).with_name('slow_files.so')}"]
TEAMS = [(ranks, threads) for ranks in (1, 2, 3, 7) for threads in (1, 2)]


def random_profile(dice):
    """Records with some of every axis, metric and type, and with repeats."""
    records = []
    axes = [axis for axis in ("mpi.rank", "omp.thread.id") if dice.random() < 0.4]
    for _ in range(dice.randrange(1, 25)):
        values = {axis: dice.randrange(3) for axis in axes}
        path = tuple(dice.choice("abc") for _ in range(dice.randrange(4)))
        if dice.random() < 0.9:
            values["time"] = dice.randrange(1, 10**6) / 64
        if dice.random() < 0.5:
            values["max#bytes"] = dice.randrange(2**40)
        records.append((path, values))
    return records


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Unlike profiles, damaged and stray files among them; and the records of the sound ones."""
    dice = random.Random(1)
    profiles = {f"group{index % 5}/{index}.cali": random_profile(dice) for index in range(150)}
    files = {
        name: cali(records, {"team": dice.choice(["x", "y", 3]), f"key{len(records)}": name})
        for name, records in profiles.items()
    }
    files |= {f"group{index}/cut.cali": cali({"lost": 1.0})[: -20 - index] for index in range(5)}
    files["group2/notes.txt"] = "not a profile"
    return write_files(tmp_path_factory.mktemp("archive"), files), profiles


@pytest.fixture(scope="module")
def inputs(archive, tmp_path_factory):
    generated = tmp_path_factory.mktemp("generated")
    run("generate", generated, "--profiles", 400)
    return [archive[0], generated, DATA]


@pytest.fixture(scope="module")
def reference(inputs, tmp_path_factory):
    return aggregate(tmp_path_factory.mktemp("out") / "r.h5", *inputs, "--threads", 1, status=3)


@pytest.mark.parametrize(("ranks", "threads"), TEAMS)
def test_ranks_threads_and_order_leave_no_trace(inputs, reference, tmp_path, ranks, threads):
    words = [*reversed(inputs), "--threads", threads]
    result = aggregate(tmp_path / "r.h5", *words, ranks=ranks, status=3)
    assert (result.provenance()["ranks"], result.provenance()["threads"]) == (ranks, threads)
    assert_identical(result, reference)


@pytest.mark.parametrize(("ranks", "threads"), [(1, 1), (2, 3)])
def test_a_slow_file_system_leaves_no_trace(inputs, reference, tmp_path, ranks, threads):
    slowly = ["prlimit", "--nofile=100", *SLOWLY]
    words = [*inputs, "--threads", threads]
    result = aggregate(tmp_path / "r.h5", *words, ranks=ranks, status=3, wrapper=slowly)
    assert "cannot be preloaded" not in result.log
    assert_identical(result, reference)


def test_helpers_for_a_slow_file_system_leave_room_under_a_cap_on_memory(tmp_path):
    run("generate", tmp_path / "in", "--profiles", 200)
    capped = ["prlimit", f"--as={400 << 20}", *SLOWLY]
    result = aggregate(tmp_path / "r.h5", tmp_path / "in", "--threads", 1, wrapper=capped)
    assert len(result.files()) == 200


@pytest.mark.parametrize("ranks", [2, 7])
def test_groups_and_compression_leave_no_trace(inputs, tmp_path, ranks):
    words = [*inputs, "--by", "team", "--stats", "sum,p95", "--compress", "--on-error", "skip"]
    assert_identical(
        aggregate(tmp_path / "many.h5", *words, ranks=ranks), aggregate(tmp_path / "1.h5", *words)
    )


def test_every_variant_of_the_corpus_together(tmp_path):
    words = [corpus("formats/cali"), corpus("mishaps"), corpus("tutorial"), "--on-error", "skip"]
    one = aggregate(tmp_path / "one.h5", *words, "--threads", 1)
    assert_identical(aggregate(tmp_path / "many.h5", *words, "--threads", 2, ranks=3), one)
    assert_identical(aggregate(tmp_path / "again.h5", one.path, ranks=2), one)


@pytest.mark.parametrize(
    ("over_ranks", "reduce"), [("mean", statistics.mean), ("sum", sum), ("min", min), ("max", max)]
)
@pytest.mark.parametrize(("metric", "combine"), [("time", sum), ("max#bytes", max)])
def test_statistics_agree_with_numpy(archive, tmp_path, over_ranks, reduce, metric, combine):
    samples = defaultdict(list)
    for records in archive[1].values():
        parts = defaultdict(lambda: defaultdict(list))
        for path, values in records:
            if path and metric in values:
                parts[path][values.get("mpi.rank")].append(values[metric])
        for path, by_rank in parts.items():
            samples[path].append(reduce(map(combine, by_rank.values())))

    truths = {
        "count": len,
        "min": min,
        "max": max,
        "sum": math.fsum,
        "mean": np.mean,
        "median": np.median,
        "var": lambda values: np.var(values, ddof=1),
        "p5": lambda values: np.percentile(values, 5),
    }
    words = ["--stats", ",".join(truths), "--over-ranks", over_ranks]
    result = aggregate(tmp_path / "r.h5", archive[0], *words, status=3)
    for name, truth in truths.items():
        expected = {path: truth(values) for path, values in samples.items()}
        assert result.by_node(f"{metric}_{name}") == pytest.approx(expected, rel=1e-12), name


def test_more_ranks_than_files(tmp_path):
    files = {"a.cali": cali({"main": 3.0, "main > io": 1.0}), "b.cali": cali({"main": 5.0})}
    archive = write_files(tmp_path / "in", files)
    result = aggregate(tmp_path / "five.h5", archive, ranks=5)
    assert result.provenance()["ranks"] == 5
    assert result.by_node("time_mean") == {("main",): 4.0, ("main", "io"): 1.0}
    assert_identical(result, aggregate(tmp_path / "one.h5", archive))
