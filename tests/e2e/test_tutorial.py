"""The steps against reference values for the profiles of Thicket's tutorial, at 1 and 3 ranks."""

import json

import pytest
from job_support import refusal, run_alike, step
from support import corpus, read_csv

SQUASHED = {"Total time (measured)": "Total time"}
SIZE = "ProblemSizeRunParam"


def expected(name):
    return read_csv(corpus("tutorial/expected", name + ".csv"))


def files(name):
    sets = json.loads(corpus("tutorial/expected/sets.json").read_text())
    return [corpus("tutorial", file) for file in sets[name]]


def reference_query(name):
    entries = json.loads(corpus("tutorial/expected/queries.json").read_text())
    return next(entry for entry in entries if entry["id"] == name)


def query(name, **keys):
    entry = reference_query(name)
    return step("query", match=entry["query"], mode=entry["multi_index_mode"], **keys)


def value_of(text):
    try:
        return float(text)
    except ValueError:
        return {"": None, "true": True, "false": False}.get(text, text)


def rows_of(result, table):
    """With nodes and profiles spelt as the reference spells them."""
    rows, folder = result.rows(table), f"{corpus('tutorial')}/"
    for row in rows:
        if "node" in row:
            row["path"], row["name"] = " > ".join(row["node"]), row["node"][-1]
        if "profile" in row:
            row["profile"] = row["profile"].removeprefix(folder)
    return rows


def assert_matches(rows, name, keys, renamed=None, ignored=()):
    """Compares every column of a reference table, and requires the same rows."""
    reference = expected(name)

    def key_of(row):
        return tuple(value_of(row[key]) for key in keys)

    found = {key_of(row): row for row in rows}
    assert len(found) == len(rows) == len(reference)
    for row in reference:
        wanted = {key: value_of(row[key]) for key in row if key not in (*keys, *ignored)}
        own = {key: found[key_of(row)][(renamed or {}).get(key, key)] for key in wanted}
        assert own == pytest.approx(wanted, rel=1e-9, abs=1e-15), key_of(row)


MEDIAN = step("stats", metrics="Total time (exc)", functions="median")
PERFORMANCE = {
    "seed_perf": ("XL3", []),
    "seed_perf_union": ("XL4", []),
    "mpi_perf": ("MPI", []),
    "seed_filter_stats": (
        "XL4",
        [step("filter_nodes", where="name in ['Base_CUDA', 'Algorithm', 'Stream_MUL']")],
    ),
    "intersection": ("XL4", [step("intersect")]),
    "squash_skip_level": ("XL3", [step("filter_nodes", where="depth <= 1 or is_leaf")]),
    "squash_merge": (
        "MPI",
        [step("filter_nodes", where="name in ['main', 'lulesh.cycle'] or name =~ '^MPI_'")],
    ),
    "mpi_derived": (
        "MPI",
        [
            step("exclusive"),
            step("derive", columns={"imbalance": "`Max time/rank` / `Avg time/rank`"}),
        ],
    ),
}


@pytest.mark.parametrize("name", PERFORMANCE)
def test_performance_tables(tmp_path, name):
    inputs, steps = PERFORMANCE[name]
    result = run_alike(tmp_path, files(inputs), *steps)
    assert_matches(rows_of(result, "perf"), name, ["path", "profile"], SQUASHED)


@pytest.mark.parametrize("number", [1, 2])
def test_queries_and_their_statistics(tmp_path, number):
    result = run_alike(tmp_path, files("XL3"), query(f"q0{number}"), MEDIAN)
    assert_matches(rows_of(result, "perf"), f"seed_query{number}", ["path", "profile"], SQUASHED)
    assert_matches(rows_of(result, "stats"), f"seed_query{number}_stats", ["path"])


@pytest.mark.parametrize("name", [f"q{number:02}" for number in range(1, 32)])
def test_query(tmp_path, name):
    entry = reference_query(name)
    job = (
        tmp_path,
        files(entry["set"]),
        query(name, squash=False),
        step("stats", functions="count"),
    )
    if entry["paths"]:
        matched = run_alike(*job).columns("stats", ["node"])["node"]
        assert [" > ".join(node) for node in matched] == entry["paths"]
    else:
        assert "keeps no row" in refusal(*job) and "keeps no row" in refusal(*job, ranks=3)


def test_filter_groups_and_statistics(tmp_path):
    keys = ["launchdate", "gpu_targets_block_sizes"]
    result = run_alike(
        tmp_path,
        files("XL4"),
        step("filter", where="gpu_targets_block_sizes == '128'"),
        step("stats", name="groups", by=keys, metrics="Total time", functions="max"),
        step("pivot", metadata=keys, metrics="Total time"),
        step("stats", functions=["median", "mean", "p25", "p50", "p75"]),
    )
    profiles = rows_of(result, "pivot")
    assert_matches(profiles, "seed_filter_metadata", ["profile", keys[1]])
    assert len(result.paths()) == 132
    percentiles = {
        f"Total time (exc)_percentiles_{p}": f"Total time (exc)_p{p}" for p in (25, 50, 75)
    }
    assert_matches(rows_of(result, "stats"), "seed_stats", ["path"], percentiles)
    by_time = {row["Base_CUDA|Total time"]: row["profile"] for row in profiles}
    groups = [row for row in rows_of(result, "groups") if row["path"] == "Base_CUDA"]
    groups = [{**row, "profile": by_time[row["Total time_max"]]} for row in groups]
    assert_matches(groups, "seed_groupby", keys)


def joined(folder, profiles, *steps):
    inputs = [
        {"paths": corpus("tutorial", row["profile"]), "metadata": {"header": row["header"]}}
        for row in profiles
    ]
    return run_alike(folder, inputs, step("join", by="header", on=SIZE), *steps)


def test_join(tmp_path):
    result = joined(tmp_path, expected("seed_join_profiles"), step("pivot"), step("intersect"))
    assert_matches(rows_of(result, "join"), "seed_join", ["path", SIZE])
    assert_matches(rows_of(result, "pivot"), "seed_join_profiles", ["header", SIZE])
    assert [" > ".join(node) for node in result.paths()] == [
        row["path"] for row in expected("intersection_block")
    ]


def test_join_where_one_side_lacks_a_key(tmp_path):
    result = joined(tmp_path, expected("seed_join_profiles")[:3])
    assert_matches(rows_of(result, "join"), "join_missing_key", ["path", SIZE])


@pytest.mark.parametrize(
    ("name", "inputs", "key", "metric"),
    [
        ("groupby_agg_tunings", "BLOCK", "tunings", "Total time"),
        ("groupby_agg_flags", "O0O3", "cmake_cxx_flags", "time"),
        ("groupby_agg_size", "BLOCK", SIZE, "Total time"),
    ],
)
def test_groups(tmp_path, name, inputs, key, metric):
    if metric == "time":
        metric = "inclusive#sum#time.duration.ns"
    result = run_alike(
        tmp_path,
        files(inputs),
        step("stats", name="by", by=key, metrics=metric),
        step("group", by=key),
    )
    label = next(field for field in result.fields("by") if field.endswith("_count"))[:-6]
    columns = [column for column in expected(name)[0] if column not in ("path", key)]
    renamed = {column: f"{label}_{column.split('_')[-1]}" for column in columns}
    assert_matches(rows_of(result, "by"), name, ["path", key], {**renamed, "n": f"{label}_count"})

    values = dict(zip(result.files(), result.stored("metadata", [key])[key], strict=True))
    rows = [{**row, key: values[row["profile"]]} for row in rows_of(result, "perf")]
    mean = next(column for column in columns if column.endswith("_mean"))
    assert_matches(rows, name, ["path", key], {mean: label}, set(columns) - {mean})


def test_hot_path_and_flat_view(tmp_path):
    steps = step("hot_path", metric="Avg time/rank"), step("exclusive"), step("flatten")
    result = run_alike(tmp_path, files("MPI"), *steps)
    assert_matches(rows_of(result, "hot_path"), "mpi_hot_path", ["profile", "path"])
    assert_matches(rows_of(result, "perf"), "mpi_flat", ["name", "profile"])
