#!/usr/bin/env python3
"""Measures how often coppice finds planted regressions, and how often it cries wolf.

Prints the tables of docs/regressions.md. Everything is seeded and at default settings.
"""

import argparse
import csv
import io
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from timing import BenchError

ROOT = Path(__file__).resolve().parents[2]
OWN_TIME = "Avg time/rank (exc)"
ALL_TIMES = [
    name + end
    for name in ("Min time/rank", "Max time/rank", "Avg time/rank", "Total time")
    for end in ("", " (exc)")
]
FIRST_LAUNCH, DAY, NIGHTS = 1_704_067_200, 86_400, 200
GATE_NODES, POOL = 500, 100

# Each history: the night and the factor of its shifts, and how far off they may be placed.
HISTORIES: dict[str, tuple[dict[int, float], int]] = {
    "An unchanged series raises anything": ({}, 0),
    "A 5% shift is placed within 4 nights": ({120: 1.05}, 4),
    "A 10% shift is raised on its third night": ({NIGHTS - 3: 1.1}, 4),
    "Two 10% rises ten nights apart are both placed": ({100: 1.1, 110: 1.1}, 4),
    "Two 5% rises ten nights apart are both placed": ({100: 1.05, 110: 1.05}, 4),
    "A 5% rise undone ten nights later: both are placed": ({100: 1.05, 110: 1 / 1.05}, 4),
}

# A profile with one value at one node, and one key.
PROFILE = """\
__rec=node,id=12,attr=10,data=1,parent=5
__rec=node,id=13,attr=8,data=value,parent=12
__rec=node,id=14,attr=10,data=256,parent=3
__rec=node,id=15,attr=8,data=region,parent=14
__rec=node,id=16,attr=15,data=main
__rec=ctx,ref=16,attr=13,data={value}
__rec=node,id=17,attr=10,data=512,parent=1
__rec=node,id=18,attr=8,data=index,parent=17
__rec=node,id=19,attr=18,data={index}
__rec=globals,ref=19
"""


def read_rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines(), delimiter=delimiter))


def hits(labels: set[int], found: set[int]) -> int:
    """Each label takes the nearest detection that is left, if it is at most 5 away."""
    left = set(found)
    for label in sorted(labels):
        near = sorted((abs(place - label), place) for place in left if abs(place - label) <= 5)
        left -= {place for _, place in near[:1]}
    return len(found) - len(left)


def f1(annotations: list[set[int]], found: set[int]) -> float:
    """As van den Burg and Williams define it: everyone agrees on a change at the start."""
    annotations, found = [labels | {0} for labels in annotations], found | {0}
    precision = hits(set().union(*annotations), found) / len(found)
    recall = statistics.mean(hits(labels, found) / len(labels) for labels in annotations)
    return 2 * precision * recall / (precision + recall)


@dataclass(frozen=True)
class Trials:
    coppice: Path
    scratch: Path

    def call(self, *words: object) -> subprocess.CompletedProcess[str]:
        force = ["--force"] if "-o" in words else []
        command = [str(word) for word in (self.coppice, *words, *force)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 4):
            raise BenchError(f"{' '.join(command)}\n{done.stderr}")
        return done

    def generate(self, name: str, profiles: int, nodes: int, *options: object) -> Path:
        """Nightly runs, in which each region's own time has its own 2% noise."""
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        program = ["--program", "solver", "--ranks", 2, "--interval", DAY, "--nodes", nodes]
        self.call("generate", folder, "--profiles", profiles, *program, *options)
        return folder

    def shifts(self, archive: Path, order: str, metric: str) -> list[dict[str, str]]:
        job, result = self.scratch / "shifts.toml", self.scratch / "shifts.h5"
        job.write_text(f'[[step]]\nop = "changepoints"\norder = "{order}"\nmetrics = "{metric}"\n')
        self.call("run", job, archive, "-o", result)
        table = self.call("table", result, "--name", "changepoints", "--format", "csv").stdout
        return list(csv.DictReader(io.StringIO(table)))

    def share_found(self, history: str, series: int, drift: float) -> float:
        planted, leeway = HISTORIES[history]
        slow = [f"--slow=flow_solver={factor}@{night}" for night, factor in planted.items()]
        noise = ["--spikes", 0.01, "--drift", drift]
        archive = self.generate("history", NIGHTS, series, *noise, *slow)
        found: dict[str, list[int]] = {}
        for row in self.shifts(archive, "launchdate", OWN_TIME):
            found.setdefault(row["path"], []).append((int(row["at"]) - FIRST_LAUNCH) // DAY)
        right = (
            all(any(abs(night - want) <= leeway for night in nights) for want in planted)
            for nights in found.values()
        )
        return sum(right) / series

    def gate_trips(self, archive: Path, nights: int, metrics: Sequence[str] = ()) -> bool:
        """Whether the nightly job ends with 4 on the morning after so many nights."""
        listing = self.scratch / "nights.txt"
        listing.write_text("\n".join(map(str, sorted(archive.rglob("*.cali"))[:nights])))
        words = [
            f"@{listing}",
            "-o",
            self.scratch / "gate.h5",
            "--set=metrics=" + ",".join(metrics),
        ]
        return self.call("run", ROOT / "jobs/nightly.toml", *words).returncode == 4

    def false_mornings(self, archives: int, metrics: Sequence[str] = ()) -> float:
        trips = []
        for seed in range(archives):
            noise = ["--spikes", 0.01, "--drift", 0.3, "--seed", seed]
            archive = self.generate("history", NIGHTS, GATE_NODES, *noise)
            trips += [self.gate_trips(archive, nights, metrics) for nights in range(10, NIGHTS, 10)]
        return statistics.mean(trips)

    def caught_by(self, factor: float, mornings: Sequence[int], archives: int) -> list[float]:
        """The share of slowdowns of one region that trip the gate on each of these mornings."""
        trips = []
        for seed in range(archives):
            noise = ["--spikes", 0.01, "--drift", 0.3, "--seed", seed]
            slow = f"--slow=precondition={factor}@100"
            archive = self.generate("history", 100 + max(mornings), GATE_NODES, *noise, slow)
            trips.append([self.gate_trips(archive, 100 + morning) for morning in mornings])
        return [statistics.mean(column) for column in zip(*trips, strict=True)]

    def compare_trips(
        self,
        runs: tuple[int, int],
        trials: int,
        metrics: Sequence[str] = (),
        spikes: float = 0,
        factor: float = 1,
    ) -> float:
        """Each trial draws its runs from two pools, which is far quicker than making new ones."""
        pools = []
        for seed, (side, slow) in enumerate([("base", 1), ("new", factor)]):
            noise = ["--seed", seed, "--spikes", spikes, f"--slow=precondition={slow}"]
            pools.append(self.scratch / f"{side}.h5")
            archive = self.generate(side, POOL, GATE_NODES, *noise)
            self.call("aggregate", archive, "-o", pools[-1], "--stats=count")
        random, trips = Random(0), []
        for _ in range(trials):
            words = [f"--metric={metric}" for metric in metrics]
            for side, count in zip(("base", "new"), runs, strict=True):
                dates = [FIRST_LAUNCH + DAY * night for night in random.sample(range(POOL), count)]
                words.append(f"--{side}=launchdate in {dates}")
            trips.append(self.call("compare", *pools, *words).returncode == 4)
        return statistics.mean(trips)

    def f1_scores(self, corpus: Path) -> dict[str, float]:
        annotations: dict[str, list[set[int]]] = {}
        for row in read_rows(corpus / "labels.tsv", "\t"):
            labels = set(map(int, (row["change_points"] or "").split()))
            annotations.setdefault(row["series"], []).append(labels)
        scores = {}
        for name, marks in annotations.items():
            archive = self.scratch / "series.cali"
            points = read_rows(corpus / f"{name}.csv")
            archive.write_text("".join(PROFILE.format(**point) for point in points))
            found = {int(row["at"]) for row in self.shifts(archive, "index", "value")}
            scores[name] = f1(marks, found)
        return scores


def print_row(title: str, *shares: float) -> None:
    print(f"| {title} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def print_header(*titles: object) -> None:
    print(f"\n| {' | '.join(map(str, titles))} |\n|---{'|--:' * (len(titles) - 1)}|")


def histories(trials: Trials, options: argparse.Namespace) -> None:
    drifts = [0, 0.2, 0.3, 0.5]
    print_header("Correlation between nights", *drifts)
    series = round(4000 * options.scale)
    for history in HISTORIES:
        print_row(history, *(trials.share_found(history, series, drift) for drift in drifts))


def gate(trials: Trials, options: argparse.Namespace) -> None:
    archives = max(1, round(20 * options.scale))
    print_header("Unchanged", "Mornings with a false alarm")
    print_row("One metric", trials.false_mornings(archives))
    print_row("Eight metrics", trials.false_mornings(archives, ALL_TIMES))
    mornings = [3, 4, 5, 7, 10]
    print_header("The gate trips on morning", *mornings)
    for factor in (1.05, 1.1, 1.2):
        shares = trials.caught_by(factor, mornings, 2 * archives)
        print_row(f"One region is {factor - 1:.0%} slower", *shares)


def compare(trials: Trials, options: argparse.Namespace) -> None:
    sizes = [(3, 3), (5, 5), (10, 10), (30, 3), (30, 1)]
    count = max(1, round(200 * options.scale))
    print_header("Runs, base / new", *(f"{base} / {new}" for base, new in sizes))
    print_row("Unchanged", *(trials.compare_trips(runs, count) for runs in sizes))
    shares = (trials.compare_trips(runs, count, ALL_TIMES) for runs in sizes)
    print_row("Unchanged, eight metrics", *shares)
    shares = (trials.compare_trips(runs, count, spikes=0.01) for runs in sizes)
    print_row("Unchanged, with 1% spikes", *shares)
    for factor in (1.1, 1.25):
        shares = (trials.compare_trips(runs, max(1, count // 2), factor=factor) for runs in sizes)
        print_row(f"One region is {factor - 1:.0%} slower", *shares)


def labelled(trials: Trials, options: argparse.Namespace) -> None:
    corpus = options.corpus / "changepoints"
    if not corpus.exists():
        print(f"\nSkipped the labelled series: there is no {corpus}")
        return
    scores = trials.f1_scores(corpus)
    print(f"\nF1 on TigerBeetle's series: {scores.pop('tigerbeetle'):.3f}")
    print(f"Mean F1 on {len(scores)} Turing series: {statistics.mean(scores.values()):.3f}")


def main() -> None:
    cases = {case.__name__: case for case in (histories, gate, compare, labelled)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--case", action="append", choices=cases, help="may be repeated (default: all)")
    add("--scale", type=float, default=1, help="multiplies the numbers of trials (default: 1)")
    add("--programs", type=Path, default=ROOT / "build/bin", help="has coppice")
    add("--corpus", type=Path, default=ROOT.parent / "shared/corpus", help="has labelled series")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="coppice-detection-") as scratch:
        for name in options.case or cases:
            cases[name](Trials(options.programs / "coppice", Path(scratch)), options)


if __name__ == "__main__":
    main()
