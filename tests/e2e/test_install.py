"""What `cmake --install` delivers works from outside the checkout."""

import os
import subprocess
from pathlib import Path

import pytest
from support import COPPICE

CONSUMER = """\
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
find_package(coppice 0.1 REQUIRED)
add_executable(count count.cpp)
target_link_libraries(count PRIVATE coppice::coppice)
"""
COUNT = """\
#include <coppice/job/run.hpp>
#include <iostream>

int main(int, char** words) {
  coppice::Plan plan;
  plan.inputs = {{.text = words[1]}};
  plan.add(coppice::make_step("filter", "where = 'jobsize == 64'"));
  std::cout << coppice::run(plan, coppice::Team()).profiles;
}
"""


def shell(script, folder, **variables):
    done = subprocess.run(
        ["bash", "-euc", script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    build = Path(COPPICE).resolve().parents[1]
    shell('cmake --install "$BUILD" --prefix "$PWD"', folder, BUILD=build)
    return folder


def test_the_program_runs_a_ready_job(prefix, tmp_path):
    printed = shell(
        '"$P/bin/coppice" run "$P/share/coppice/jobs/scaling.toml" -o r.h5 --quiet;'
        '"$P/bin/coppice" info r.h5',
        tmp_path,
        P=prefix,
    )
    assert printed.startswith("18 profiles")


def test_a_project_builds_against_the_library(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    (tmp_path / "count.cpp").write_text(COUNT)
    printed = shell(
        'cmake -G Ninja -B b -DCMAKE_PREFIX_PATH="$P" >&2; cmake --build b >&2;'
        'b/count "$P/share/coppice/data/scaling"',
        tmp_path,
        P=prefix,
    )
    assert printed == "3"


def test_the_manual_page_has_every_command(prefix):
    page = (prefix / "share/man/man1/coppice.1").read_text()
    for text in ('.SH "AGGREGATE"', '.SH "TREE"', '.SH "STATISTICS"', r"\-\-update"):
        assert text in page


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("agg", "aggregate"), ("--ver", "--version"), ("tree --de", "--depth"), ("help piv", "pivot")],
)
def test_completion(prefix, typed, offered):
    printed = shell(
        "source share/bash-completion/completions/coppice;"
        f"COMP_WORDS=(bin/coppice {typed}); COMP_CWORD={len(typed.split())};"
        '_coppice; echo "${COMPREPLY[@]}"',
        prefix,
    )
    assert printed.split() == [offered]
