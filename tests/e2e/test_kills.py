"""Kills and a full disk leave the old result or the new one. COPPICE_KILLS sets how many kills."""

import contextlib
import ctypes
import os
import random
import select
import shutil
import signal
import subprocess
import time
from collections import Counter
from types import SimpleNamespace

import pytest
from support import COPPICE, LOCAL_MPI, MPIEXEC, Result, aggregate, assert_identical, run

KILLS = int(os.environ.get("COPPICE_KILLS", "24"))
PATIENCE = 60
# By number, since conda-forge builds Python without them.
PIDFD_SEND_SIGNAL, PIDFD_OPEN = 424, 434
syscall = ctypes.CDLL(None).syscall
# Each rank says who it is before it becomes coppice.
ANNOUNCE = ["sh", "-c", 'echo "${OMPI_COMM_WORLD_RANK-${PMI_RANK-0}} $$"; exec "$@"', "sh"]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """An archive, the result of its older half and that of all of it, which has some MB."""
    folder = tmp_path_factory.mktemp("night")
    archive = folder / "archive"
    run("generate", archive, "--profiles", 200, "--nodes", 300, "--metrics", 8)
    old = aggregate(folder / "old.h5", *sorted(archive.rglob("*.cali"))[:100])
    yield SimpleNamespace(archive=archive, old=old, new=aggregate(folder / "new.h5", archive))
    shutil.rmtree(folder)


@contextlib.contextmanager
def started(words, ranks, folder):
    """Gives handles of the ranks' processes, then of the launcher; all must end by themselves."""
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    litter = {"TMPDIR": str(folder), "OMPI_MCA_btl_vader_backing_directory": str(folder)}
    with subprocess.Popen(
        [*launcher, *ANNOUNCE, COPPICE, *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | LOCAL_MPI | litter,
    ) as job:
        announced = sorted(job.stdout.readline().split() for _ in range(ranks))
        pids = [*(int(pid) for _, pid in announced), job.pid]
        handles = [syscall(PIDFD_OPEN, pid, 0) for pid in pids]
        assert min(handles) >= 0
        try:
            yield handles
            assert all(has_ended(handle, PATIENCE) for handle in handles), "it hangs"
        finally:
            for handle in handles:
                send(handle, signal.SIGKILL)
                os.close(handle)


def has_ended(handle, seconds):
    return bool(select.select([handle], [], [], seconds)[0])


def send(handle, number):
    """Does nothing to a process that has ended."""
    syscall(PIDFD_SEND_SIGNAL, handle, int(number), None, 0)


def bytes_pending(folder):
    with contextlib.suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.glob(".*.partial"))
    return 0


def test_kills(night, tmp_path):
    dice, outcomes = random.Random(KILLS), Counter()
    output = tmp_path / "out/r.h5"
    output.parent.mkdir()
    words = ["aggregate", night.archive, "-o", output, "--update"]
    seconds = {}
    for ranks in (1, 2, 3):
        shutil.copy(night.old.path, output)
        with started(words, ranks, tmp_path):
            start = time.monotonic()
        seconds[ranks] = time.monotonic() - start

    for kill in range(KILLS):
        ranks, is_first_night = dice.choice([1, 1, 2, 3]), dice.random() < 0.3
        output.unlink() if is_first_night else shutil.copy(night.old.path, output)
        with started(words, ranks, tmp_path) as handles:
            if kill % 2:  # Writing is a short phase, and the one that matters.
                written = dice.uniform(0.01, 0.99) * night.new.path.stat().st_size
                while bytes_pending(output.parent) < written and not has_ended(handles[0], 0.0002):
                    pass
            else:
                time.sleep(dice.random() * seconds[ranks])
            send(dice.choice(handles), dice.choice([signal.SIGTERM, signal.SIGKILL]))

        outcomes["half-written"] += bytes_pending(output.parent) > 0
        if not output.exists():
            assert is_first_night
            outcomes["none"] += 1
        elif not is_first_night and output.read_bytes() == night.old.path.read_bytes():
            outcomes["old"] += 1
        else:
            assert_identical(Result(output), night.new)
            outcomes["new"] += 1
        assert "waiting" not in run(*words).stderr
        assert_identical(Result(output), night.new)
        assert os.listdir(output.parent) == ["r.h5"]
    print(dict(outcomes))
    assert outcomes["half-written"] > 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_full_disk(night, tmp_path, ranks):
    """The disk has no room at all, then more and more, until the update fits."""
    disk = tmp_path / "disk"
    disk.mkdir()
    old, new = (result.path.stat().st_size for result in (night.old, night.new))
    rooms = [0, 4096, new // 2, new - 20_000] if ranks == 1 else [new // 2]
    launcher = f'"{MPIEXEC}" -n {ranks}' if ranks > 1 else ""
    script = f"""
        mount -t tmpfs none "$0" || exit 77
        cd "$0" && cp "$1" r.h5
        for size in {" ".join(str(old + room) for room in rooms)} {3 * new}; do
          mount --options-mode ignore -o remount,size=$size "$0"
          {launcher} "$2" aggregate "$3" -o r.h5 --update
          echo $? $(cmp -s r.h5 "$1" && echo old) $(ls -A)
        done
        cp r.h5 .."""
    command = ["sh", "-c", script, disk, night.old.path, COPPICE, night.archive]
    done = subprocess.run(
        ["unshare", "-rm", *command], env=os.environ | LOCAL_MPI, capture_output=True, text=True
    )
    if done.returncode == 77 or done.stderr.startswith("unshare"):
        pytest.skip("cannot mount a file system")
    assert done.stdout.splitlines() == ["1 old r.h5"] * len(rooms) + ["0 r.h5"]
    assert done.stderr.count("cannot write r.h5: No space left on device") == len(rooms)
    assert_identical(Result(tmp_path / "r.h5"), night.new)
