"""A result stands for the profiles that it holds."""

import random
import re
import shutil

import h5py
import pytest
from support import DATA, aggregate, assert_identical, cali, run, write_files

on_ranks = pytest.mark.parametrize("ranks", [1, 3])


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Three folders that differ in trees, metrics, types, units, axes and keys."""
    folder = shutil.copytree(DATA / "messy", tmp_path_factory.mktemp("in") / "archive")
    per_rank = [("app", {"mpi.rank": rank, "time": rank + 0.5, "n": 2**60}) for rank in range(3)]
    files = {
        "team_a/x.cali": cali({"app": 1500.0, (): 1.0}, {"v": 1}, {"time": {"unit": "msec"}}),
        "team_a/cut.cali": cali({"lost": 1.0})[:-30],
        "team_b/x.cali": cali(per_rank, {"v": "1"}) + cali({"app > rare": {"n": -1}}),
        "team_c/x.cali": cali({"app": {"time": 2.0, "rare": 7}}, {"v": 1.5, "empty": ""}),
    }
    return write_files(folder, files)


@pytest.fixture(scope="module")
def made(archive, tmp_path_factory):
    """Results of the whole, of each team, and of two teams."""
    folder = tmp_path_factory.mktemp("out")
    return {
        teams: aggregate(folder / f"{teams}.h5", archive / f"team_[{teams}]", "--on-error", "skip")
        for teams in ("abc", "a", "b", "c", "bc")
    }


@on_ranks
def test_rewriting_changes_nothing(made, tmp_path, ranks):
    assert len(made["abc"].rows("rejected")) == 1
    assert_identical(aggregate(tmp_path / "r.h5", made["abc"].path, ranks=ranks), made["abc"])


def test_compression_changes_no_value(tmp_path):
    run("generate", tmp_path / "in", "--profiles", 700, "--nodes", 60)
    write_files(tmp_path / "in", {"rare.cali": cali({"app": {"rare": 5}})})
    plain = aggregate(tmp_path / "plain.h5", tmp_path / "in")
    packed = aggregate(tmp_path / "packed.h5", plain.path, "--compress")
    assert packed.path.stat().st_size < plain.path.stat().st_size
    assert_identical(packed, plain)
    assert_identical(aggregate(tmp_path / "again.h5", packed.path, ranks=3), plain)


@on_ranks
@pytest.mark.parametrize("parts", [("c", "a", "b"), ("a", "bc", "b"), ("abc", "c")], ids="+".join)
def test_merged_results_equal_a_full_run(made, tmp_path, ranks, parts):
    merged = aggregate(tmp_path / "r.h5", *(made[part].path for part in parts), ranks=ranks)
    assert_identical(merged, made["abc"])


@on_ranks
def test_results_mix_with_the_files_that_they_hold(archive, made, tmp_path, ranks):
    inputs = [made["bc"].path, archive / "team_a", archive / "team_b"]
    result = aggregate(tmp_path / "r.h5", *inputs, ranks=ranks, status=3)
    assert_identical(result, made["abc"])
    assert "counted once" in result.log


def test_other_statistics_need_no_files(archive, made, tmp_path):
    words = ["--by", "algorithm", "--stats", "p90", "--on-error", "skip"]
    assert_identical(
        aggregate(tmp_path / "stored.h5", made["abc"].path, *words),
        aggregate(tmp_path / "direct.h5", archive, *words),
    )


def test_a_result_grows_in_place(tmp_path):
    output, folder = tmp_path / "r.h5", tmp_path / "in"
    write_files(
        folder, {"gone.cali": cali({"app": 1.0}), "late.cali": "", "x.cali": cali({"app": 2.0})}
    )
    aggregate(output, folder, status=3)
    (folder / "gone.cali").unlink()
    write_files(folder, {"late.cali": cali({"app": 4.0}), "x.cali": cali({"app": 8.0})})
    result = aggregate(output, output, folder)
    assert result.stored("perf")["time"] == [1, 4, 2, 8]
    assert result.rows("rejected") == []


def test_a_rejection_is_dropped_once_another_result_has_the_file(tmp_path):
    folder = write_files(tmp_path / "in", {"a.cali": cali({"app": 1.0}), "late.cali": ""})
    early = aggregate(tmp_path / "early.h5", folder, status=3)
    write_files(folder, {"late.cali": cali({"app": 4.0})})
    late = aggregate(tmp_path / "late.h5", folder / "late.cali")
    assert aggregate(tmp_path / "r.h5", early.path, late.path).rows("rejected") == []


def set_last(dataset, value):
    def edit(file):
        file[dataset][-1] = value

    return edit


EDITS = {
    "node": set_last("perf/node", 10**6),
    "profile": set_last("perf/profile", 10**6),
    "cycle": set_last("nodes/parent", 10**6),
    "code": set_last("metadata/v", 1000),
    "column": lambda file: file["perf"].pop("Total time"),
    "table": lambda file: file.pop("metadata"),
    "rows": lambda file: file["perf"].attrs.modify("rows", 2**60),
    "version": lambda file: file.attrs.modify("format_version", 99),
    "format": lambda file: file.attrs.pop("format"),
    "cut": None,
}


@pytest.mark.parametrize(("edit", "ranks"), [*((edit, 1) for edit in EDITS), ("node", 3)])
def test_a_damaged_result_contributes_nothing(made, tmp_path, edit, ranks):
    damaged = shutil.copy(made["a"].path, tmp_path / "damaged.h5")
    if edit == "cut":
        damaged.write_bytes(damaged.read_bytes()[:-1000])
    else:
        with h5py.File(damaged, "r+") as file:
            EDITS[edit](file)
    result = aggregate(tmp_path / "r.h5", damaged, made["c"].path, ranks=ranks, status=3)
    assert result.stored("rejected")["path"] == [str(damaged)]
    assert_identical(result, made["c"], ignore=["rejected"])


def test_damage_in_the_heap_of_strings_changes_nothing(tmp_path):
    """HDF5 does not check that heap, and can itself hang or crash on it."""
    notes = {f"{n}.cali": cali({"main": n}, {"note": "x" * (n or 9000)}) for n in range(40)}
    sound = aggregate(tmp_path / "sound.h5", write_files(tmp_path / "in", notes))
    with h5py.File(sound.path) as file:
        assert file["metadata/_dictionary/note"].dtype.hasobject
    damaged = bytearray(sound.path.read_bytes())
    for heap in re.finditer(b"GCOL", bytes(damaged)):
        damaged[heap.start() : heap.start() + 4096] = random.Random(1).randbytes(4096)
    (tmp_path / "damaged.h5").write_bytes(damaged)
    assert_identical(aggregate(tmp_path / "again.h5", tmp_path / "damaged.h5"), sound)
    assert run("info", tmp_path / "damaged.h5").stdout == run("info", sound.path).stdout


def test_flipped_bytes_never_crash(made, tmp_path):
    dice, sound = random.Random(5), made["b"].path.read_bytes()
    for _ in range(25):
        flipped = bytearray(sound)
        for _ in range(4):
            flipped[dice.randrange(len(sound))] ^= 1 << dice.randrange(8)
        (tmp_path / "flipped.h5").write_bytes(flipped)
        done = run("table", tmp_path / "flipped.h5", "--stats", "mean", status=None)
        assert done.returncode in (0, 1), done.stderr
        assert "a fault in coppice" not in done.stderr
