"""Large files of HPCToolkit, Score-P, TAU, pprof, Nsight Compute and call graphs.

Hatchet takes part if HATCHET_PYTHON names a Python that can import it.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cases import Bench, Unavailable
from profiler_files import WRITERS, Run
from timing import Command, Comparison

HATCHET_READERS = {
    "hpctoolkit": "from_hpctoolkit",
    "hpctoolkit-xml": "from_hpctoolkit",
    "cubex": "from_scorep",
    "tau": "from_tau",
    "pstats": "from_cprofile",
    "gprof2dot": "from_gprof_dot",
}
WITH_RANKS = ("hpctoolkit", "hpctoolkit-xml", "cubex", "tau")


def written(bench: Bench, name: str, nodes: int, ranks: int) -> Path:
    path = bench.scratch / f"{name}-{nodes}-{ranks}"
    if not path.exists():
        WRITERS[name](Run.made_up(nodes, ranks), path)
    return path


def reading(bench: Bench, name: str, nodes: int, ranks: int = 1) -> Command:
    path = written(bench, name, nodes, ranks)
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    label = f"{nodes:,} nodes, {ranks:,} ranks, {size / 1e6:.0f} MB"
    return Command(label, [bench.programs / "coppice", "info", path, "--threads", "1"])


def growth(name: str, bench: Bench) -> Comparison:
    nodes, ranks = bench.scaled(50_000), bench.scaled(1000)
    commands = [reading(bench, name, count) for count in (nodes, 10 * nodes)]
    if name in WITH_RANKS:
        commands += [reading(bench, name, 100, count) for count in (ranks, 10 * ranks)]
    return Comparison(f"Reading {name}", commands)


def against_hatchet(name: str, bench: Bench) -> Comparison:
    python = os.environ.get("HATCHET_PYTHON")
    if not python:
        raise Unavailable("HATCHET_PYTHON is not set")
    shape = (1000, bench.scaled(100)) if name in WITH_RANKS else (bench.scaled(10_000), 1)
    script = f"import sys, hatchet; hatchet.GraphFrame.{HATCHET_READERS[name]}(sys.argv[1])"
    peer = Command(
        "Hatchet",
        [python, "-c", script, written(bench, name, *shape)],
        start_up=[python, "-c", "import hatchet"],
    )
    return Comparison(f"Reading {name}", [reading(bench, name, *shape), peer])


CASES: dict[str, Callable[[Bench], Comparison]] = {
    **{f"read-{name}": partial(growth, name) for name in WRITERS},
    **{f"hatchet-{name}": partial(against_hatchet, name) for name in HATCHET_READERS},
}
