"""What `table`, `tree` and `info` print."""

import contextlib
import csv
import io
import json
import math
import os
import pty

import pytest
from support import DATA, aggregate, cali, error_of, run, write_files

TREE = """\
time in sec: median of 2 profiles

  90  app
 0.5  ├─ io
   -  └─ solve
  30     ├─ =cmd()
0.25     └─ a,"b"\\n\\x1b[2J
"""
ODD = 'a,"b"\n\x1b[2J'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    first = {
        "app": 80.0,
        "app > io": 0.5,
        "app > solve > =cmd()": 30.0,
        ("app", "solve", ODD): 0.25,
    }
    second = {
        "app": {"time": 100.0, "n": 2**63 + 1, "rate": -math.inf},
        "app > io": {"rate": 0.1 + 0.2},
    }
    files = {
        "a.cali": cali(first, {"profile": "-O2", "size": -4, "flag": True, "text": "1.10"}),
        "b.cali": cali(second, {"size": 2.5, "text": "x" + "é" * 30}),
    }
    return write_files(tmp_path_factory.mktemp("in"), files)


@pytest.fixture(scope="module")
def result(folder, tmp_path_factory):
    return aggregate(tmp_path_factory.mktemp("out") / "r.h5", folder)


def as_json(*words):
    return json.loads(run("table", *words, "--format", "json").stdout, parse_constant=pytest.fail)


def as_csv(*words):
    text = run("table", *words, "--format", "csv").stdout
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("name", ["perf", "stats"])
def test_json_and_csv_hold_the_stored_values(result, name):
    stored = result.rows(name)
    printed = as_json(result.path, "--name", name), as_csv(result.path, "--name", name, "--raw")
    for row, typed, texts in zip(stored, *printed, strict=True):
        names = row.pop("node")
        assert typed.pop("names") == list(names)
        row["path"] = " > ".join(names)
        assert typed == {
            key: "-Infinity" if value == -math.inf else value for key, value in row.items()
        }
        assert {key: type(row[key])(text) if text else None for key, text in texts.items()} == row


def test_metadata_keeps_its_types_in_json(result):
    first, second = as_json(result.path, "--name", "metadata")
    assert first == {
        "profile": result.files()[0],
        "flag": True,
        "profile (metadata)": "-O2",
        "size": -4,
        "text": "1.10",
    }
    assert (second["size"], second["flag"]) == (2.5, None)


def test_csv_guards_text_but_not_numbers(result):
    assert "'=cmd()" in [row["name"] for row in as_csv(result.path, "--name", "nodes")]
    for words, text in (([], "'-O2"), (["--raw"], "-O2")):
        row = as_csv(result.path, "--name", "metadata", *words)[0]
        assert (row["profile (metadata)"], row["size"]) == (text, "-4")


def test_text_is_aligned_and_safe_on_a_terminal(result):
    assert run("table", result.path, "--metric", "time", "--stats", "count,max").stdout == (
        "path                          time_count  time_max\n"
        "app                                    2       100\n"
        "app > io                               1       0.5\n"
        "app > solve > =cmd()                   1        30\n"
        'app > solve > a,"b"\\n\\x1b[2J           1      0.25\n'
    )


@pytest.mark.parametrize(
    "words",
    [["tree"], *(["table", "--name", name] for name in ("stats", "perf", "metadata", "nodes"))],
)
def test_profiles_print_as_their_result_does(folder, result, words):
    assert run(*words, folder, ranks=2).stdout == run(*words, result.path).stdout != ""


def test_a_table_longer_than_one_piece(tmp_path):
    records = [("app", {"mpi.rank": rank, "time": float(rank)}) for rank in range(220_000)]
    write_files(tmp_path, {"a.cali": cali(records)})
    text = run("table", tmp_path, "--name", "perf", "--format", "csv").stdout
    assert [line.rsplit(",", 1)[1] for line in text.splitlines()[1:]] == [*map(str, range(220_000))]


def test_an_empty_table(result):
    assert as_json(result.path, "--name", "rejected") == []
    assert (
        run("table", result.path, "--name", "rejected", "--format", "csv").stdout
        == "path,line,cause\n"
    )


def test_an_unknown_table(folder, result):
    for source in (folder, result.path):
        assert "did you mean 'stats'" in error_of("table", source, "--name", "stat", status=2)
        assert "'perf'" in error_of("table", source, "--name", "timeseries", status=2)


def test_tree_in_a_pipe(result):
    assert run("tree", result.path).stdout == TREE


def test_tree_options(result):
    text = run("tree", result.path, "--stat", "p100", "--depth", 0).stdout
    assert text == "time in sec: p100 of 2 profiles\n\n100  app\n"
    assert "0.3  ├─ io" in run("tree", result.path, "--metric", "rate").stdout


def test_tree_ignores_grouped_statistics(folder, tmp_path):
    assert run("tree", aggregate(tmp_path / "r.h5", folder, "--by", "size").path).stdout == TREE


def on_terminal(*words, **variables):
    screen, device = pty.openpty()
    run(*words, stdout=device, env={"TERM": "xterm", "NO_COLOR": "", **variables})
    os.close(device)
    shown = b""
    with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
        while block := os.read(screen, 4096):
            shown += block
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


def test_tree_on_a_terminal(result):
    shown = on_terminal("tree", result.path)
    *_, app, small, missing, middle, _, _, legend = shown.splitlines()
    for line, band in ((app, "from 50%"), (middle, "from 25%"), (small, "less")):
        color = line[: line.index("m") + 1]
        assert color.startswith("\x1b[")
        assert f"{color}█ {band}" in legend
    assert missing == "   -  └─ solve"
    assert run("tree", result.path, "--color", "always").stdout == shown


def test_colour_can_be_refused(result):
    assert on_terminal("tree", result.path, NO_COLOR="1") == TREE
    assert on_terminal("tree", result.path, TERM="dumb") == TREE
    assert on_terminal("tree", result.path, "--color", "never") == TREE


def test_info(folder, result):
    for source in (folder, result.path):
        text = run("info", source).stdout
        lines = [" ".join(line.split()) for line in text.splitlines()]
        assert lines[0] == "2 profiles, 5 nodes, 3 metrics, 4 metadata keys, 0 rejected"
        assert "time sec exclusive double time" in lines
        assert f"text 2 1.10, x{'é' * 12}..." in lines


def test_info_lists_rejected_files(tmp_path):
    write_files(tmp_path, {"a.cali": cali({"app": 1.0}), "b.cali": ""})
    assert "b.cali" in run("info", tmp_path, status=3).stdout


def test_logs_go_to_standard_error_once(tmp_path):
    words = ["aggregate", DATA / "kernels", "-o", tmp_path / "r.h5"]
    done = run(*words, ranks=3)
    assert (done.stdout, done.stderr.count("12 profiles")) == ("", 1)
    assert run(*words, "--quiet").stderr == ""


@pytest.mark.parametrize(
    "command", [[], ["aggregate"], ["info"], ["tree"], ["table"], ["generate"]]
)
def test_help_has_examples(command):
    assert "Examples:\n  coppice " in run(*command, "--help").stdout


def test_version(result):
    assert run("--version").stdout == f"coppice {result.provenance()['version']}\n"
