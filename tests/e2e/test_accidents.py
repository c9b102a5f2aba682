"""Damaged and awkward files of our own making."""

import math

import pytest
from support import Cali, aggregate, assert_identical, cali, error_of, run, write_files

GOOD = cali({"app": 9.0, "app > mesh": 1.5}, {"host": "ash"})
OTHER = cali({"app": 3.0, "app > only here": {"own metric": 0.625}}, {"own key": "elm"})
APP, MESH = ("app",), ("app", "mesh")


@pytest.fixture
def read(tmp_path):
    """Aggregates the given contents, as files in that order."""

    def read(*contents, words=(), **options):
        files = {f"{index}.cali": content for index, content in enumerate(contents)}
        return aggregate(tmp_path / "r.h5", write_files(tmp_path / "in", files), *words, **options)

    return read


def line_of(text):
    return OTHER[: OTHER.index(text)].count(b"\n") + 1


def changed(old, new):
    """OTHER with a replacement, and the line of it."""
    return OTHER.replace(old, new, 1), line_of(old)


DAMAGE = {
    "empty": (b"", None, "is empty"),
    "other text": (b"Segmentation fault\n", None, "does not start like a profile"),
    "UTF-16": (OTHER.decode().encode("utf-16"), None, "UTF-16"),
    "carriage returns": (OTHER.replace(b"\n", b"\r"), 1, "bare carriage returns"),
    "cut value": (OTHER[: OTHER.index(b"0.625") + 3], line_of(b"0.625"), "middle of a line"),
    "cut between lines": (OTHER[: OTHER.index(b"0.625") + 6], line_of(b"0.625"), "globals record"),
    "cut last id": (OTHER[:-2], line_of(b"__rec=globals"), "middle of a line"),
    "cut and joined": (OTHER[: OTHER.index(b"0.625") + 6] + OTHER, line_of(b"0.625") + 1, "again"),
    "zero bytes": (*changed(b"0.625", b"0.\0\0\0"), "zero bytes"),
    "conflict": (*changed(b"__rec=ctx", b"<<<<<<< ours\n__rec=ctx"), "merge conflict"),
    "program output": (*changed(b"__rec=ctx", b"step 7 done\n__rec=ctx"), "'step 7 done' is not"),
    "no number": (*changed(b"0.625", b"0.6x5"), "'0.6x5' is not a number"),
    "decimal comma": (*changed(b"0.625", b"0,625"), "damaged"),
    "extra value": (*changed(b"0.625", b"0.625=1"), "1 attribute but 2 values"),
    "unknown node": (*changed(b"ctx,ref=", b"ctx,ref=7777="), "node 7777"),
    "unknown parent": (*changed(b"data=app", b"data=app,parent=7777"), "node 7777"),
    "too large an id": (*changed(b"ctx,ref=", b"ctx,ref=" + b"9" * 20), "not a node id"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_named_and_contributes_nothing(read, tmp_path, kind):
    content, line, cause = DAMAGE[kind]
    result = read(GOOD, content, GOOD, status=3)
    [row] = result.rows("rejected")
    assert (row["path"], row["line"]) == (str(tmp_path / "in/1.cali"), line)
    assert cause in row["cause"]
    assert f"{row['path']}{f':{line}' if line else ''}: {row['cause']}" in result.log
    sound = aggregate(tmp_path / "sound.h5", tmp_path / "in/[02].cali")
    assert_identical(result, sound, ignore=["rejected"])


def test_each_rejection_is_reported_once_by_many_ranks(read):
    result = read(GOOD, *(content for content, _, _ in DAMAGE.values()), ranks=3, status=3)
    assert result.log.count("warning: rejected") == len(result.rows("rejected")) == len(DAMAGE)
    assert result.paths() == [APP, MESH]


@pytest.mark.parametrize("ranks", [1, 3])
def test_on_error(read, tmp_path, ranks):
    assert len(read(GOOD, b"", words=["--on-error", "skip"], ranks=ranks).rows("rejected")) == 1
    words = ["aggregate", tmp_path / "in", "-o", tmp_path / "new.h5", "--on-error", "fail"]
    assert "1.cali: the file is empty" in error_of(*words, ranks=ranks)
    assert not (tmp_path / "new.h5").exists()


def test_a_file_without_globals_can_be_let_in(read):
    result = read(GOOD[: GOOD.index(b"__rec=globals")], words=["--allow-no-globals"])
    assert result.by_node("time_mean") == {APP: 9, MESH: 1.5}


@pytest.mark.parametrize(
    "content",
    [
        GOOD.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + GOOD,
        GOOD[:-1],
        b"\n" + GOOD.replace(b"\n", b"\n\n"),
        GOOD.replace(b"=19,", b"=%d," % 2**63).replace(b"=19\n", b"=%d\n" % 2**63),
        cali([("app", 4.0), ("app > mesh", 1.5), ("app", 5.0)], {"host": "ash"}),
        cali({"app": 9e6, "app > mesh": 1.5e6}, {"host": "ash"}, {"time": {"unit": "usec"}}),
        cali(
            {"app": 9, "app > mesh": 1.5}, {"host": "ash"}, {"time": {"type": "int", "unit": "s"}}
        ),
    ],
    ids=["crlf", "mark", "no end", "blank lines", "huge id", "repeat", "unit", "type"],
)
def test_another_spelling_gives_the_same_values(read, content):
    assert content != GOOD
    result = read(GOOD, content)
    assert result.stored("perf")["time"] == [9, 9, 1.5, 1.5]
    assert result.stored("metadata") == {"host": ["ash", "ash"]}


def test_a_cut_inline_value_is_not_taken_for_metadata(read):
    stream = Cali()
    stream.record("app", {"time": 1.0})
    key = stream.declare("cells", "int", Cali.INLINE | Cali.GLOBAL)
    whole = stream.finish()[:-1] + b",attr=%d,data=4096\n" % key
    result = read(whole, whole[:-2], status=3)
    assert result.stored("metadata")["cells"] == ["4096"]


def test_names_are_kept_byte_for_byte(read):
    names = [
        "a,b=c",
        "back\\n",
        "line\nfeed",
        " blank ",
        "",
        "x > y",
        "x/y",
        "naïve",
        "\udcff",
        "\udcfe",
    ]
    result = read(cali([(("app", name), float(index)) for index, name in enumerate(names)]))
    assert result.by_node("time_max") == {("app", name): at for at, name in enumerate(names)}


@pytest.mark.parametrize(
    "name", ["node", "profile", "path", "rank", "a/b", "_columns", ".", "50%", ""]
)
def test_any_name_can_be_a_metric_and_a_key(read, tmp_path, name):
    result = read(cali({"app": {name: 2.0}}), cali({"app": 1.0}, {name: "text"}))
    [label] = [
        label
        for label, field in result.fields("perf").items()
        if field["scope"] and field["native"] == name
    ]
    assert result.stored("perf")[label] == [2, None]
    assert result.stored("metadata")[name] == [None, "text"]
    assert_identical(aggregate(tmp_path / "again.h5", result.path), result)


def test_metadata_keeps_its_text(read):
    values = ["2.50", "2.5", "007", 7, 2**64 - 1, "7e3", "", True]
    result = read(*(cali({"app": 1.0}, {"value": value}) for value in values))
    assert result.stored("metadata")["value"] == [str(value).lower() for value in values]


def test_integers_stay_exact(read):
    values = [2**62 + 1, 2**62 + 3, 2**63 + 5]
    result = read(*(cali({"app" if value < 2**63 else "big": {"n": value}}) for value in values))
    assert result.stored("perf")["n"] == values
    assert result.by_node("n_sum") == {APP: 2**63 + 4, ("big",): 2**63 + 5}


def test_missing_is_not_zero(read):
    result = read(GOOD, cali({"app": math.nan, "app > mesh > cut": -math.inf}))
    assert result.by_node("time_count") == {APP: 1, MESH: 1, (*MESH, "cut"): 1}
    assert result.by_node("time_mean") == {APP: 9, MESH: 1.5, (*MESH, "cut"): -math.inf}
    assert result.by_node("time_std") == {}


def test_a_metric_is_known_by_its_name_not_its_alias(read):
    def profile(name, alias):
        return cali({"app": {name: 1.0}}, declare={name: {"alias": alias}})

    result = read(profile("a", "One"), profile("a", "Two"), profile("b", "X"), profile("c", "X"))
    counts = {name: result.by_node(name + "_count")[APP] for name in ("One", "b", "c")}
    assert counts == {"One": 2, "b": 1, "c": 1}


def test_units_that_cannot_be_reconciled_stay_apart(read):
    result = read(GOOD, cali({"app": 2e9}, declare={"time": {"unit": "cycles"}}))
    assert result.by_node("time [sec]_mean")[APP] == 9
    assert result.by_node("time [cycles]_mean")[APP] == 2e9


def test_a_copy_counts_again_with_a_note(read):
    result = read(GOOD, OTHER, GOOD)
    assert result.by_node("time_mean")[APP] == 7
    assert "2.cali repeats" in result.log


def test_depth_up_to_the_limit(read):
    result = read(cali({("f",) * 100_000: 1.0}), cali({("g",) * 100_001: 1.0}), status=3)
    assert result.stored("nodes")["depth"][-1] == 99_999
    assert "limit of 100000 frames" in result.rows("rejected")[0]["cause"]
    assert run("tree", result.path).stdout.count("\n") == 100_002


def test_a_profile_without_paths_or_metrics(read, tmp_path):
    result = read(cali({(): 2.0}), cali({}))
    assert (result.paths(), result.stored("unattributed")["time"]) == ([], [2])
    assert_identical(aggregate(tmp_path / "again.h5", result.path, ranks=2), result)
    assert run("info", result.path).stdout.startswith("2 profiles, 0 nodes")
    assert "no metric on a call path" in error_of("tree", result.path, status=2)
