"""Which files an INPUT reaches."""

import os

import h5py
import pytest
from support import aggregate, assert_identical, cali, error_of, write_files

NAMES = ["a.cali", "b [1].cali", "deep/er/c.cali", "deep/no extension"]


@pytest.fixture
def folder(tmp_path):
    files = {name: cali({"app": float(index)}) for index, name in enumerate(NAMES)}
    return write_files(tmp_path / "in", files)


@pytest.fixture
def reach(folder, tmp_path):
    """Aggregates from the archive's parent; the result has the files read as `names`."""

    def reach(*inputs, **options):
        result = aggregate(tmp_path / "r.h5", *inputs, cwd=tmp_path, **options)
        result.names = [os.path.relpath(path, folder) for path in result.files()]
        return result

    return reach


@pytest.mark.parametrize(
    ("inputs", "indices"),
    [
        (["in"], [0, 1, 2, 3]),
        (["./in/deep/../", "in/a.cali"], [0, 1, 2, 3]),
        (["in/*.cali"], [0, 1]),
        (["in/b [1].cali"], [1]),
        (["in/**/*.cali"], [0, 1, 2]),
        (["**/er/?.cali"], [2]),
        (["i*/**/e*/**/*.cali"], [2]),
        (["in/{a.cali,deep}"], [0, 2, 3]),
    ],
)
def test_paths_and_globs(reach, inputs, indices):
    assert reach(*inputs).names == [NAMES[index] for index in indices]


@pytest.mark.parametrize("pattern", ["in", "in/**/*"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_links_count_once_and_cycles_end(reach, folder, pattern, ranks):
    for name, target in {
        "again": ".",
        "deep/up": "..",
        "deep/er/up": "..",
        "z.cali": "a.cali",
    }.items():
        (folder / name).symlink_to(target)
    os.link(folder / "a.cali", folder / "hard.cali")
    result = reach(pattern, ranks=ranks)
    assert result.names == NAMES
    assert "counted once" in result.log


@pytest.mark.parametrize("pattern", ["in", "in/*"])
def test_what_is_no_profile_is_skipped(reach, folder, pattern):
    write_files(folder, {"job.out": "done\n", "core": b"\x7fELF\0", "empty": ""})
    os.mkfifo(folder / "pipe")
    (folder / "dangling").symlink_to("nowhere")
    with h5py.File(folder / "mesh.h5", "w") as file:
        file["cells"] = [1]
    result = reach(pattern)
    assert (result.names, result.provenance()["skipped"]) == (NAMES, 6)
    assert "skipped 6 files" in result.log


def test_a_walk_passes_over_hidden_folders_and_results(reach, folder):
    write_files(folder, {".snapshot/a.cali": cali({"old": 1.0}), "._a.cali": b"\0\5\x16\7"})
    assert aggregate(folder / "inside.h5", folder).provenance()["skipped"] == 2
    result = reach("in")
    assert (result.names, result.provenance()["skipped"]) == (NAMES, 3)


def test_what_was_asked_for_is_rejected(reach, folder):
    write_files(folder, {"job.out": "done\n", "text.CALI": "done\n"})
    (folder / "dangling.cali").symlink_to("nowhere")
    result = reach("in", "in/job.out", "in/missing", "in/*.none", status=3)
    assert result.names == NAMES
    rejected = [os.path.basename(path) for path in result.stored("rejected")["path"]]
    assert rejected == ["dangling.cali", "job.out", "missing", "text.CALI", "*.none"]


def test_a_pipe_is_refused():
    assert "save it to a file" in error_of("info", "/dev/stdin", input=cali({"app": 1.0}))


def test_an_empty_argument_is_not_the_working_folder(folder):
    assert "is empty" in error_of("info", "", cwd=folder, status=2)


@pytest.mark.parametrize(
    "text",
    [
        "a.cali\nb [1].cali\ndeep\n",
        "in/a.cali\nin/b [1].cali\nin/deep",
        '\ufeff# Nightly runs\r\n\r\n  a.cali \r\n"b [1].cali"\r\ndeep/**/*\r\na.cali\r\n',
        "{folder}\n",
    ],
    ids=["beside the list", "from the working folder", "untidy", "absolute"],
)
def test_lists(reach, folder, text):
    write_files(folder, {"list.txt": text.replace("{folder}", str(folder))})
    assert reach("@in/list.txt").names == NAMES


def test_a_list_from_a_pipe(folder, tmp_path):
    result = aggregate(tmp_path / "r.h5", "@/dev/stdin", input=b".\n", cwd=folder)
    assert len(result.files()) == len(NAMES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("a.cali\n".encode("utf-16"), "save it as UTF-8"),
        ("a.cali\n", "both beside the list and in the working folder"),
    ],
)
def test_lists_that_cannot_be_used(folder, tmp_path, content, cause):
    write_files(tmp_path, {"a.cali": cali({"other": 1.0})})
    write_files(folder, {"list.txt": content} if content else {})
    message = error_of("info", "@in/list.txt", cwd=tmp_path)
    assert "the list in/list.txt" in message
    assert cause in message


@pytest.mark.parametrize("link", ["none", "beside", "named", "in a small folder"])
def test_a_lone_rank_that_examines_files_late_gives_what_two_ranks_do(tmp_path, link):
    files = {f"big/{n:02}.cali": cali({f"r{k}": n for k in range(1 + n * n)}) for n in range(40)}
    folder = write_files(tmp_path / "in", files | {"big/empty.cali": "", "small/notes.txt": "x"})
    second = {"beside": "in/big/zz.cali", "named": "a.cali", "in a small folder": "in/small/a.cali"}
    if link != "none":
        (tmp_path / second[link]).hardlink_to(folder / "big/07.cali")
    inputs = [folder, *([tmp_path / "a.cali"] if link == "named" else [])]
    alone = aggregate(tmp_path / "1.h5", *inputs, status=3)
    assert len(alone.files()) == 40
    assert_identical(alone, aggregate(tmp_path / "2.h5", *inputs, ranks=2, status=3))
    assert "40 unchanged" in aggregate(alone.path, *inputs, "--update", status=3).log


def test_large_files_among_small_ones_are_read_once(tmp_path):
    """Their sizes are guessed from the first file, so the threads share them out only later."""
    large = cali({f"f{n}": 1.0 for n in range(20_000)})
    assert len(large) > 2**20
    files = {f"{n:02}.cali": large if 20 <= n < 28 else cali({"f0": 1.0}) for n in range(40)}
    result = aggregate(tmp_path / "r.h5", write_files(tmp_path / "in", files), "--threads", 2)
    counts = result.by_node("time_count")
    assert (counts[("f0",)], counts[("f19999",)]) == (40, 8)
