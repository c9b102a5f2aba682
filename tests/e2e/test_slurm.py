"""Submits the scripts of slurm/, as they are, to a real Slurm."""

import os
import random
import shlex
import shutil
from pathlib import Path

import pytest
from one_node_slurm import wait_until
from support import (
    DATA,
    ROOT,
    Result,
    aggregate,
    assert_identical,
    cali,
    error_of,
    write_files,
)

SCRIPTS = ROOT / "slurm"
AWKWARD = "it's $(an) archive"


@pytest.fixture
def slurm(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield cluster
    cluster.cancel_all()


@pytest.fixture
def archive(tmp_path):
    """Has one file that is rejected, and one that is skipped."""
    shutil.copytree(DATA / "messy", tmp_path / AWKWARD)
    return write_files(tmp_path / AWKWARD, {"cut.cali": "", "job.out": "done"})


def submit(slurm, *words, **options):
    return int(slurm.run(SCRIPTS / "submit", *words, **options).stdout)


def log_of(job):
    return next(Path().glob(f"coppice*-{job}.out")).read_text()


def site(text):
    Path("site.sh").write_text(text)
    return {"COPPICE_SITE": str(Path("site.sh").resolve())}


def test_one_job(slurm, archive):
    settings = site("sbatch_options=(--ntasks=3)\nlauncher='mpirun --bind-to none'")
    words = [archive, "a.h5", "--stats", "mean"]
    plain = ["sbatch", "--parsable", "--cpus-per-task=2", SCRIPTS / "aggregate.sbatch"]
    jobs = [int(slurm.run(*plain, *words).stdout)]
    jobs.append(submit(slurm, "aggregate", archive, "b.h5", *words[2:], env=settings))
    expected = aggregate("alone.h5", archive, *words[2:], status=3)
    for job, name, ranks in zip(jobs, ("a.h5", "b.h5"), (2, 3), strict=True):
        assert slurm.wait(job) == 3, log_of(job)
        assert log_of(job).count("cut.cali") == 1
        assert Result(name).provenance()["ranks"] == ranks
        assert_identical(Result(name), expected)


@pytest.mark.parametrize("mpi", ["none", "pmi2"])
def test_a_launcher_that_does_not_match(slurm, archive, mpi):
    job = submit(slurm, "aggregate", archive, "r.h5", env={"COPPICE_LAUNCHER": f"srun --mpi={mpi}"})
    status = slurm.wait(job)
    if mpi == "pmi2" and status == 3:  # MPICH speaks it.
        assert Result("r.h5").provenance()["ranks"] == 2
        return
    assert (status, Path("r.h5").exists()) == (1, False)
    assert log_of(job).count("coppice: error:") == 1
    assert "the launcher does not match the MPI library" in log_of(job)


def test_a_job_array_and_its_merge(slurm, archive):
    options = ["--stats", "mean,p95", "--on-error", "report", "--query", "MATCH (p)"]
    merge = submit(slurm, "array", 3, archive, "r.h5", *options)
    stopped = submit(slurm, "array", 2, archive, "never.h5", "--on-error", "fail")
    assert slurm.wait(merge) == 3, log_of(merge)
    assert "cut.cali" in log_of(merge)
    assert_identical(Result("r.h5"), aggregate("alone.h5", archive, *options, status=3))

    assert (slurm.wait(stopped), Path("never.h5").exists()) == ("CANCELLED", False)
    assert len(list(Path().glob(".coppice-parts-*"))) == 1


def test_parts_hold_every_file_once(archive, tmp_path):
    """There are more parts than files, so some are empty."""
    parts = [
        aggregate(tmp_path / f"{part}.h5", archive, "--part", f"{part}/15", "--on-error", "skip")
        for part in range(1, 16)
    ]
    whole = aggregate(tmp_path / "whole.h5", archive, status=3)
    assert sorted(file for part in parts for file in part.files()) == whole.files()
    assert_identical(aggregate(tmp_path / "merged.h5", *(part.path for part in parts)), whole)
    for wrong in ("0/2", "3/2", "2", "a/b"):
        assert "I/N" in error_of("aggregate", archive, "-o", "r.h5", "--part", wrong, status=2)


def add_nights(folder, nights, seconds):
    for night in nights:
        time = seconds * random.Random(night).gauss(1, 0.01)
        metadata = {"launchdate": 1_700_000_000 + 86400 * night}
        write_files(folder, {f"{night}.cali": cali({"main": time}, metadata)})


def test_nights(slurm):
    def next_night():
        (job,) = slurm.queued("--states=PENDING")
        facts = slurm.job(job)
        assert facts["StartTime"].endswith("T02:00:00") or facts["Reason"] == "Dependency"
        assert [facts[key] for key in ("Partition", "NumTasks", "TimeLimit")] == resources
        slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now")
        return job

    archive, resources = Path(AWKWARD), ["night", "3", "00:07:00"]
    no_python = {"COPPICE_PYTHON": "/bin/false"}
    options = ["--partition=night", "--ntasks=3", "--time=7"]
    settings = site("export COPPICE_PYTHON=/bin/false")
    job = submit(slurm, *options, "nightly", archive, "r.h5", "--set", "metrics=time", env=settings)
    assert slurm.wait(job) == 1, "there is no archive yet"

    add_nights(archive, range(30), 10)
    write_files(archive, {"cut.cali": ""})
    assert slurm.wait(job := next_night()) == 3, log_of(job)
    assert "no report tonight" in log_of(job)
    assert Result("r.tonight.h5").rows("changepoints") == []

    shutil.rmtree(archive)
    add_nights(archive, range(30, 36), 13)
    site("unset COPPICE_PYTHON")
    assert slurm.wait(job := next_night()) == 4, log_of(job)
    assert len(Result("r.h5").files()) == 36
    assert Result("r.h5").provenance()["ranks"] == 3
    assert len(Result("r.tonight.h5").rows("changepoints")) == 1
    assert "main" in Path("r.html").read_text()

    again = submit(slurm, "nightly", archive, "r.h5", "--set", "gate=false", env=no_python)
    assert slurm.wait(again) == 0, log_of(again)
    assert not Path("r.html").exists()
    assert len(slurm.queued("--states=PENDING")) == 1


def test_the_first_night_is_killed(slurm):
    os.mkfifo("list")  # The update waits here, with the lock.
    settings = site("export COPPICE_PYTHON=/bin/false")
    job = submit(slurm, "nightly", "@list", "r.h5", "--set", "metrics=time", env=settings)
    assert wait_until(Path(".r.h5.lock").exists, 120), log_of(job)
    slurm.run("scancel", "--signal=KILL", job)
    assert slurm.wait(job) == "CANCELLED"

    add_nights("archive", [1], 10)
    Path("list").unlink()
    Path("list").write_text("archive\n")
    (job,) = slurm.queued("--states=PENDING")
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert slurm.wait(job) == 0, log_of(job)
    assert (len(Result("r.h5").files()), list(Path().glob(".r.*"))) == (1, [])


def test_the_scrontab_example(slurm):
    """Debian has no scrontab; it would make a job of the options and the command, as here."""
    *head, entry = (SCRIPTS / "nightly.scrontab").read_text().splitlines()
    options = [line.split()[1] for line in head if line.startswith("#SCRON ")]
    command = entry.split(maxsplit=5)[5].replace("/opt/coppice", shlex.quote(str(ROOT)))
    command = command.replace("/scratch/profiles", shlex.quote(str(DATA / "scaling")))
    words = ["sbatch", "--parsable", *options, f"--chdir={Path.cwd()}", "--wrap", command]
    job = int(slurm.run(*words, env={"COPPICE_PYTHON": "/bin/false"}).stdout)
    assert slurm.wait(job) in (0, 4), Path("coppice-nightly.out").read_text()
    assert (len(Result("archive.tonight.h5").files()), slurm.queued()) == (18, [])
