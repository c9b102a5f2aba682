"""A real file of each kind that Caliper writes, against what its own readers make of it."""

import math
from collections import defaultdict

import h5py
import pytest
from support import ROOT, aggregate, corpus, error_of, read_csv

UNREADABLE = {"truncated", "trace-2016", "json-named-cali"}
SAMPLES = sorted(
    {path.stem for path in ROOT.parent.glob("shared/corpus/formats/cali/*.cali")} - UNREADABLE
)
# Columns of the expected files that place or label a record, by the start of their name.
NO_METRICS = (
    *("path", "rank", "thread", "block", "timeseries.snapshot", "loop.start_iteration", "records"),
    *(
        "spot.channel",
        "cupti.activity.kind",
        "event.",
        "iteration#",
        "lulesh.region",
        "region_path",
    ),
    *("module#", "source.function#", "where", "flag"),
)


def sample(name, suffix=".cali"):
    return corpus("formats/cali") / (name + suffix)


def read(tmp_path, name):
    options = ["--allow-no-globals"] if name == "sampled-excerpt" else []
    return aggregate(tmp_path / "r.h5", sample(name), *options)


def measured(result):
    """(is a time series, path, rank, thread, step) -> native name -> value."""
    values = defaultdict(dict)
    for table in {"perf", "unattributed", "timeseries"} & {*result.tables()}:
        natives = {name: field["native"] for name, field in result.fields(table).items()}
        for row in result.rows(table):
            path = row.get("loop") or " > ".join(row.get("node", ()))
            key = (table == "timeseries", path, row.get("rank"), row.get("thread"), row.get("step"))
            for name, value in row.items():
                if natives[name] and value is not None:
                    values[key].setdefault(natives[name], []).append(value)
    return values


def listed(rows):
    """The same for the rows of an expected file, with a value for each record."""
    values = defaultdict(dict)
    for row in rows:
        step = row.get("block") or row.get("timeseries.snapshot") or row.get("loop.start_iteration")
        axes = [int(text) if text else None for text in (row.get("rank"), row.get("thread"), step)]
        key = (row.get("spot.channel") == "timeseries", row["path"], *axes)
        for name, text in row.items():
            is_metric = not name.startswith(NO_METRICS) and not name.endswith("aggregate.slot")
            if is_metric and text and not math.isnan(float(text)):
                value = int(text) if text.isdigit() else float(text)
                values[key].setdefault(name, []).append(value)
    return values


def combined(name, records):
    """What the records of one place become, or None if the expected file cannot tell."""
    values = records[name]
    if len(values) == 1:
        return values[0]
    if name.startswith(("min#", "time.offset", "timeseries.starttime")):
        return min(values)
    if name.startswith(("max#", "loop.iterations")):
        return max(values)
    if name.startswith("avg#"):
        counts = records.get("count", [])
        if len(counts) != len(values):
            return None
        total = sum(value * count for value, count in zip(values, counts, strict=True))
        return pytest.approx(total / sum(counts), rel=1e-12)
    return pytest.approx(sum(values), rel=1e-12)


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "timeseries-lulesh"])
def test_metrics(tmp_path, name):
    found = measured(read(tmp_path, name))
    for suffix in (".merged.csv", ".expected.csv"):
        if sample(name, suffix).exists():
            expected = listed(read_csv(sample(name, suffix)))
            for key, records in expected.items():
                for metric in records:
                    if (value := combined(metric, records)) is not None:
                        assert found[key][metric] == [value], (key, metric)
    assert {key: {*metrics} for key, metrics in found.items()} == {
        key: {*metrics} for key, metrics in expected.items()
    }


def test_the_long_time_series(tmp_path):
    """Its expected file has only the largest rows, and the sums of all."""
    found = measured(read(tmp_path, "timeseries-lulesh"))
    *rows, totals = read_csv(sample("timeseries-lulesh", ".merged.csv"))
    assert totals["path"] == "<total>"
    for metric in ("sum#time.duration.ns", "count", "sum#region.count"):
        assert sum(sum(row.get(metric, [])) for row in found.values()) == float(totals[metric])
    unsplit = listed(row for row in rows if not row["lulesh.region"])
    assert len(unsplit) > 100
    for key, records in unsplit.items():
        assert {metric: found[key][metric] for metric in records} == records


@pytest.mark.parametrize(
    "name", [name for name in SAMPLES if name not in ("sampled-excerpt", "v2.15-concatenated")]
)
def test_globals(tmp_path, name):
    result, expected = read(tmp_path, name), read_csv(sample(name, ".globals.csv"))
    assert result.stored("metadata") == {row["key"]: [row["value"]] for row in expected}
    fields = result.fields("metadata")
    with h5py.File(result.path) as file:
        for row in expected:
            kinds = file["metadata"].get("_types/" + fields[row["key"]]["dataset"], [b"string"])
            declared = "date" if row["adiak_type"] == "date" else row["type"]
            declared = "list" if row["adiak_type"].startswith(("set of", "list of")) else declared
            assert kinds[0].decode() == declared, row


def test_joined_files_keep_their_own_metadata(tmp_path):
    result = read(tmp_path, "v2.15-concatenated")
    assert result.stored("profiles")["index"] == [0, 1]
    parts = ("v2.15-region-odd", "v2.15-spot-serial")
    for row, part in zip(result.rows("metadata"), parts, strict=True):
        assert {key: text for key, text in row.items() if text is not None} == {
            entry["key"]: entry["value"] for entry in read_csv(sample(part, ".globals.csv"))
        }


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("truncated", "stops in the middle of a line"),
        ("trace-2016", "has no call paths"),
        ("sampled-excerpt", "--allow-no-globals"),
    ],
)
def test_refusals(tmp_path, name, cause):
    message = error_of("aggregate", sample(name), "-o", tmp_path / "r.h5")
    assert f"{name}.cali:" in message
    assert cause in message


def test_sampled_stacks_have_their_ancestors(tmp_path):
    assert len(read(tmp_path, "sampled-excerpt").paths()) == 37
