"""Ordinary accidents in the corpus, each with the outcome that its README asks for."""

import json
import math
import shutil

import pytest
from support import aggregate, corpus, names_of, run

MAIN, SOLVE, IO = ("main",), ("main", "solve"), ("main", "io")
CLEAN = {MAIN: 15, SOLVE: 10, IO: 3.125}


@pytest.fixture
def case(tmp_path):
    return lambda name, *words, **options: aggregate(
        tmp_path / "r.h5", corpus("mishaps", name), *words, **options
    )


def assert_clean(result):
    assert result.by_node("time_mean") == CLEAN
    assert result.by_node("time_count") == dict.fromkeys(CLEAN, 2)
    assert len(result.files()) == 2
    assert result.rows("rejected") == []


@pytest.mark.parametrize(
    "name",
    ["clean", "crlf", "bom", "no_final_newline", "unit_conflict", "repeated_path", "huge_node_id"],
)
def test_same_as_clean(case, name):
    result = case(name)
    assert_clean(result)
    assert result.fields("perf")["time"]["unit"] == "sec"
    assert result.stored("metadata")["run"] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("empty_file", None, "empty"),
        ("cut_mid_line", 13, "middle of a line"),
        ("cut_before_globals", 13, "globals"),
        ("merge_conflict", 11, "merge conflict"),
        ("dangling_reference", 13, "999"),
        ("cyclic_parent", 8, "parent"),
    ],
)
def test_rejected(case, name, line, cause):
    result = case(name, status=3)
    assert result.by_node("time_mean") == {MAIN: 10, SOLVE: 6, IO: 2}
    [row] = result.rows("rejected")
    assert (row["path"], row["line"]) == (str(corpus("mishaps", name, "b.cali")), line)
    assert cause in row["cause"]
    assert f"b.cali{f':{line}' if line else ''}: {row['cause']}" in result.log


def test_stray_files(case):
    result = case("stray_files")
    assert_clean(result)
    assert "skipped 3 files" in result.log
    assert all(name in result.log for name in ("notes.txt", "job-17.out", "._a.cali"))


@pytest.mark.parametrize(
    ("name", "metadata"),
    [
        ("meta_mixed_types", {"threads": ["8", "N/A"], "scale": ["2", "2.5"]}),
        ("meta_numeric_strings", {"version": ["1.1", "1.10"], "commit": ["1234e56", "0012345"]}),
        (
            "meta_reserved_names",
            {"name": ["small", "big"], "node": ["n01", "n02"], "profile": ["debug", "release"]},
        ),
    ],
)
def test_metadata(case, name, metadata):
    result = case(name)
    assert_clean(result)
    assert result.stored("metadata", list(metadata)) == metadata


def test_versions_group_by_their_text(case):
    rows = case("meta_numeric_strings", "--by", "version").rows("stats")
    means = {row["version"]: row["time_mean"] for row in rows if row["node"] == MAIN}
    assert means == {"1.1": 10, "1.10": 20}


def test_names_special(case):
    names = [
        "f<int, 2>(x=1)",
        "dir\\new",
        "two\nlines",
        '<b>bold</b> & "q"',
        "größe_計算",
        "pad ",
        "pad",
    ]
    means = {("main", name): 2 * place for place, name in enumerate(names, 1)}
    assert case("names_special").by_node("time_mean") == {MAIN: 60, **means}


def test_names_slash(case):
    result = case("names_slash")
    means = result.by_node("time_mean")
    assert (len(means), means[(*IO, "read")], means["main", "io/read"]) == (4, 2, 7)
    rows = json.loads(run("table", result.path, "--format", "json").stdout)
    assert len({row["path"] for row in rows}) == 4


def test_name_invalid_utf8(case):
    result = case("name_invalid_utf8")
    means = result.by_node("time_mean")
    assert (len(means), means[MAIN]) == (5, 15)
    assert (means["main", "caf\udce9"], means["main", "caf\udce8"]) == (3, 5)
    for words in (["tree"], *(["table", "--format", form] for form in ("text", "csv", "json"))):
        text = run(*words, result.path).stdout
        assert "\\xe9" in text
        assert "\\xe8" in text


def test_big_integers(case):
    result = case("big_integers")
    found = [result.by_node("bytes_" + name)[MAIN] for name in ("min", "max", "sum")]
    assert found == [2**53 + 1, 2**53 + 3, 2**54 + 4]
    assert result.stored("metadata")["seed"] == [str(2**53 + 1), str(2**64 - 1)]


def test_alias_differs(case):
    result = case("alias_differs")
    [label] = [name for name, field in result.fields("perf").items() if field["native"]]
    assert result.by_node(label + "_mean") == CLEAN
    assert result.by_node(label + "_count") == dict.fromkeys(CLEAN, 2)


def test_alias_shared(case):
    result = case("alias_shared")
    assert result.by_node("cpu.time_mean") == {MAIN: 15, SOLVE: 9}
    assert result.by_node("gpu.time_mean") == {MAIN: 4.5, SOLVE: 3}


def test_metric_reserved_names(case):
    result = case("metric_reserved_names")
    means = [result.by_node(name + "_mean")[MAIN] for name in ("time", "name", "node", "profile")]
    assert means == [15, 1.5, 3, 4.5]


@pytest.mark.parametrize(("over_ranks", "factor"), [("mean", 1), ("sum", 3)])
def test_per_rank(case, over_ranks, factor):
    result = case("per_rank", "--over-ranks", over_ranks)
    assert result.stored("perf")["time"] == [10, 11, 12, 20, 22, 24, 4, 6, 8, 8, 12, 16]
    assert result.by_node("time_min") == {MAIN: 11 * factor, SOLVE: 6 * factor}
    assert result.by_node("time_max") == {MAIN: 22 * factor, SOLVE: 12 * factor}


def test_nan_inf(case):
    result = case("nan_inf")
    assert result.by_node("time_mean") == {MAIN: 15, SOLVE: 6, IO: math.inf}
    assert result.by_node("time_count")[SOLVE] == 1
    assert (result.by_node("time_min")[IO], result.by_node("time_max")[IO]) == (2, math.inf)
    assert json.loads(
        run("table", result.path, "--format", "json").stdout, parse_constant=pytest.fail
    )


def test_deep_recursion(case):
    result = case("deep_recursion")
    depths = result.stored("nodes")["depth"]
    stats = result.stored("stats")
    row = stats["node"].index(depths.index(5000))
    assert (len(depths), stats["time_count"][row], stats["time_mean"][row]) == (5003, 1, 7)
    assert stats["time_mean"][0] == 15


def test_parent_without_record(case):
    result, kernel = case("parent_without_record"), names_of("main > solve > kernel")
    assert len(result.paths()) == 4
    assert [result.by_node("time_count")[node] for node in (SOLVE, kernel)] == [1, 1]
    assert [result.by_node("time_mean")[node] for node in (SOLVE, kernel)] == [6, 5]


def test_listed_twice(tmp_path):
    result = aggregate(tmp_path / "r.h5", f"@{corpus('mishaps/listed_twice/inputs.txt')}")
    assert_clean(result)
    assert "more than once" in result.log


def test_symlink_twice(tmp_path):
    folder = shutil.copytree(corpus("mishaps/symlink_twice"), tmp_path / "in")
    folder.chmod(0o755)
    (folder / "latest.cali").symlink_to("b.cali")
    result = aggregate(tmp_path / "r.h5", folder)
    assert_clean(result)
    assert "more than once" in result.log


def test_copied_file(case):
    result = case("copied_file")
    assert (len(result.files()), result.by_node("time_mean")[MAIN]) == (3, 50 / 3)
    assert "b_copy.cali repeats" in result.log
