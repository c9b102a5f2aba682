"""One large profile in each JSON and plain text format, against the same profile as .cali.

A format's bytes a second, as a multiple of the .cali reader's, is its relative size over its
relative time. Hatchet takes part if HATCHET_PYTHON names an interpreter that has it.
"""

import json
import os
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cases import Bench, Unavailable
from timing import Command, Comparison

FAN_OUT = 6


@dataclass(frozen=True)
class Profile:
    """A full tree, numbered level by level, with a time for each rank and node."""

    nodes: int
    times: list[list[float]]

    @staticmethod
    def random(nodes: int, ranks: int) -> "Profile":
        dice = random.Random(0)
        return Profile(
            nodes, [[round(dice.random(), 6) for _ in range(nodes)] for _ in range(ranks)]
        )

    def children(self, node: int) -> range:
        return range(node * FAN_OUT + 1, min(self.nodes, (node + 1) * FAN_OUT + 1))

    def stacks(self) -> dict[int, list[int]]:
        """In preorder."""
        stacks, waiting = {}, [[0]]
        while waiting:
            stack = waiting.pop()
            stacks[stack[-1]] = stack
            waiting += [[*stack, child] for child in self.children(stack[-1])]
        return stacks

    def rows(self) -> Iterator[tuple[int, int, float]]:
        for rank, times in enumerate(self.times):
            for node, time in enumerate(times):
                yield rank, node, time

    def nested(self, entry: Callable[[int], dict[str, Any]], node: int = 0) -> dict[str, Any]:
        return entry(node) | {"children": [self.nested(entry, n) for n in self.children(node)]}


def name(node: int) -> str:
    return f"solver::function_{node % 4999}"


def parent(node: int) -> int:
    return (node - 1) // FAN_OUT


def cali(profile: Profile) -> str:
    lines = [
        "__rec=node,id=12,attr=10,data=256,parent=3",
        "__rec=node,id=13,attr=8,data=region,parent=12",
        "__rec=node,id=14,attr=10,data=1,parent=5",
        "__rec=node,id=15,attr=8,data=time,parent=14",
        "__rec=node,id=16,attr=10,data=1,parent=1",
        "__rec=node,id=17,attr=8,data=mpi.rank,parent=16",
    ]
    for rank, node, time in profile.rows():
        if rank == 0:
            link = f",parent={20 + parent(node)}" if node else ""
            lines.append(f"__rec=node,id={20 + node},attr=13,data={name(node)}{link}")
        lines.append(f"__rec=ctx,ref={20 + node},attr=17=15,data={rank}={time:f}")
    return "\n".join([*lines, "__rec=globals\n"])


def json_split(profile: Profile) -> str:
    data = ",\n".join(f"    [ {rank}, {time:f}, {node} ]" for rank, node, time in profile.rows())
    rest = {
        "columns": ["mpi.rank", "time", "path"],
        "column_metadata": [{"is_value": True}, {"is_value": True}, {"is_value": False}],
        "nodes": [
            {"label": name(node), "column": "path"} | ({"parent": parent(node)} if node else {})
            for node in range(profile.nodes)
        ],
    }
    return f'{{\n  "data": [\n{data}\n  ],\n{json.dumps(rest)[1:]}'


def graph_frame(profile: Profile, index: str = "rank") -> str:
    graph = {
        node: {"data": {"name": name(node), "type": "function"}}
        | {"children": list(profile.children(node))}
        | ({"parents": [parent(node)] if node else []} if index == "profile" else {})
        for node in range(profile.nodes)
    }
    rows = [{"node": n, index: rank, "name": name(n), "time": t} for rank, n, t in profile.rows()]
    return json.dumps(
        {"graph": [graph], "dataframe_indices": ["node", index], "dataframe": rows}
        | {"inclusive_metrics": [], "exclusive_metrics": ["time"]}
    )


def literal(profile: Profile) -> str:
    def entry(node: int) -> dict[str, Any]:
        frame = {"name": name(node), "type": "function"}
        return {"frame": frame, "metrics": {"time": profile.times[0][node]}}

    return json.dumps([profile.nested(entry)])


def speedscope(profile: Profile) -> str:
    stacks = profile.stacks()
    samples = [[node % 4999 for node in stack] for stack in stacks.values()]
    threads = [
        {"type": "sampled", "samples": samples, "weights": [times[node] for node in stacks]}
        for times in profile.times
    ]
    return json.dumps(
        {"$schema": "https://www.speedscope.app/file-format-schema.json", "profiles": threads}
        | {"shared": {"frames": [{"name": name(frame)} for frame in range(4999)]}}
    )


def timemory(profile: Profile) -> str:
    def tree(times: list[float]) -> dict[str, Any]:
        def entry(node: int) -> dict[str, Any]:
            side = {"entry": {"laps": 1, "repr_data": times[node]}, "stats": {}}
            data = {"hash": node + 1, "prefix": name(node), "tid": [0], "pid": [1]}
            return {"node": data | {"inclusive": side, "exclusive": side}}

        return profile.nested(entry)

    ranks = [[tree(times)] for times in profile.times]
    wall = {"properties": {}, "type": "wall", "unit_repr": "sec", "mpi": ranks}
    return json.dumps({"timemory": {"wall": wall}})


def pyinstrument(profile: Profile) -> str:
    def entry(node: int) -> dict[str, Any]:
        place = {"function": name(node), "file_path_short": "solver.py", "line_no": 1}
        return place | {"time": profile.times[0][node], "is_application_code": True}

    return json.dumps({"root_frame": profile.nested(entry)})


def folded(profile: Profile) -> str:
    return "".join(
        f"{';'.join(map(name, stack))} {round(profile.times[0][node] * 1000)}\n"
        for node, stack in profile.stacks().items()
    )


def plain_csv(profile: Profile) -> str:
    paths = {node: " > ".join(map(name, stack)) for node, stack in profile.stacks().items()}
    return "path,rank,time\n" + "".join(f"{paths[n]},{r},{t}\n" for r, n, t in profile.rows())


WRITERS: dict[str, Callable[[Profile], str]] = {
    "cali": cali,
    "json-split": json_split,
    "hatchet-json": graph_frame,
    "thicket-json": lambda profile: graph_frame(profile, "profile"),
    "hatchet-literal": literal,
    "speedscope": speedscope,
    "timemory": timemory,
    "pyinstrument": pyinstrument,
    "folded": folded,
    "csv": plain_csv,
}
WITHOUT_RANKS = ("hatchet-literal", "pyinstrument", "folded")
HATCHET = {
    "json-split": "from_caliper(path)",
    "hatchet-json": "from_json(open(path).read())",
    "thicket-json": "from_json(open(path).read())",
    "hatchet-literal": "from_literal(json.load(open(path)))",
    "timemory": "from_timemory(path)",
    "pyinstrument": "from_pyinstrument(path)",
}


def written(bench: Bench, format: str, profile: Profile) -> Path:
    path = bench.scratch / f"{format}-{profile.nodes}-{len(profile.times)}.json"
    if not path.exists():
        path.write_text(WRITERS[format](profile))
    return path


def reading(bench: Bench, format: str, profile: Profile) -> Command:
    """Reads a file into an ensemble, and writes no more than its rejections."""
    path = written(bench, format, profile)
    shape = f"{profile.nodes:,} nodes, {len(profile.times):,} ranks"
    words: list[str | Path] = [bench.programs / "coppice", "table", path, "--name", "rejected"]
    return Command(
        f"{format}, {shape}, {path.stat().st_size / 1e6:.1f} MB", [*words, "--threads", "1"]
    )


def against_cali(bench: Bench, title: str, small: Profile, large: Profile) -> Comparison:
    """The tenth after each large file shows whether time and memory are linear."""
    formats = [f for f in WRITERS if len(large.times) == 1 or f not in WITHOUT_RANKS]
    return Comparison(title, [reading(bench, f, size) for f in formats for size in (large, small)])


def many_nodes(bench: Bench) -> Comparison:
    small, large = (Profile.random(bench.scaled(nodes), 1) for nodes in (50_000, 500_000))
    return against_cali(bench, "Text formats, many nodes", small, large)


def many_ranks(bench: Bench) -> Comparison:
    small, large = (Profile.random(50, bench.scaled(ranks)) for ranks in (1000, 10_000))
    return against_cali(bench, "Text formats, many ranks", small, large)


def against_hatchet(format: str) -> Callable[[Bench], Comparison]:
    def case(bench: Bench) -> Comparison:
        if not (python := os.environ.get("HATCHET_PYTHON")):
            raise Unavailable("HATCHET_PYTHON is not set")
        nodes, ranks = (
            (bench.scaled(100_000), 1) if format in WITHOUT_RANKS else (bench.scaled(5000), 20)
        )
        if format == "timemory":  # Hatchet would take minutes.
            nodes = bench.scaled(500)
        profile, tiny = Profile.random(nodes, ranks), Profile.random(2, ranks)
        script = (
            f"import hatchet, json, sys; path = sys.argv[1]; hatchet.GraphFrame.{HATCHET[format]}"
        )
        words, start_up = (
            [python, "-c", script, str(written(bench, format, p))] for p in (profile, tiny)
        )
        ours = replace(reading(bench, format, profile), start_up=reading(bench, format, tiny).words)
        return Comparison(f"Reading {format}", [ours, Command("Hatchet", words, start_up=start_up)])

    return case


CASES: dict[str, Callable[[Bench], Comparison]] = {
    "text-nodes": many_nodes,
    "text-ranks": many_ranks,
} | {f"hatchet-on-{format}": against_hatchet(format) for format in HATCHET}
