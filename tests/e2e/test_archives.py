"""Real archives against values that Thicket, pandas and scipy computed."""

import json
import subprocess

import pytest
from support import aggregate, assert_identical, corpus, names_of, read_csv


@pytest.fixture(scope="module")
def sorting_files(tmp_path_factory):
    packed = corpus("sorting/sorting.tar.xz")
    folder = tmp_path_factory.mktemp("sorting")
    subprocess.run(["tar", "-xf", packed, "-C", folder], check=True)
    yield folder
    subprocess.run(["rm", "-r", folder], check=True)


@pytest.fixture(scope="module")
def sorting(sorting_files, tmp_path_factory):
    return aggregate(tmp_path_factory.mktemp("out") / "r.h5", sorting_files, "--threads", 1)


def close_to(text):
    return pytest.approx(float(text), rel=1e-9, abs=1e-15) if text else None


def assert_statistics(result, expected, columns):
    """`expected` has a row for each node and metric; `columns` maps its columns to statistics."""
    stats = {row["node"]: row for row in result.rows("stats")}
    for row in expected:
        found = stats[names_of(row["path"])]
        for column, statistic in columns.items():
            assert found[f"{row['metric']}_{statistic}"] == close_to(row[column]), (row, statistic)
    listed = {(names_of(row["path"]), row["metric"]) for row in expected}
    for metric in {row["metric"] for row in expected}:
        assert {(node, metric) for node in stats if stats[node][metric + "_count"]} <= listed


def test_sorting(sorting):
    expected = read_csv(corpus("sorting/expected-stats.csv"))
    assert_statistics(sorting, expected, {name: name for name in list(expected[0])[2:]})
    assert (len(sorting.files()), len(sorting.paths())) == (6009, 77)
    assert len(sorting.stored("perf", ["node"])["node"]) == 57623
    assert len(sorting.fields("metadata")) == 48


@pytest.mark.parametrize(
    ("ranks", "threads"), [(1, 2), (2, 1), (2, 2), (3, 1), (3, 2), (7, 1), (7, 2)]
)
def test_sorting_on_ranks_and_threads(sorting_files, sorting, tmp_path, ranks, threads):
    result = aggregate(tmp_path / "r.h5", sorting_files, "--threads", threads, ranks=ranks)
    assert_identical(result, sorting)
    result.path.unlink()


def expected(name):
    return read_csv(corpus("tutorial/expected", name + ".csv"))


def tutorial(tmp_path, name, *words):
    files = json.loads(corpus("tutorial/expected/sets.json").read_text())[name]
    return aggregate(tmp_path / "r.h5", *(corpus("tutorial", file) for file in files), *words)


@pytest.mark.parametrize(
    ("table", "files"),
    [
        ("seed_perf", "XL3"),
        ("seed_perf_union", "XL4"),
        ("mpi_perf", "MPI"),
        ("quartz_perf", "O0O3"),
    ],
)
def test_performance_table(tmp_path, table, files):
    root, rows = corpus("tutorial"), expected(table)
    metrics = list(rows[0])[2:]
    assert tutorial(tmp_path, files).rows("perf", ["node", "profile", *metrics]) == [
        {"node": names_of(row["path"]), "profile": str(root / row["profile"])}
        | {metric: float(row[metric]) if row[metric] else None for metric in metrics}
        for row in rows
    ]


@pytest.mark.parametrize(("table", "files"), [("seed_metadata", "XL4"), ("mpi_metadata", "MPI")])
def test_metadata(tmp_path, table, files):
    result, root = tutorial(tmp_path, files), corpus("tutorial")
    found = {
        (file, key): text
        for file, row in zip(result.files(), result.rows("metadata"), strict=True)
        for key, text in row.items()
        if text is not None
    }
    for row in expected(table):
        text = found.pop((str(root / row["profile"]), row["key"]))
        if row["type"] == "list":
            assert text[1:-1] == ",".join(json.loads(row["value"]))
        else:
            assert text == (row["text"] or row["value"])
    assert found == {}


def test_seed_statistics(tmp_path):
    result = tutorial(tmp_path, "XL3", "--stats", "median,mean,p25,p50,p75")
    rows = expected("seed_stats")
    for column in list(rows[0])[1:]:
        values = {names_of(row["path"]): close_to(row[column]) for row in rows}
        assert result.by_node(column.replace("percentiles_", "p")) == values


@pytest.mark.parametrize(
    ("table", "files"), [("stats_O0", "O0"), ("stats_O3", "O3"), ("stats_union", "XL4")]
)
def test_statistics(tmp_path, table, files):
    rows = expected(table)
    columns = {name: name for name in list(rows[0])[3:] if not name.startswith("ci")}
    columns["n"] = "count"
    assert_statistics(
        tutorial(tmp_path, files, "--stats", ",".join(columns.values())), rows, columns
    )
