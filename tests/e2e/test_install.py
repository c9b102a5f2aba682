"""What `cmake --install`, CPack, FetchContent and pip deliver works from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import COPPICE, ROOT, Result, aggregate, assert_identical, write_files

BUILD = Path(COPPICE).resolve().parents[1]
# Each leaves an installation in the folder `made`.
INSTALLERS = {
    "cmake": 'cmake --install "$BUILD" --prefix "$PWD/made"',
    "archive": 'cpack --config "$BUILD/CPackConfig.cmake"; tar -xf *.tar.gz; mv coppice-*/ made',
    "debian": 'cpack --config "$BUILD/CPackConfig.cmake" -G DEB; dpkg-deb -x *.deb .; mv usr made',
}
CONSUMER = """\
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
{}
add_executable(count count.cpp)
target_link_libraries(count PRIVATE coppice::coppice)
"""
FETCH = """\
include(FetchContent)
FetchContent_Declare(coppice GIT_REPOSITORY {} GIT_TAG main)
FetchContent_MakeAvailable(coppice)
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
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")


def setting(name):
    """A value from the build's CMake cache."""
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(name + ":"))


def install(kind, folder):
    """The installation is moved after it is made, as users may do."""
    if kind == "debian":
        if not setting("CMAKE_CXX_COMPILER").startswith("/usr/"):
            pytest.skip("not built with the system's packages")
        need("dpkg-shlibdeps", "file")
    shell(INSTALLERS[kind], folder, BUILD=BUILD)
    return (folder / "made").rename(folder / "moved here")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install("cmake", tmp_path_factory.mktemp("prefix"))


@pytest.fixture(scope="module", params=INSTALLERS)
def installation(request, tmp_path_factory):
    return install(request.param, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """Of a repository with the sources as they are now, committed or not."""
    need("git")
    folder = tmp_path_factory.mktemp("repository")
    shell(
        'cp -r "$ROOT"/{CMakeLists.txt,cmake,include,python,src} .; git init -q; git add .;'
        "git -c user.name=test -c user.email= commit -qm Sources; git branch -M main",
        folder,
        ROOT=ROOT,
    )
    return folder.as_uri()


def configure_consumer(folder, getting, *options):
    write_files(folder, {"CMakeLists.txt": CONSUMER.format(getting), "count.cpp": COUNT})
    same = [f"-D{name}={setting(name)}" for name in ("CMAKE_CXX_COMPILER", "MPI_CXX_COMPILER")]
    subprocess.run(["cmake", "-GNinja", "-Bb", *same, *options], cwd=folder, check=True)


def test_the_main_job_and_a_plot(installation, tmp_path):
    printed = shell(
        'PATH=$P/bin:$PATH; coppice run "$P/share/coppice/jobs/scaling.toml" -o r.h5 --quiet;'
        "coppice plot scaling r.h5 -o r.svg; coppice info r.h5",
        tmp_path,
        P=installation,
    )
    assert printed.startswith("18 profiles")
    assert "<svg" in (tmp_path / "r.svg").read_text()


def test_a_slurm_script(installation, cluster, tmp_path):
    """A night needs the program, a ready job and the Python package, and must find them itself."""
    data, submit = (installation / "share/coppice" / name for name in ("data", "slurm/submit"))
    env = {"COPPICE": "", "COPPICE_NIGHT_STARTS": "never"}
    job = cluster.run(submit, "nightly", data / "scaling", "r.h5", env=env, cwd=tmp_path).stdout
    assert cluster.wait(int(job)) == 0, next(tmp_path.glob("*.out")).read_text()
    assert Result(tmp_path / "r.h5").provenance()["ranks"] == 2
    assert_identical(Result(tmp_path / "r.h5"), aggregate(tmp_path / "own.h5", data / "scaling"))
    assert "<html" in (tmp_path / "r.html").read_text()


def test_a_project_builds_against_the_installed_library(prefix, tmp_path):
    configure_consumer(tmp_path, "find_package(coppice 0.1 REQUIRED)", f"-Dcoppice_ROOT={prefix}")
    printed = shell('ninja -C b >&2; b/count "$P/share/coppice/data/scaling"', tmp_path, P=prefix)
    assert printed == "3"


def test_a_project_fetches_the_library(git_url, tmp_path):
    """Compiling the library again takes minutes, so that is left to scripts/check-release."""
    configure_consumer(tmp_path, FETCH.format(git_url))
    shell("ninja -C b CMakeFiles/count.dir/count.cpp.o; cmake --install b --prefix p", tmp_path)
    assert not (tmp_path / "p").exists()
    planned = shell("ninja -C b -t commands all", tmp_path)
    assert ("libcoppice.a" in planned, "src/cli/" in planned) == (True, False)
    if os.environ.get("COPPICE_RELEASE_CHECK"):
        assert shell('cmake --build b >&2; b/count "$R/data/scaling"', tmp_path, R=ROOT) == "3"


def test_pip_installs_the_python_package(git_url, tmp_path):
    aggregate(tmp_path / "r.h5", ROOT / "data/scaling")
    printed = shell(
        '"$PYTHON" -m pip install --quiet --no-index --no-build-isolation --no-deps --target site '
        '"git+$URL#subdirectory=python"; export PYTHONPATH=$PWD/site;'
        '"$PYTHON" -m coppice report r.h5 -o r.html; "$COPPICE" --version',
        tmp_path,
        PYTHON=sys.executable,
        URL=git_url,
        COPPICE=COPPICE,
    )
    assert "time_step" in (tmp_path / "r.html").read_text()
    assert (tmp_path / f"site/coppice-{printed.split()[-1]}.dist-info").is_dir()


def test_the_manual_page_has_every_command(prefix):
    need("man")
    page = shell(
        "man --warnings=w coppice 2>&1", prefix, MANPATH=prefix / "share/man", MANWIDTH=200
    )
    for text in ("\nAGGREGATE\n", "\nTREE\n", "\nSTATISTICS\n", "--update"):
        assert text in page
    assert "troff:" not in page


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("agg", "aggregate"),
        ("--ver", "--version"),
        ("tree --qui", "--quiet"),
        ("help piv", "pivot"),
    ],
)
def test_completion(prefix, typed, offered):
    printed = shell(
        "source share/bash-completion/completions/coppice; set +eo pipefail;"
        f"COMP_WORDS=(bin/coppice {typed}); COMP_CWORD={len(typed.split())};"
        '_coppice; echo "${COMPREPLY[@]}"',
        prefix,
    )
    assert printed.split() == [offered]
