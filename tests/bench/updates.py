"""Updates against full runs, and one large archive on two cores."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from cases import Bench, require_two_cores
from timing import Comparison, run


def update(bench: Bench, threads: int) -> Comparison:
    if threads > 1:
        require_two_cores()
    count = bench.scaled(100_000)
    archive, earlier = bench.generated(count), bench.scratch / "earlier.h5"
    old = sorted(archive.rglob("*.cali"))[: count - count // 100]
    (bench.scratch / "old.txt").write_text("".join(f"{file}\n" for file in old))
    run([bench.programs / "coppice", "aggregate", f"@{bench.scratch}/old.txt", "-o", earlier])
    full = bench.aggregate("full run", archive, threads)
    again = replace(full, label="update", words=[*full.words, "--update"], earlier_output=earlier)
    return Comparison(f"1% new among {count:,} profiles, --threads {threads}", [again, full])


def packed(bench: Bench, format: str) -> Path:
    require_two_cores()
    folder = bench.generated(bench.scaled(50_000))
    return Path(shutil.make_archive(str(bench.scratch / "packed"), format, folder))


def tar_on_threads(bench: Bench, format: str) -> Comparison:
    archive = packed(bench, format)
    commands = [bench.aggregate("2 threads", archive, 2), bench.aggregate("1 thread", archive)]
    return Comparison(f"Threads, {archive.name} of {bench.scaled(50_000):,} profiles", commands)


def tar_on_ranks(bench: Bench) -> Comparison:
    archive = packed(bench, "tar")
    commands = [
        bench.aggregate_on_ranks("2 ranks", archive, 2),
        bench.aggregate_on_ranks("1 rank", archive, 1),
    ]
    return Comparison(f"Ranks, {archive.name} of {bench.scaled(50_000):,} profiles", commands)


CASES: dict[str, Callable[[Bench], Comparison]] = {
    "update": partial(update, threads=1),
    "update-threads": partial(update, threads=2),
    "tar-threads": partial(tar_on_threads, format="tar"),
    "tar-gz-threads": partial(tar_on_threads, format="gztar"),
    "tar-ranks": tar_on_ranks,
}
