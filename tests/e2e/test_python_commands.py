"""`coppice plot` and `coppice report`: the hand-over to Python, and the manual's examples."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot
from python_support import cli, coppice
from support import COPPICE, DATA, ROOT, aggregate, error_of, run

OURS = {"COPPICE_PYTHON": sys.executable}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return aggregate(tmp_path_factory.mktemp("commands") / "a $b 'c'.h5", DATA / "scaling").path


def interpreter(folder, command):
    folder.mkdir()
    (folder / "python3").write_text(f'#!/bin/sh\n{command} "$@"\n')
    (folder / "python3").chmod(0o755)
    return folder / "python3"


def test_an_interpreter_without_the_libraries_is_passed_over(result, tmp_path):
    bare = interpreter(tmp_path / "bare", f"exec {sys.executable} -I -S")
    broken = interpreter(tmp_path / "broken", "exit 127 #")
    good = interpreter(tmp_path / "good", f"touch {tmp_path}/used; exec {sys.executable}")
    path = os.pathsep.join([*(str(each.parent) for each in (bare, broken, good)), os.defpath])
    # Neither a shell nor the current folder has a say.
    (tmp_path / "h5py.py").write_text("raise SystemExit(9)")
    output = "$(touch x); *.svg"
    run("plot", "box", result, "-o", output, env={"PATH": path, "COPPICE_PYTHON": ""}, cwd=tmp_path)
    assert "flow_solver" in (tmp_path / output).read_text() and (tmp_path / "used").exists()

    message = error_of("report", result, "-o", "r.html", env={"COPPICE_PYTHON": str(bare)})
    assert f"{bare} lacks h5py, matplotlib, jinja2" in message and "apt install" in message
    assert "cannot be run" in error_of("plot", env={"COPPICE_PYTHON": str(tmp_path / "absent")})


def test_the_installed_program_finds_the_installed_package(result, tmp_path):
    build = Path(COPPICE).parents[1]
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "first"], check=True)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(prefix / "bin/coppice")
    words = [tmp_path / "link", "report", result, "-o", tmp_path / "r.html"]
    subprocess.run(words, env=os.environ | OURS, check=True)
    assert "18 profiles" in (tmp_path / "r.html").read_text()
    shutil.rmtree(next(prefix.rglob("_launch.py")).parent)
    assert b"the Python package is not in" in subprocess.run(words, capture_output=True).stderr


def test_the_packages_exit_status_is_the_programs(result):
    message = error_of("plot", "boxx", result, "-o", "x.svg", status=2, env=OURS)
    assert "did you mean 'box'" in message
    assert re.search(r"\n  plot .*\n  report ", run("--help").stdout)


@pytest.mark.parametrize(
    ("ending", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_each_format_is_the_same_each_time(result, tmp_path, ending, start):
    paths = [tmp_path / f"{name}.{ending}" for name in "ab"]
    for path in paths:
        assert cli.main(["plot", "histogram", str(result), "-o", str(path)]) == 0
    assert (
        paths[0].read_bytes().startswith(start) and paths[0].read_bytes() == paths[1].read_bytes()
    )


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("plot box RESULT -o x.gif", 2, "must end in .svg or .png or .pdf"),
        ("plot box RESULT -o x.svg --by jobsiz", 2, "did you mean 'jobsize'"),
        ("plot box RESULT -o x.svg --top 0", 2, "from 1 to 200"),
        ("plot box RESULT -o x.svg --bins 3", 2, "unrecognized arguments"),
        ("plot flame RESULT -o x.svg --metric 'Max time/rank'", 2, "does not add up"),
        ("plot box absent.h5 -o x.svg", 1, "no such file"),
        ("plot box RESULT -o absent/x.svg", 1, "cannot write absent/x.svg"),
        ("report RESULT -o result.html", 1, "will not overwrite"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(
    result, tmp_path, monkeypatch, capsys, words, status, message
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(result, "result.html")
    assert (
        cli.main([str(result) if each == "RESULT" else each for each in shlex.split(words)])
        == status
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("coppice: error: ") and message in line
    assert os.listdir() == ["result.html"]


@pytest.mark.parametrize("kind", coppice.plot.KINDS)
def test_each_kind_has_help_and_is_in_the_manual(kind, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["plot", "--help"])
    assert re.search(rf"^ +{kind}\s+[A-Z]", capsys.readouterr().out, re.M)
    with pytest.raises(SystemExit, match="0"):
        cli.main(["plot", kind, "--help"])
    options = set(re.findall(r"--(?!no-)[a-z-]+", capsys.readouterr().out))
    row = re.search(rf"^\| `{kind}` .*", (ROOT / "docs/plotting.md").read_text(), re.M)
    shared = {"--help", "--output", "--metric", "--node"}
    assert set(re.findall(r"--[a-z-]+", row[0])) == options - shared


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("data", "jobs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    os.makedirs("docs/images")
    manual, names = (ROOT / "docs/plotting.md").read_text(), {}
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", manual, re.M | re.S):
        if language == "python":
            exec(code, names)
        for words in map(shlex.split, code.splitlines() if language == "sh" else []):
            if words[1] in ("plot", "report"):
                assert cli.main(words[1:]) == 0
            else:
                run(*words[1:])
    pyplot.close("all")
    assert "result" in names
    shown = set(re.findall(r"images/([\w.]+)\)", manual))
    assert shown == set(os.listdir("docs/images")) <= set(os.listdir(ROOT / "docs/images"))
