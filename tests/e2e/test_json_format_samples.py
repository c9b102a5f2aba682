"""Other people's JSON and folded profiles, against the values that other programs found."""

import collections
import math

import pytest
from support import aggregate, assert_identical, corpus, read_csv

STACKS = {"count [exclusive]": "count", "count [inclusive]": "count (inc)"}
WEIGHTS = {"weight [exclusive]": "weight", "weight [inclusive]": "weight (inc)"}
PYTHON = {"time [exclusive, derived]": "time", "time [inclusive]": "time (inc)"}
LABELS = {"path", "rank", "thread", "profile", "file", "spot.channel", "Node order", "_hatchet_nid"}


def timed(name):
    return {
        "laps": f"{name}.laps",
        f"{name} [exclusive]": name,
        f"{name} [inclusive]": f"{name} (inc)",
    }


# File -> the names that our result gives to the columns of its expected file.
SAMPLES = {
    "json-split/cpi-sampled.json": {},
    "json-split/lulesh-8-ranks.json": {},
    "json-split/node-order.json": {},
    "json-split/v2.15-region-mpi3.json": {},
    "json-split/v2.15-region-odd.json": {},
    "hatchet-json/graphframe.json": {},
    "hatchet-json/literal.json": {},
    "hatchet-json/thicket-ensemble.json": {},
    "folded/perf-vertx.txt": STACKS,
    "folded/recursion.txt": STACKS,
    "folded/simple-crlf.txt": STACKS,
    "speedscope/evented.json": WEIGHTS,
    "speedscope/sampled.json": WEIGHTS,
    "speedscope/two-profiles.json": WEIGHTS,
    "pyinstrument/frame-tree.json": PYTHON,
    "pyinstrument/hatchet.json": PYTHON,
    "timemory/wall.tree.json": timed("wall"),
    "timemory/peak_rss.tree.json": timed("peak_rss"),
    "timemory/current_peak_rss.tree.json": {
        "laps": "current_peak_rss.laps",
        "CURRENT_PEAK_RSS.first [inclusive]": "start peak rss",
        "CURRENT_PEAK_RSS.second [inclusive]": "stop peak rss",
        "CURRENT_PEAK_RSS.first [exclusive]": "start peak rss (exc)",
        "CURRENT_PEAK_RSS.second [exclusive]": "stop peak rss (exc)",
    },
}


def rows_of(result):
    """The rows of a result, labelled as in an expected file."""
    paths, files = result.paths(), result.stored("nodes").get("file")
    profiles = result.stored("metadata").get("thicket.profile")
    for table in {"perf", "unattributed"} & set(result.tables()):
        columns = result.stored(table)
        for values in zip(*columns.values(), strict=True):
            row = dict(zip(columns, values, strict=True))
            node = row.get("node") if table == "perf" else None
            row["path"] = "" if node is None else " > ".join(paths[node])
            row["file"] = files[node] if files and node is not None else None
            row["profile"] = profiles[row["profile"]] if profiles else None
            yield row


def sums(rows, keys, column):
    totals = collections.defaultdict(float)
    for row in rows:
        if row.get(column) not in ("", None):
            # timemory lists the threads that it has merged; such a row has no thread.
            cells = ["" if row.get(key) is None else str(row[key]) for key in keys]
            place = [
                "" if k == "thread" and " " in c else c for k, c in zip(keys, cells, strict=True)
            ]
            totals[tuple(place)] += float(row[column])
    return dict(totals)


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_matches_its_expected_file(name, tmp_path):
    file = corpus("formats", name)
    expected = read_csv(file.with_suffix(".expected.csv"))
    total = expected.pop() if expected[-1]["path"] == "<total>" else None
    ours = list(rows_of(aggregate(tmp_path / "r.h5", file)))
    keys = [key for key in ("path", "rank", "thread", "profile", "file") if key in expected[0]]
    metrics = [key for key in expected[0] if key not in LABELS and "cali.sampler" not in key]
    assert metrics
    for metric in metrics:
        wanted, found = (
            sums(expected, keys, metric),
            sums(ours, keys, SAMPLES[name].get(metric, metric)),
        )
        if total:
            assert math.fsum(found.values()) == pytest.approx(float(total[metric]), rel=1e-9)
            found = {key: found[key] for key in wanted}
        assert found == pytest.approx(wanted, rel=1e-12, abs=1e-12), metric


@pytest.mark.parametrize(
    ("name", "metric"),
    [(name, "count") for name in SAMPLES if SAMPLES[name] is STACKS]
    + [(name, "weight") for name in SAMPLES if SAMPLES[name] is WEIGHTS]
    + [(name, "time") for name in SAMPLES if SAMPLES[name] is PYTHON]
    + [("json-split/lulesh-8-ranks.json", "sum#time.duration")]
    + [("timemory/wall.tree.json", "wall"), ("timemory/peak_rss.tree.json", "peak_rss")],
)
def test_exclusive_values_add_up_to_the_roots(name, metric, tmp_path):
    rows = aggregate(tmp_path / "r.h5", corpus("formats", name)).rows("perf")
    inclusive = f"inclusive#{metric}" if "#" in metric else f"{metric} (inc)"
    roots = math.fsum(row[inclusive] for row in rows if len(row["node"]) == 1)
    assert roots > 0
    assert math.fsum(row[metric] for row in rows) == pytest.approx(roots, rel=1e-12)


def test_a_size_in_another_unit_than_it_names_has_none(tmp_path):
    fields = aggregate(tmp_path / "r.h5", corpus("formats/timemory")).fields("perf")
    units = {name: fields[name]["unit"] for name in ("wall", "peak_rss", "start peak rss")}
    assert units == {"wall": "sec", "peak_rss": "", "start peak rss": "MB"}


def test_one_run_over_all_formats_explains_every_file(tmp_path):
    folder = corpus("formats")
    result = aggregate(tmp_path / "one.h5", folder, "--threads", 1, status=3)
    rejected = {row["path"]: row["cause"] for row in result.rows("rejected")}
    causes = {
        "cali/json-named-cali.cali": "only json-split keeps the call paths",
        "cali/sampled-excerpt.cali": "globals",
        "cali/trace-2016.cali": "nested",
        "cali/truncated.cali": "stops in the middle of a line",
        "callgrind/subposition-compression.callgrind": "must be a plain number",
    }
    assert sorted(rejected) == [str(folder / name) for name in causes]
    for name, cause in causes.items():
        assert cause in rejected[str(folder / name)]

    # All else is a profile or lies in one, but for the notes and the expected values.
    read = {*result.files(), *rejected}
    files = [path for path in folder.rglob("*") if path.is_file()]
    skipped = {path for path in files if not read & {str(path), *map(str, path.parents)}}
    notes = (".md", ".expected.csv", ".merged.csv", ".globals.csv")
    assert skipped == {path for path in files if path.name.endswith(notes)}
    assert result.provenance()["skipped"] == len(skipped)
    assert_identical(result, aggregate(tmp_path / "three.h5", folder, ranks=3, status=3))
