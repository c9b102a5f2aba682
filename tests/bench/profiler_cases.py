"""Large files of HPCToolkit, Score-P, TAU, pprof, call graphs and the vendors' tools.

Hatchet takes part if HATCHET_PYTHON names a Python that can import it. Only that of
github.com/hatchet/hatchet, not LLNL's, reads Score-P and HPCToolkit's current database.
"""

import json
import os
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import profiler_files
import report_files
from cases import Bench, Unavailable
from profiler_files import Layout, Run
from timing import Command, Comparison

WRITERS = profiler_files.WRITERS | report_files.WRITERS
HATCHET_READERS = {
    "hpctoolkit": "from_hpctoolkit",
    "hpctoolkit-xml": "from_hpctoolkit",
    "cubex": "from_scorep",
    "tau": "from_tau",
    "pstats": "from_cprofile",
    "gprof2dot": "from_gprof_dot",
}
WITH_RANKS = ("cali", "hpctoolkit", "hpctoolkit-xml", "cubex", "tau", "likwid")
# These formats take kilobytes for each node.
FEWER_NODES = {"sde": 5000, "likwid": 5000}
HATCHET_NODES = {"cubex": 1000, "gprof2dot": 1000, "pstats": 100_000}


def written(bench: Bench, name: str, nodes: int, ranks: int) -> Path:
    path = bench.scratch / f"{name}-{nodes}-{ranks}"
    if not path.exists():
        WRITERS[name](Run.made_up(nodes, ranks), path)
    return path


def reading(bench: Bench, name: str, nodes: int, ranks: int = 1) -> Command:
    if name == "cali":
        shape = ["--shape", "ranks", "--ranks", str(ranks)] if ranks > 1 else []
        path = bench.generated(1, "--nodes", str(max(nodes, 12)), "--missing", "0", *shape)
    else:
        path = written(bench, name, nodes, ranks)
    size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
    label = f"{nodes:,} nodes on {ranks:,} rank{'s' * (ranks > 1)}, {size / 1e6:.1f} MB"
    return Command(label, [bench.programs / "coppice", "info", path, "--threads", "1"])


def growth(name: str, bench: Bench) -> Comparison:
    nodes, ranks = bench.scaled(FEWER_NODES.get(name, 50_000)), bench.scaled(1000)
    commands = [reading(bench, name, count) for count in (nodes, 10 * nodes)]
    if name in WITH_RANKS:
        commands += [reading(bench, name, 100, count) for count in (ranks, 10 * ranks)]
    return Comparison(f"Reading {name}", commands)


def complete_database(run: Run, folder: Path) -> None:
    """Adds what Hatchet reads and coppice does not: the values by context, and their taxonomy."""
    contexts, infos = Layout(), []
    for node in [0, *range(len(run.names))]:
        values = (struct.pack("<Id", rank, one[node]) for rank, one in enumerate(run.total, 1))
        start = contexts.add(b"".join(values))
        infos.append(struct.pack("<QQH6xQ", len(run.own), start, 1, contexts.pack("HQ", 3, 0)))
    header = contexts.pack("QIB", contexts.add(b"".join(infos)), len(infos), 32)
    contexts.write(folder / "cct.db", b"ctxt", [header])
    scopes = {"inclusive": "none", "exclusive": "execution"}  # Hatchet needs an exclusive one.
    formula = {kind: {"standard": {"scope": scope}} for kind, scope in scopes.items()}
    variant = {"render": ["percent"], "formula": formula}
    taxonomy = {"roots": [{"name": "time (usec)", "variants": {"Sum": variant}}]}
    (folder / "metrics").mkdir(exist_ok=True)
    (folder / "metrics/default.yaml").write_text(json.dumps(taxonomy))


def against_hatchet(name: str, bench: Bench) -> Comparison:
    python = os.environ.get("HATCHET_PYTHON")
    if not python:
        raise Unavailable("HATCHET_PYTHON is not set")
    shape = (bench.scaled(HATCHET_NODES.get(name, 10_000)), 20 if name in WITH_RANKS else 1)
    if name == "hpctoolkit":
        complete_database(Run.made_up(*shape), written(bench, name, *shape))
    script = f"import sys, hatchet; hatchet.GraphFrame.{HATCHET_READERS[name]}(sys.argv[1])"
    peer = Command(
        "Hatchet",
        [python, "-c", script, written(bench, name, *shape)],
        start_up=[python, "-c", "import hatchet"],
    )
    ours = replace(reading(bench, name, *shape), start_up=[bench.programs / "coppice", "--version"])
    return Comparison(f"Reading {name}", [ours, peer])


CASES: dict[str, Callable[[Bench], Comparison]] = {
    **{f"read-{name}": partial(growth, name) for name in ("cali", *WRITERS)},
    **{f"hatchet-{name}": partial(against_hatchet, name) for name in HATCHET_READERS},
}
