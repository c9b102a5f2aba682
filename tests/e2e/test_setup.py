"""What scripts/setup decides, in a copy of the scripts, with stand-ins for the system's tools."""

import shutil
import subprocess

import pytest
from support import ROOT, write_files

LOGGED = 'echo "${0##*/} $*" >> "$LOG"'
APT = {
    "dpkg-query": "case $4 in slurmd|slurmctld|slurm-smd) ;; *) echo installed ;; esac",
    "apt-cache": "echo 'Candidate: 1'",
    "apt-get": LOGGED,
    "systemctl": LOGGED,
    "sudo": '[ "$1" = -n ] || "$@"',
}
CONDA = LOGGED + '; mkdir -p "$5/bin"'
LINT = dict.fromkeys(["clang-format", "clang-tidy", "mypy", "shellcheck"], "echo version 16")


@pytest.fixture
def run(tmp_path):
    """Runs a command that finds only `tools`; gives its status, its messages and their calls."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "environment.yml", tmp_path)
    (tmp_path / "bin").mkdir()
    for name in ("bash", "cp", "dirname", "env", "grep", "id", "mkdir", "rm"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))

    def run(command, tools):
        for name, body in tools.items():
            (write_files(tmp_path / "bin", {name: f"#!/bin/sh\n{body}\n"}) / name).chmod(0o755)
        log = write_files(tmp_path, {"log": ""}) / "log"
        env = {"PATH": str(tmp_path / "bin"), "LOG": str(log)}
        done = subprocess.run(command.split(), cwd=tmp_path, env=env, capture_output=True)
        return done.returncode, done.stderr.decode(), log.read_text().splitlines()

    return run


def test_apt_comes_first_and_leaves_no_daemon_running(run):
    status, _, calls = run("scripts/setup test", APT | {"conda": CONDA})
    assert status == 0
    assert calls[1].endswith(" slurmctld slurmd")
    assert [call for call in calls[2:] if "show-environment" not in call] == [
        f"systemctl disable --now {name}" for name in ("slurmctld", "slurmd")
    ]


@pytest.mark.parametrize("system", [{}, APT | {"apt-cache": "echo 'Candidate: (none)'"}])
def test_conda_serves_where_apt_cannot(run, tmp_path, system):
    made = f"mamba env create -q -p {tmp_path.resolve()}/.cache/conda -f environment.yml"
    write_files(tmp_path, {"build/CMakeCache.txt": "another compiler"})
    assert run("scripts/setup test", system | {"mamba": CONDA})[2][-1] == made
    assert not (tmp_path / "build/CMakeCache.txt").exists()
    assert run("scripts/setup test", {}) == (0, "", [])
    write_files(tmp_path, {"environment.yml": "changed"})
    assert run("scripts/setup test", {})[2] == [made]


def test_the_two_commands_use_the_environment(run):
    with_cmake = CONDA + '; cp "${0%/*}/failing" "$5/bin/cmake"'
    tools = {"conda": with_cmake, "failing": LOGGED + "; exit 1", "cmake": "exit 1"}
    for command in ("scripts/demo", "scripts/test"):
        assert run(command, tools)[2][-1].startswith("cmake ")


def test_an_environment_that_failed_is_made_again(run):
    assert run("scripts/setup", {"conda": CONDA + "; exit 1"})[0] == 1
    assert len(run("scripts/setup", {"conda": CONDA})[2]) == 1


def test_with_neither_it_says_what_to_do(run):
    status, messages, _ = run("scripts/demo", {})
    assert status == 1
    assert "put micromamba, mamba or conda on the PATH" in messages


def test_a_missing_tool_of_the_lint_is_a_failure(run):
    status, messages, _ = run("scripts/setup lint", APT | LINT)
    assert (status, "the lint lacks ruff;" in messages) == (1, True)
    assert run("scripts/setup lint", {"ruff": ""})[0] == 0
