"""Runs the examples of README.md and docs/, each page in order in its own copy of the project.

The words after a block's opening fence say what becomes of it:

    sh, python       it is run, and must succeed
    sh norun         it is not: installation, sbatch, a synopsis
    toml file=NAME   in any language: it is saved under that name for later blocks
    text output      it is exactly what the block before it printed
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import COPPICE, LOCAL_MPI, MPIEXEC, ROOT, write_files

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-B", "-c"]}


def blocks(page):
    for indent, words, text in BLOCK.findall(page.read_text()):
        yield words.split() or [""], re.sub(f"(?m)^{indent}", "", text)


def copy_project(folder):
    """Returns the environment in which `coppice`, `mpirun` and `python3` are those under test."""
    for name in ("data", "docs", "jobs", "python", "slurm"):
        if (ROOT / name).exists():
            shutil.copytree(ROOT / name, folder / name)
    programs = folder / "build/bin"
    programs.mkdir(parents=True)
    (programs / "coppice").symlink_to(Path(COPPICE).resolve())
    for name, program in (("mpirun", shutil.which(MPIEXEC)), ("python3", sys.executable)):
        (programs / name).write_text(f'#!/bin/sh\nexec "{program}" "$@"\n')
        (programs / name).chmod(0o755)
    paths = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(folder / "python")}
    return os.environ | LOCAL_MPI | paths


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    environment, printed = copy_project(tmp_path), None
    for (language, *marks), text in blocks(page):
        if names := [mark.removeprefix("file=") for mark in marks if mark.startswith("file=")]:
            write_files(tmp_path, {names[0]: text})
        elif "output" in marks:
            assert printed == text
        elif language in RUNNERS and "norun" not in marks:
            done = subprocess.run(
                [*RUNNERS[language], text],
                cwd=tmp_path,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=300,
            )
            assert done.returncode == 0, text + done.stderr
            printed = done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
