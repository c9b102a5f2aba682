"""`aggregate --update`, and what keeps a plain run from losing history."""

import gzip
import itertools
import os
import random
import shutil
import subprocess
import time
from collections import Counter

import pytest
from packing import tar, zipped
from support import COPPICE, aggregate, assert_identical, cali, error_of, run

ROUNDS = int(os.environ.get("COPPICE_ROUNDS", "12"))
MOMENTS = itertools.count(1_700_000_000_000_000_001, 10**9)


def profile(number, mixed=False):
    """Run `number` takes that many seconds. Some `mixed` ones have another unit, or type."""
    scale, unit = (1000.0, "msec") if mixed and number % 7 else (1.0, "sec")
    calls = 0.5 if mixed and number % 11 == 0 else number
    records = {"main": {"time": number * scale, "calls": calls}, f"main > f{number % 9}": scale}
    return cali(records, {"run": number, f"key{number % 13}": "x"}, {"time": {"unit": unit}})


def put(path, content, moment=None):
    """Writes a file with a time of its own, which it returns."""
    moment = moment or next(MOMENTS)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    os.utime(path, ns=(moment, moment))
    return moment


def runs_in(result):
    return sorted(map(int, result.stored("metadata", ["run"])["run"]))


@pytest.fixture
def archive(tmp_path):
    """A folder of runs 1 to 3."""
    for number in (1, 2, 3):
        put(tmp_path / f"archive/{number}.cali", profile(number))
    return tmp_path / "archive"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "r.h5"


@pytest.fixture
def update(archive, output):
    """Updates the result of `archive`, which has had its first night."""

    def update(*words, **options):
        return aggregate(output, archive, "--update", *words, **options)

    update()
    return update


class Scratch:
    """A folder to which random things happen, and what it is known to hold."""

    CHANGES = ("overwrite", "append", "move", "split", "copy", "touch", "damage", "purge")
    ENDINGS = (".cali", ".cali", ".cali.gz", ".tar", ".tar.gz", ".zip")

    def __init__(self, folder, dice, mixed):
        self.folder, self.dice, self.mixed = folder, dice, mixed
        self.numbers = itertools.count(1)
        self.runs = {}  # For each file; none if it is damaged.
        self.backups = []

    def fresh(self):
        return [next(self.numbers) for _ in range(self.dice.choice([1, 1, 2, 4]))]

    def name(self):
        folder, ending = self.dice.choice("abc"), self.dice.choice(self.ENDINGS)
        return self.folder / folder / f"{self.dice.getrandbits(40)}{ending}"

    def write(self, path, runs, cut=False):
        members = {f"m{index}.cali": profile(run, self.mixed) for index, run in enumerate(runs)}
        pack = zipped if path.suffix == ".zip" else tar if ".tar" in path.suffixes else None
        content = pack(members) if pack else b"".join(members.values())
        content = gzip.compress(content) if path.suffix == ".gz" else content
        moment = put(path, content[: min(len(content) // 2, 300)] if cut else content)
        self.runs[path] = [] if cut else runs
        self.backups.append((path, path.read_bytes(), moment, self.runs[path]))

    def remove(self, path):
        path.unlink()
        return self.runs.pop(path)

    def change(self):
        action = self.dice.choice([*self.CHANGES, "add", "add", "restore", "restore"])
        sound = [path for path, runs in self.runs.items() if runs]
        if action == "add" or len(sound) < 2:
            self.write(self.name(), self.fresh())
            return
        path = self.dice.choice(sound)
        runs = self.runs[path]
        if action in ("overwrite", "append", "touch", "damage"):
            now = {"overwrite": self.fresh(), "append": runs + self.fresh()}.get(action, runs)
            self.write(path, now, cut=action == "damage")
        elif action == "restore":
            path, content, moment, self.runs[path] = self.dice.choice(self.backups)
            put(path, content, moment)
        elif action == "copy":
            self.write(self.name(), runs)
        else:
            self.remove(path)
            if action != "purge":
                self.write(self.name(), runs if action == "move" else runs[:1])

    def live(self):
        return Counter(run for runs in self.runs.values() for run in runs)


@pytest.mark.parametrize("mixed", [False, True])
def test_random_rounds(tmp_path, mixed):
    dice = random.Random(f"{mixed} {ROUNDS}")
    folder = tmp_path / "archive"
    folder.mkdir()
    scratch, seen = Scratch(folder, dice, mixed), set()

    def night(name, *words):
        damaged = sorted(str(path) for path, runs in scratch.runs.items() if not runs)
        words = (*words, "--threads", dice.choice([1, 3]))
        ranks = dice.choice([1, 1, 1, 1, 2, 3])
        result = aggregate(tmp_path / name, folder, *words, ranks=ranks, status=3 if damaged else 0)
        assert result.stored("rejected")["path"] == damaged
        return result

    for _ in range(ROUNDS):
        for _ in range(dice.randint(2, 6)):
            scratch.change()
        live = scratch.live()
        seen |= set(live)
        history = night("history.h5", "--update")
        assert runs_in(history) == sorted([*live.elements(), *(seen - set(live))])

        numbers, perf = history.stored("metadata")["run"], history.stored("perf")
        unit = {"sec": 1, "msec": 1000}[history.fields("perf")["time"]["unit"]]
        times = [perf["time"][row] / unit for row, node in enumerate(perf["node"]) if node == 0]
        assert times == [int(number) for number in numbers]

        full = night("full.h5", "--force")
        if dice.random() < 0.4:
            shutil.copy(history.path, tmp_path / "pruned.h5")
        assert_identical(night("pruned.h5", "--update", "--prune"), full)


def test_the_first_night_is_a_full_run(archive, update, tmp_path):
    assert_identical(update(), aggregate(tmp_path / "full.h5", archive))


@pytest.mark.parametrize("ranks", [1, 2])
def test_unchanged_files_are_not_opened(archive, update, ranks):
    contents = {
        "joined.cali": profile(4) + profile(5),
        "many.tar": tar({f"{n}.cali": profile(n) for n in range(6, 60)} | {"bad.cali": b"?"}),
        "logs.tar.gz": gzip.compress(tar({"job.out": b"done"})),
        "job.out": b"done" * 1000,
        "2.cali": profile(2),
    }
    moments = {name: put(archive / name, content) for name, content in contents.items()}
    before = shutil.copy(update(ranks=ranks, status=3).path, archive.parent / "before.h5")
    for name, content in contents.items():  # Whoever opened one would reject it.
        put(archive / name, b"\x1f\x8b".ljust(len(content), b"?"), moments[name])
    after = update(ranks=ranks)
    assert "0 profiles read, 59 unchanged" in after.log
    assert after.stored("rejected")["path"] == [f"{archive}/many.tar/bad.cali"]
    assert_identical(after, type(after)(before))


def test_merged_results_remember_their_files(archive, output, tmp_path):
    parts = [aggregate(tmp_path / f"{n}.h5", archive / f"{n}.cali").path for n in (1, 2)]
    aggregate(output, *parts)
    assert "1 profile read, 2 unchanged" in aggregate(output, archive, "--update").log


def test_files_are_read_again_under_other_options(update):
    assert "3 profiles read, 0 unchanged" in update("--prefer-regions").log


def test_a_file_that_changes_within_its_second(archive, update):
    now = (int(time.time()) + 1) * 10**9
    put(archive / "1.cali", profile(4), now)
    if runs_in(update()) and time.time() > now / 10**9 + 2:
        pytest.skip("the machine is too slow")
    put(archive / "1.cali", profile(5), now)
    assert runs_in(update()) == [1, 2, 3, 4, 5]


def test_a_file_comes_back_after_part_of_it_has_moved(archive, update):
    moment = put(archive / "joined.cali", profile(4) + profile(5))
    update()
    (archive / "joined.cali").unlink()
    put(archive / "4.cali", profile(4))
    assert runs_in(update()) == [1, 2, 3, 4, 5]
    (archive / "4.cali").unlink()
    put(archive / "joined.cali", profile(4) + profile(5), moment)
    assert runs_in(update("--prune")) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_archive_is_overwritten_by_the_next(archive, update, ranks):
    for first in (10, 20):
        put(archive / "all.tar", tar({f"{n}.cali": profile(first + n) for n in range(10)}))
        result = update(ranks=ranks)
    assert runs_in(result) == [1, 2, 3, *range(10, 30)]


def test_equal_profiles_of_one_file_are_all_kept(archive, update):
    put(archive / "joined.cali", profile(4) + profile(5) + profile(4))
    update()
    (archive / "joined.cali").rename(archive / "moved.cali")
    assert runs_in(update()) == [1, 2, 3, 4, 4, 5]
    (archive / "moved.cali").unlink()
    assert runs_in(update()) == [1, 2, 3, 4, 4, 5]


def test_history_has_not_moved_into_an_archive_that_proves_damaged(archive, update):
    (archive / "1.cali").unlink()
    members = {f"{number}.cali": profile(number) for number in range(1, 1000)}
    put(archive / "packed.tar.gz", gzip.compress(tar(members))[:-20])
    assert runs_in(update(status=3)) == [1, 2, 3]


def test_pruning_undoes_a_conversion(archive, update, tmp_path):
    put(archive / "odd.cali", profile(11, mixed=True))
    assert update().fields("perf")["calls"]["type"] == "double"
    update()
    (archive / "odd.cali").unlink()
    assert_identical(update("--prune"), aggregate(tmp_path / "full.h5", archive))


def test_a_rejected_file_is_tried_again(archive, update):
    moment = put(archive / "4.cali", bytes(len(profile(4))))
    for _ in range(2):
        assert "4.cali" in update(status=3).log
    put(archive / "4.cali", profile(4), moment)
    result = update()
    assert (runs_in(result), result.rows("rejected")) == ([1, 2, 3, 4], [])


def test_the_whole_archive_is_purged(archive, update, output):
    shutil.rmtree(archive)
    assert runs_in(update(status=3)) == [1, 2, 3]
    archive.mkdir()
    assert runs_in(update()) == [1, 2, 3]
    assert "no profile" in error_of("aggregate", archive, "-o", output, "--update", "--prune")


def test_nothing_is_pruned_while_an_input_is_out_of_reach(archive, update, output):
    (archive / "1.cali").unlink()
    words = ["aggregate", archive, archive.parent / "unmounted", "-o", output, "--update"]
    assert "will not prune" in error_of(*words, "--prune")


def test_the_result_may_lie_in_the_archive(archive):
    for inputs in (archive, archive, f"{archive}/*"):
        assert runs_in(aggregate(archive / "r.h5", inputs, "--update")) == [1, 2, 3]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("content", [None, b"damaged", profile(9)], ids=["gone", "bad", "other"])
def test_a_plain_run_does_not_overwrite_history(archive, update, output, content, ranks):
    before = output.read_bytes()
    put(archive / "2.cali", content) if content else (archive / "2.cali").unlink()
    message = error_of("aggregate", archive, "-o", output, ranks=ranks)
    assert all(words in message for words in ("exist nowhere else", "2.cali", "--force"))
    assert output.read_bytes() == before
    assert 2 not in runs_in(aggregate(output, archive, "--force", "--on-error", "skip"))


def test_a_plain_run_overwrites_what_still_exists(archive, update, output):
    (archive / "1.cali").rename(archive / "moved.cali")
    put(archive / "2.cali", profile(2))
    assert runs_in(aggregate(output, archive / "moved.cali")) == [1]


def test_history_is_not_filtered_away_in_place(archive, update, output):
    (archive / "1.cali").unlink()
    assert "nowhere else" in error_of("aggregate", output, "-o", output, "--where", "run > 1")


def test_an_update_is_never_filtered(archive, update, output, tmp_path):
    before = output.read_bytes()
    filtered = aggregate(tmp_path / "f.h5", archive, "--where", "run > 1").path
    copy = aggregate(tmp_path / "g.h5", filtered).path
    for words in (
        ["-o", output, "--where", "run > 1"],
        ["-o", output, "--query", "MATCH (p) WHERE p IS LEAF"],
        ["-o", output, filtered],
        ["-o", filtered],
        ["-o", copy],
    ):
        assert "unfiltered" in error_of("aggregate", archive, "--update", *words, status=2)
    assert output.read_bytes() == before
    run("aggregate", archive, "-o", output, "--prune", status=2)


def test_metric_limits_only_the_statistics(update):
    result = update("--metric", "calls", "--stats", "max")
    assert list(result.fields("stats")) == ["node", "calls_count", "calls_max"]
    assert {"time", "calls"} < set(result.fields("perf"))


def test_a_damaged_result_is_not_started_afresh(archive, update, output):
    output.write_bytes(cut := output.read_bytes()[:4000])
    assert "damaged" in error_of("aggregate", archive, "-o", output, "--update")
    assert output.read_bytes() == cut


def start(inputs, output):
    command = [COPPICE, "aggregate", inputs, "-o", output, "--update"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_updates_at_once_keep_each_others_work(tmp_path):
    for number in range(1, 13):
        put(tmp_path / f"{number}/run.cali", profile(number))
    (tmp_path / "out").mkdir()
    output = tmp_path / "out/r.h5"
    jobs = [start(tmp_path / str(number), output) for number in range(1, 13)]
    logs = [job.communicate(timeout=60)[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0] * 12, logs
    assert runs_in(aggregate(tmp_path / "copy.h5", output)) == list(range(1, 13))
    assert os.listdir(output.parent) == ["r.h5"]


@pytest.fixture
def held(update, output, tmp_path):
    """An update that has the lock and waits for its list of files, and the pipe for that list."""
    os.mkfifo(tmp_path / "list")
    put(tmp_path / "4.cali", profile(4))
    with start(f"@{tmp_path / 'list'}", output) as job, open(tmp_path / "list", "w") as pipe:
        yield job, pipe


def test_an_update_waits_for_another_until_that_is_killed(held, output, tmp_path):
    with start(tmp_path / "4.cali", output) as second:
        assert "waiting for another job" in second.stderr.readline()
        held[0].kill()
        assert second.wait(timeout=60) == 0
    assert runs_in(aggregate(tmp_path / "copy.h5", output)) == [1, 2, 3, 4]


def test_where_locks_do_not_work_the_slower_update_fails(held, archive, update, tmp_path):
    job, pipe = held
    (tmp_path / ".r.h5.lock").unlink()  # As if on another node, which does not see the lock.
    put(archive / "5.cali", profile(5))
    result = update()
    pipe.write(f"{tmp_path}/4.cali\n")
    pipe.close()
    assert "another job has replaced" in job.communicate(timeout=60)[1]
    assert (job.returncode, runs_in(result)) == (1, [1, 2, 3, 5])


def test_a_file_that_has_grown_counts_once(tmp_path):
    def total(content, **options):
        put(tmp_path / "archive/p.folded", content)
        result = aggregate(tmp_path / "r.h5", tmp_path / "archive", "--update", **options)
        return result.by_node("count_sum")["main", "a"]

    first = b"main;a 10\nmain;b 5\n"
    assert total(first) == total(first + b"main;c", status=3) == total(first + b"main;c 1\n") == 10
    assert total(b"main;a 7\nmain;b 5\nmain;c 1\nmain;d 1\n") == 17, "this is another run"
