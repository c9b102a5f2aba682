"""Each failure ends every rank with one clear message and leaves an earlier result whole."""

import os
import shutil
import signal
import subprocess

import h5py
import pytest
from support import COPPICE, DATA, LOCAL_MPI, MPIEXEC, aggregate, error_of, run, write_files

KERNELS = DATA / "kernels"
on_ranks = pytest.mark.parametrize("ranks", [1, 3])


@pytest.fixture
def earlier(tmp_path):
    """The path of a result, which the test must leave as it is, and alone in its folder."""
    (tmp_path / "out").mkdir()
    path = aggregate(tmp_path / "out/r.h5", KERNELS).path
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """An archive whose result has more than 6 MB."""
    folder = tmp_path_factory.mktemp("large")
    run("generate", folder, "--profiles", 300, "--nodes", 400, "--metrics", 8)
    yield folder
    shutil.rmtree(folder)


@on_ranks
def test_no_input(earlier, ranks):
    assert "INPUT is required" in error_of("aggregate", "-o", earlier, ranks=ranks, status=2)


@on_ranks
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing", "missing: cannot open it: No such file"),
        ("*.none", "no file matches"),
        ("notes", "the inputs hold no profile"),
        ("damaged", "no profile could be read"),
    ],
)
def test_no_readable_profile(earlier, tmp_path, ranks, name, cause):
    write_files(tmp_path, {"notes/a.txt": "a", "damaged/a.cali": "", "damaged/b.cali": "__rec=no"})
    assert cause in error_of("aggregate", tmp_path / name, "-o", earlier, ranks=ranks)


@on_ranks
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--metric", "Total tim"], "did you mean 'Total time'"),
        (["--by", "tunning"], "did you mean 'tuning'"),
        (["--stats", "medians"], "did you mean 'median'"),
    ],
)
def test_unknown_names(earlier, ranks, words, cause):
    assert cause in error_of("aggregate", KERNELS, *words, "-o", earlier, ranks=ranks, status=2)


@on_ranks
@pytest.mark.parametrize(
    "output", ["missing/r.h5", "file/r.h5", "x" * 300], ids=lambda name: name[:9]
)
def test_an_unwritable_output_is_found_before_reading(tmp_path, ranks, output):
    write_files(tmp_path, {"file": ""})
    message = error_of("aggregate", "@no-such-list", "-o", tmp_path / output, ranks=ranks)
    assert f"cannot write {tmp_path / output}" in message


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to anything")
def test_a_read_only_result_stays(earlier):
    earlier.chmod(0o444)
    assert "Permission denied" in error_of("aggregate", KERNELS, "-o", earlier)


@pytest.mark.parametrize(
    ("name", "ranks"), [("a.cali", 1), ("a.cali", 3), ("mesh.h5", 1), ("link", 1), ("folder", 1)]
)
def test_only_a_result_is_overwritten(tmp_path, name, ranks):
    write_files(tmp_path, {"a.cali": next(KERNELS.iterdir()).read_bytes(), "folder/file": "text"})
    (tmp_path / "link").symlink_to("a.cali")
    with h5py.File(tmp_path / "mesh.h5", "w") as file:
        file["cells"] = [1, 2, 3]

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    assert "will not overwrite" in error_of(
        "aggregate", KERNELS, "-o", tmp_path / name, ranks=ranks
    )
    assert contents() == before


def test_a_result_is_replaced_through_a_link_under_a_reader(tmp_path):
    path = aggregate(tmp_path / "r.h5", KERNELS).path
    path.chmod(0o600)
    (tmp_path / "latest.h5").symlink_to(path)
    with h5py.File(path) as held:
        assert len(aggregate(tmp_path / "latest.h5", DATA / "scaling").files()) == 18
        assert len(held["profiles/size"][:]) == 12
    assert (tmp_path / "latest.h5").is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("ranks", "size", "words"),
    [
        *((1, size, words) for size in (50, 3000, 10**6) for words in ([], ["--compress"])),
        (3, 5 << 20, []),  # MPI's shared memory is a file too.
    ],
)
def test_a_file_size_limit(earlier, large, ranks, size, words):
    limit = ["prlimit", f"--fsize={size}"]
    limit = ["env", "OMPI_MCA_btl_sm_segment_size=4194304", *limit]  # As before Open MPI 5.
    message = error_of("aggregate", large, *words, "-o", earlier, ranks=ranks, wrapper=limit)
    assert f"cannot write {earlier}: File too large" in message


@on_ranks
def test_a_full_disk(large, tmp_path, ranks):
    def on_small_disk(script):
        mounted = f'mount -t tmpfs -o size=1m none "$0" && cd "$0" && {script}'
        command = [
            "unshare",
            "-rm",
            "sh",
            "-c",
            mounted,
            tmp_path,
            COPPICE,
            KERNELS,
            large,
            MPIEXEC,
        ]
        return subprocess.run(command, env=os.environ | LOCAL_MPI, capture_output=True, text=True)

    if on_small_disk("true").returncode != 0:
        pytest.skip("cannot mount a file system")
    done = on_small_disk(
        '"$1" aggregate "$2" -o r.h5 && cksum r.h5;'
        f'"$4" -n {ranks} "$1" aggregate "$3" -o r.h5; echo $?; cksum r.h5; ls -A'
    )
    before, status, after, *files = done.stdout.splitlines()
    assert (status, after, files) == ("1", before, ["r.h5"])
    assert done.stderr.count("coppice: error: cannot write r.h5: No space left on device") == 1


def test_a_run_that_is_killed_while_reading_leaves_only_its_lock(earlier, tmp_path):
    os.mkfifo(tmp_path / "list")
    command = [COPPICE, "aggregate", f"@{tmp_path / 'list'}", "-o", earlier]
    with subprocess.Popen(command) as process, open(tmp_path / "list", "w"):
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    earlier.with_name(".r.h5.lock").unlink()


def test_full_standard_output(earlier):
    with open("/dev/full", "w") as full:
        assert "standard output" in error_of("table", earlier, stdout=full)


# Lets a lone process start MPI without a daemon.
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}


def test_the_variables_of_another_launcher(earlier):
    launcher = ALONE | {"PMI_RANK": "0", "PMI_SIZE": "2"}
    message = error_of("aggregate", KERNELS, "-o", earlier, env=launcher)
    assert "the launcher does not match the MPI library" in message
    assert run("info", KERNELS, env=launcher | {"COPPICE_MPI": "off"}).stdout.startswith("12 prof")


def test_the_launcher_of_another_mpi(earlier):
    hydra = shutil.which("mpiexec.hydra")
    if hydra is None or os.path.samefile(hydra, shutil.which(MPIEXEC)):
        pytest.skip("MPICH is not installed beside Open MPI")
    message = error_of(
        "aggregate", KERNELS, "-o", earlier, wrapper=[hydra, "-n", "2"], env=ALONE, status=None
    )
    assert "the launcher does not match the MPI library" in message


def test_a_batch_script_is_no_launcher(tmp_path):
    batch = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
    assert aggregate(tmp_path / "r.h5", KERNELS, env=batch).provenance()["ranks"] == 1


def test_choosing_mpi(tmp_path):
    forced = aggregate(tmp_path / "r.h5", KERNELS, env=ALONE | {"COPPICE_MPI": "on"})
    assert len(forced.files()) == 12
    assert "on or off" in error_of("info", KERNELS, env={"COPPICE_MPI": "yes"}, status=2)
