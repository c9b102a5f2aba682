"""The package's DataFrames and samples, against plain h5py and the program's own statistics."""

import random
import re
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from job_support import run_job, step
from python_support import TIME, coppice, job, subjects
from support import DATA, ROOT, Cali, aggregate, cali, run, write_files


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return job(tmp_path_factory.mktemp("example"), 'op = "stats"\nby = ["application", "jobsize"]')


def loaded(tmp_path, profiles, *options):
    archive = write_files(tmp_path / "in", {f"{at:03}.cali": p for at, p in enumerate(profiles)})
    return coppice.load(aggregate(tmp_path / "r.h5", archive, *options).path)


def cells(column):
    return [None if pd.isna(value) else value for value in column]


def test_perf_has_what_h5py_reads(example):
    plain, result = example
    stored, paths = plain.stored("perf"), plain.paths()
    keys = zip(stored.pop("node"), stored.pop("profile"), strict=True)
    assert list(result.perf.index) == [(" > ".join(paths[node]), at) for node, at in keys]
    assert result.perf.index.names == ["node", "profile"]
    assert list(result.perf["name"]) == [path.split(" > ")[-1] for path, _ in result.perf.index]
    assert {name: cells(result.perf[name]) for name in stored} == stored
    assert result.perf.attrs["units"][TIME] == "sec"
    assert list(result.profiles["path"]) == plain.files()
    assert list(result.nodes.index) == [" > ".join(path) for path in paths]
    assert result.nodes.loc["flow_solver > setup", "parent"] == "flow_solver"


def test_grouped_statistics_agree_with_pandas(example):
    _, result = example
    assert result.stats.index.names == ["node", "application", "jobsize"]
    joined = result.perf.join(result.metadata).loc["flow_solver"]
    for ranks, mean in joined.groupby("jobsize")[TIME].mean().items():
        stored = result.stats.loc[("flow_solver", "flow_solver", ranks), f"{TIME}_mean"]
        assert stored == pytest.approx(mean, rel=1e-12)


def test_metadata_takes_its_declared_type(tmp_path):
    first = {
        "n": 128,
        "mixed": 128,
        "padded": 7,
        "x": 0.5,
        "on": True,
        "v": "1.10",
        "big": 2**63 + 1,
    }
    second = {"mixed": "64", "padded": "007", "x": 2, "v": "2"}
    result = loaded(tmp_path, [cali({"main": 1.0}, each) for each in (first, second)])
    assert {key: (str(each.dtype), cells(each)) for key, each in result.metadata.items()} == {
        "n": ("Int64", [128, None]),
        "mixed": ("Int64", [128, 64]),
        "padded": ("category", ["7", "007"]),
        "x": ("float64", [0.5, 2.0]),
        "on": ("boolean", [True, None]),
        "v": ("category", ["1.10", "2"]),
        "big": ("UInt64", [2**63 + 1, None]),
    }
    assert cells(result.table("metadata", text=True)["n"]) == ["128", None]


def test_dates_are_dates(example):
    plain, result = example
    seconds = plain.stored("metadata")["launchdate"]
    assert list(result.metadata["launchdate"]) == [
        pd.Timestamp(int(each), unit="s", tz="UTC") for each in seconds
    ]


def test_integers_stay_exact_and_may_be_missing(tmp_path):
    records = {"main": {"bytes": 2**62 + 1}, "main > a": {"bytes": -1}, "main > b": 1.0}
    column = loaded(tmp_path, [cali(records)]).perf["bytes"]
    assert (str(column.dtype), cells(column)) == ("Int64", [2**62 + 1, -1, None])


def test_one_node_and_metric_read_only_their_rows(example, monkeypatch):
    result, sizes = coppice.load(example[0].path), {}
    read = h5py.Dataset.__getitem__

    def counting(dataset, rows):
        values = read(dataset, rows)
        sizes[dataset.name] = len(values)
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counting)
    part = result.table("perf", "sum#inclusive#sum#time.duration", "precondition")
    columns = {name: size for name, size in sizes.items() if re.match("/perf/[^_]", name)}
    assert columns == {"/perf/node": 30, "/perf/profile": 30, "/perf/Total time": 30}
    whole = example[1].perf
    assert part["Total time"].equals(whole.loc[whole["name"] == "precondition", "Total time"])


def test_labels_are_unique_and_bounded(tmp_path):
    deep = tuple(f"level{at}" for at in range(400))
    records = [(("a > b",), 1.0), (("a", "b"), 2.0), (deep, 3.0), (("\udcff\x1b",), 4.0)]
    result = loaded(tmp_path, [cali(records)])
    labels = result.nodes.index
    assert labels.is_unique and max(map(len, labels)) < 1020 and "\\xff\x1b" in labels
    assert [list(result.samples("time", label)) for label in ("a > b #1", "a > b #2")] == [[2], [1]]
    assert "\x1b" not in result.tree()


def test_a_table_of_an_earlier_tree_is_indexed_by_path(tmp_path):
    steps = 'op = "stats"\nname = "before"\n[[step]]\nop = "flatten"'
    _, result = job(tmp_path, steps, DATA / "scaling")
    assert result.table("before").loc["flow_solver > setup", f"{TIME}_count"] == 18
    assert len(result.table("before", nodes="flow_solver")) == 1


def test_tree_is_the_programs(example):
    plain, result = example
    for words, options in [
        ((), {}),
        (("--stat", "max", "--depth", 1), {"stat": "max", "depth": 1}),
    ]:
        expected = run("tree", plain.path, *words).stdout.splitlines()[2:]
        assert repr(result.tree(**options)).splitlines()[2:] == expected


def test_notebooks_get_text(tmp_path):
    result = loaded(tmp_path, [cali({"main": 1.0}, {"<script>": 1})])
    assert "&lt;script&gt;" in result._repr_html_() and "<script>" not in result._repr_html_()
    assert "1 profile, 1 node" in repr(result)


METRICS = ["time", "calls", "min#x", "max#x", "avg#x", "any#x", "variance#x", "count"]


def scattered_profile(dice):
    stream = Cali()
    for path in ("main", "main > a", "main > b"):
        for rank in dice.sample([None, *range(12)], dice.randint(1, 12)):
            for thread in range(dice.randint(1, 11)):
                values = {name: dice.choice([0.1, dice.random()]) for name in METRICS}
                values |= {"count": dice.randint(1, 9), "calls": dice.randint(-5, 99)}
                values = {name: value for name, value in values.items() if dice.random() < 0.93}
                place = {"omp.thread.id": thread} | ({} if rank is None else {"mpi.rank": rank})
                stream.record(path, values | place)
    return stream


@pytest.mark.parametrize("over_ranks", ["mean", "sum", "min", "max"])
def test_samples_have_the_bits_of_the_programs(tmp_path, over_ranks):
    dice = random.Random(over_ranks)
    files = {f"{run}.cali": scattered_profile(dice).finish({"run": run}) for run in range(5)}
    steps = f'op = "stats"\nfunctions = ["min"]\nby = ["run"]\nover_ranks = "{over_ranks}"'
    plain, result = job(tmp_path, steps, write_files(tmp_path / "in", files))
    assert result.perf.index.names == ["node", "profile", "rank", "thread"]
    rules = {each.combine for each in result.metrics.values()}
    assert rules == {"sum", "min", "max", "mean", "first", "none"}
    for metric in result.metrics:
        expected = {
            (" > ".join(row["node"]), int(row["run"])): row[f"{metric}_min"]
            for row in plain.rows("stats", ["node", "run", f"{metric}_min"])
            if row[f"{metric}_min"] is not None
        }
        assert result.samples(metric).to_dict() == expected, metric


@pytest.mark.parametrize("keys", [[], ["algorithm"], ["jobsize", "build"]])
def test_what_is_worked_out_equals_what_is_stored(tmp_path, keys):
    names = ["count", "sum", "mean", "min", "p25", "median", "p75", "max"]
    full = job(tmp_path, f'op = "stats"\nby = {keys}')[1].measure()
    bare = job(tmp_path, 'op = "stats"\nby = ["rack"]', name="bare")[1].measure()
    assert all(full.supplies(name, keys) and not bare.supplies(name, keys) for name in names)
    stored, worked_out = (each.statistics(names, None, keys) for each in (full, bare))
    for name in names:
        np.testing.assert_allclose(worked_out[name], stored[name], rtol=1e-13)


def test_groups_are_the_programs(tmp_path):
    values = [128, "128", 128.0, "1.10", "1.1", 1.1, "b", "", "0128", -3, "1_0", "nan", "(none)"]
    profiles = [cali({"main": 1.0}, {"key": value}) for value in values] + [cali({"main": 1.0})]
    result = loaded(tmp_path, profiles, "--by", "key")
    groups, stats = result.groups(["key"]), result.stored("stats")
    assert groups.texts[:-1] == list(stats.texts("key"))[:-1] and groups.has_missing
    assert list(result.measure().statistic("count", None, ["key"])[0]) == list(groups.counts())
    assert list(groups.counts()) == list(stats.raw("time_count"))


def test_other_files_are_named_for_what_they_are(example, tmp_path):
    h5py.File(tmp_path / "other.h5", "w").close()
    (tmp_path / "cut.h5").write_bytes(example[0].path.read_bytes()[:20_000])
    with h5py.File(shutil.copy(example[0].path, tmp_path / "newer.h5"), "r+") as file:
        file.attrs["format_version"] = 99
    with h5py.File(shutil.copy(example[0].path, tmp_path / "wrong.h5"), "r+") as file:
        file["perf/node"][0] = 1000
    for path, message in [
        (DATA / "README.md", "not a coppice result"),
        (DATA, "not a file"),
        ("other.h5", "not a coppice result"),
        ("absent.h5", "no such file"),
        ("cut.h5", "cannot read .*truncated"),
        ("newer.h5", "format 99, which is newer"),
        ("wrong.h5", "is damaged"),
    ]:
        with pytest.raises(coppice.ResultError, match=message):
            coppice.load(tmp_path / path).table("perf")


def test_wrong_names_get_the_nearest(example):
    _, result = example
    for request, message in [
        (lambda: result.table("stat"), "did you mean 'stats'"),
        (lambda: result.samples("Total tim"), "did you mean 'Total time'"),
        (lambda: result.samples(nodes="precondtion"), "did you mean 'precondition'"),
        (lambda: result.tree(stat="cv"), "--stats cv"),
    ]:
        with pytest.raises(coppice.UsageError, match=message):
            request()


def test_the_package_has_the_programs_version():
    version = run("--version").stdout.split()[1]
    assert f'version = "{version}"' in (ROOT / "python/pyproject.toml").read_text()


def test_the_default_metric_is_the_programs(tmp_path):
    folder = write_files(tmp_path / "in", {"t.csv": "path,calls,cycles\nmain,1,200\n"})
    run("aggregate", folder / "t.csv", "-o", tmp_path / "r.h5")
    assert str(coppice.load(tmp_path / "r.h5").tree()).startswith("cycles")
    assert run("tree", tmp_path / "r.h5").stdout.startswith("cycles")


def test_figures_read_the_dates_that_the_program_does(tmp_path):
    day = "2023-11-01 10:15"
    texts = [day + zone for zone in ("", " UTC", "Z", " +01:00", " -0800", " EST", " CEST")]
    texts += ["1 Nov 2023 10:15 GMT+1", "1 Nov 2023 10:15 GMT", "Wed Nov 1 10:15:00 2023"]
    texts += ["Wed Nov 1 10:15:00 PDT 2023", "20231101T101500", "01/02/2024"]
    for text in texts:
        folder = write_files(tmp_path / "in", {"a.cali": cali({"main": 1.0}, {"when": text})})
        dated = step("set_metadata", key="seconds", expression="date(when)")
        result = run_job(tmp_path, folder, dated, status=None)
        if result.path.exists():
            assert subjects._seconds(text) == float(result.stored("metadata")["seconds"][0]), text
        else:
            assert "date" in result.log and np.isnan(subjects._seconds(text)), text


def test_rare_metrics_of_a_huge_table_are_sparse(tmp_path, monkeypatch):
    result = loaded(tmp_path, [cali({"a": 1.0})] * 20 + [cali({"a": {"time": 1.0, "rare": 2.5}})])
    dense = result.table("perf")
    monkeypatch.setattr("coppice.frames._MOST_DENSE_CELLS", 10)
    assert [str(result.perf[name].dtype)[:6] for name in ("time", "rare")] == ["float6", "Sparse"]
    pd.testing.assert_series_equal(result.perf["rare"].sparse.to_dense(), dense["rare"])


def test_large_integers_stay_apart_beside_a_double(tmp_path):
    seeds = [2**53 + 1, 2**53, 0.5]
    result = loaded(tmp_path, [cali({"a": 1.0}, {"seed": seed}) for seed in seeds])
    assert list(result.metadata["seed"]) == list(map(str, seeds))


def test_a_failed_run_does_not_shrink_the_totals_of_a_figure(tmp_path):
    from coppice.figures.totals import profile_counts

    result = loaded(tmp_path, [cali({"a": 10.0}), cali({"a": float("nan")})])
    assert profile_counts(result.measure(), None, []).tolist() == [1]
