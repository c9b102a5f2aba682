"""Writes one made-up run as other profilers would, for the tests and the benchmark."""

import gzip
import io
import itertools
import marshal
import random
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """A call tree whose root is node 0, and each rank's exclusive microseconds on it."""

    parents: list[int]
    names: list[str]
    own: list[list[int]]

    @staticmethod
    def made_up(nodes: int, ranks: int, seed: int = 1) -> "Run":
        dice = random.Random(seed)
        parents = [-1, *(dice.randrange(node // 8, node // 4 + 1) for node in range(1, nodes))]
        names = ["main", *(f"solver_stage_{node}" for node in range(1, nodes))]
        return Run(parents, names, [dice.choices(range(1, 10**5), k=nodes) for _ in range(ranks)])

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[1:], 1):
            children[parent].append(node)
        return children

    @cached_property
    def total(self) -> list[list[int]]:
        totals = [list(values) for values in self.own]
        for values in totals:
            for node in range(len(values) - 1, 0, -1):
                values[self.parents[node]] += values[node]
        return totals

    @cached_property
    def paths(self) -> list[tuple[int, ...]]:
        paths: list[tuple[int, ...]] = [(0,)]
        for node, parent in enumerate(self.parents[1:], 1):
            paths.append((*paths[parent], node))
        return paths

    def nested(self, opening: Callable[[int], str], closing: Callable[[int], str]) -> str:
        parts, pending = [], [0]
        while pending:
            node = pending.pop()
            parts.append(opening(node) if node >= 0 else closing(~node))
            pending += [~node, *reversed(self.children[node])] if node >= 0 else []
        return "\n".join(parts)


class Layout:
    """An HPCToolkit .db file, whose parts point to earlier ones."""

    def __init__(self) -> None:
        self.bytes = bytearray(0x90)
        self.sizes: dict[int, int] = {}

    def add(self, data: bytes) -> int:
        self.bytes += bytes(-len(self.bytes) % 8)
        self.sizes[len(self.bytes)] = len(data)
        self.bytes += data
        return len(self.bytes) - len(data)

    def pack(self, form: str, *values: int) -> int:
        return self.add(struct.pack("<" + form, *values))

    def text(self, text: str) -> int:
        return self.add(text.encode() + b"\0")

    def write(self, path: Path, kind: bytes, sections: Sequence[int]) -> None:
        sizes = [struct.pack("<QQ", self.sizes[start], start) for start in sections]
        header = b"HPCTOOLKIT" + kind + b"\4\0" + b"".join(sizes)
        path.write_bytes(header + self.bytes[len(header) :] + b"_" + kind + b".db")


def hpctoolkit(run: Run, folder: Path) -> None:
    """The root is the entry point."""
    folder.mkdir()
    meta = Layout()
    general = meta.pack("QQ", meta.text("solver"), meta.text(""))
    kinds = meta.pack("QB", meta.pack("3Q", *map(meta.text, ["SUMMARY", "RANK", "THREAD"])), 3)
    scope = meta.pack("QB7x", meta.text("execution"), 2)
    metric = meta.pack("QQQHH4x", meta.text("time (usec)"), meta.pack("QH6x", scope, 3), 0, 1, 0)
    metrics = meta.pack("QIBBBxQHB", metric, 1, 32, 16, 24, scope, 1, 16)
    below: dict[int, tuple[int, int]] = {}
    strings = meta.text("\0".join(run.names))
    names = list(itertools.accumulate((len(name) + 1 for name in run.names), initial=strings))
    functions = [meta.pack("Q32x", name) for name in names[:-1]]
    for node in reversed(range(len(run.names))):
        block = b"".join(
            struct.pack("<QQI4B8xQ", *below[child], child + 1, 1, 1, 0, 1, functions[child])
            for child in run.children[node]
        )
        below[node] = (len(block), meta.add(block) if block else 0)
    entry = meta.pack("QQIH2xQ", *below[0], 1, 1, names[0])
    tree, empty = meta.pack("QHB", entry, 1, 32), meta.pack("QIH", 0, 0, 16)
    table = meta.pack("QIH", functions[0], len(functions), 40)
    sections = [general, kinds, metrics, tree, strings, empty, empty, table]
    meta.write(folder / "meta.db", b"meta", sections)

    profiles, infos = Layout(), [struct.pack("<40xI4x", 1)]
    count = len(run.names) + 1
    index = b"".join(struct.pack("<IQ", context, context) for context in range(count))
    tuples = (struct.pack("<H6xB3xIQB15x", 2, 1, rank, rank, 2) for rank in range(len(run.own)))
    ids = profiles.add(b"".join(tuples))
    for rank, totals in enumerate(run.total):
        values = profiles.add(b"".join(struct.pack("<Hd", 3, one) for one in [totals[0], *totals]))
        start = profiles.add(index)
        infos.append(struct.pack("<QQI4xQQ8x", count, values, count, start, ids + 40 * rank))
    header = profiles.pack("QIB", profiles.add(b"".join(infos)), len(infos), 48)
    profiles.write(folder / "profile.db", b"prof", [header, ids])


def hpctoolkit_xml(run: Run, folder: Path, metric_files: bool = True) -> None:
    """Node n has the id 3n + 2, between those of its call site and its statement."""
    folder.mkdir()

    def opening(node: int) -> str:
        total = sum(values[node] for values in run.total)
        call = f'<C i="{3 * node + 1}" l="1">' if node else ""
        frame = f'<PF i="{3 * node + 2}" l="1" lm="1" f="1" n="{node}">'
        return f'{call}{frame}<M n="7" v="{total}"/>'

    procedures = (f'<Procedure i="{node}" n="{name}"/>\n' for node, name in enumerate(run.names))
    (folder / "experiment.xml").write_text(f"""<?xml version="1.0"?>
<HPCToolkitExperiment version="2.0"><Header n="solver"/><SecCallPathProfile><SecHeader>
<MetricTable><Metric i="7" n="time (usec):Sum (I)" v="derived-incr" t="inclusive"/></MetricTable>
<MetricDBTable><MetricDB i="0" n="time (usec) (I)" t="inclusive" db-id="0"/>
<MetricDB i="1" n="time (usec) (E)" t="exclusive" db-id="1"/></MetricDBTable>
<LoadModuleTable><LoadModule i="1" n="solver"/></LoadModuleTable>
<FileTable><File i="1" n="solver.c"/></FileTable>
<ProcedureTable>{"".join(procedures)}</ProcedureTable></SecHeader><SecCallPathProfileData>
{run.nested(opening, lambda node: "</PF></C>" if node else "</PF>")}
</SecCallPathProfileData></SecCallPathProfile></HPCToolkitExperiment>
""")
    header = b"HPCPROF-metricdb__00.10b" + struct.pack(">II", 3 * len(run.names), 2)
    for rank in range(len(run.own) if metric_files else 0):
        pairs = zip(run.total[rank], run.own[rank], strict=True)
        rows = b"".join(struct.pack(">16xdd16x", *pair) for pair in pairs)
        (folder / f"1.my-solver-{rank:06}-000-7f0101-42-0.metric-db").write_bytes(header + rows)


def cubex(run: Run, path: Path, order: str = "<", packed: bool = False) -> None:
    preorder = [int(node) for node in run.nested(str, lambda _: "").split()]
    ids = {node: id for id, node in enumerate(preorder)}
    by_children = [0, *(child for node in preorder for child in run.children[node])]
    regions = (
        f'<region id="{node}" mod="" begin="1" end="2"><name>{name}</name></region>\n'
        for node, name in enumerate(run.names)
    )
    ranks = (
        f'<locationgroup Id="{rank}"><name>Rank</name><rank>{rank}</rank><type>process</type>'
        f'<location Id="{rank}"><name>Thread</name><rank>0</rank><type>thread</type></location>'
        "</locationgroup>\n"
        for rank in range(len(run.own))
    )
    calls = run.nested(
        lambda node: f'<cnode id="{ids[node]}" calleeId="{node}">', lambda _: "</cnode>"
    )
    anchor = f"""<?xml version="1.0"?>
<cube version="4.4"><attr key="Creator" value="a &amp; b"/><metrics>
<metric id="0" type="INCLUSIVE"><uniq_name>time</uniq_name><dtype>DOUBLE</dtype>
<uom>usec</uom></metric>
<metric id="1" type="EXCLUSIVE"><uniq_name>visits</uniq_name><dtype>UINT64</dtype>
<uom>occ</uom></metric>
</metrics><program>{"".join(regions)}{calls}</program><system><systemtreenode Id="0">
<name>machine</name><class>machine</class>{"".join(ranks)}</systemtreenode></system></cube>"""
    count = len(preorder)
    index = b"CUBEX.INDEX" + struct.pack(f"{order}IHBI{count}I", 1, 0, 1, count, *range(count))
    members: dict[str, bytes] = {}
    for id, (form, nodes, table) in enumerate(
        [("d", by_children, run.total), ("Q", preorder, run.own)]
    ):
        rows = [
            struct.pack(f"{order}{len(table)}{form}", *(one[node] for one in table))
            for node in nodes
        ]
        header = b"CUBEX.DATA"
        if packed:
            rows = [zlib.compress(row) for row in rows]
            sizes = (struct.pack(f"{order}16xQ", len(row)) for row in rows)
            header = b"ZCUBEX.DATA" + struct.pack(f"{order}Q", count) + b"".join(sizes)
        members |= {f"{id}.data": header + b"".join(rows), f"{id}.index": index}
    members["anchor.xml"] = gzip.compress(anchor.encode(), mtime=0) if packed else anchor.encode()
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def tau(run: Run, folder: Path, metric: str = "TIME", depth: int = 100) -> None:
    """With a `depth` of 1 the profile is flat."""
    folder.mkdir(parents=True)
    paths = [" => ".join(run.names[node] for node in path[-depth:]) for path in run.paths]
    about = (
        "<metadata><attribute><name>Executable</name><value>solver</value></attribute></metadata>"
    )
    for rank, (own, total) in enumerate(zip(run.own, run.total, strict=True)):
        rows = []
        for node, name in enumerate(run.names):
            values = f"1 {len(run.children[node])} {own[node]} {total[node]} 0"
            rows.append(f'"{name}" {values} GROUP="TAU_USER" \n')
            if paths[node] != name:
                rows.append(f'"{paths[node]}" {values} GROUP="TAU_CALLPATH|TAU_USER" \n')
        (folder / f"profile.{rank}.0.0").write_text(
            f"{len(rows)} templated_functions_MULTI_{metric}\n"
            f"# Name Calls Subrs Excl Incl ProfileCalls # {about}\n{''.join(rows)}0 aggregates\n"
        )


def varint(number: int) -> bytes:
    septets = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([septet | 0x80 for septet in septets[:-1]] + septets[-1:])


def message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        varint(field << 3) + varint(value)
        if isinstance(value, int)
        else varint(field << 3 | 2) + varint(len(value)) + value
        for field, value in fields
    )


def pprof(run: Run, path: Path) -> None:
    """Like the writers below, it has the first rank alone."""
    ids = [varint(node + 1) for node in range(len(run.names))]
    parts = [(1, message((1, 1), (2, 2)))]
    for node, stack in enumerate(run.paths):
        leaf_first = b"".join(ids[frame] for frame in reversed(stack))
        parts.append((2, message((1, leaf_first), (2, run.own[0][node]))))
        parts.append((4, message((1, node + 1), (4, message((1, node + 1))))))
        parts.append((5, message((1, node + 1), (2, node + 3))))
    parts += [(6, text.encode()) for text in ["", "time", "microseconds", *run.names]]
    path.write_bytes(message(*parts))


def callgrind(run: Run, path: Path) -> None:
    lines = ["# callgrind format", "creator: callgrind-3", "events: time", "fn=(0) main"]
    for node, own in enumerate(run.own[0]):
        lines += [f"fn=({node})", f"10 {own // 2}", f"+1 {own - own // 2}"]
        for child in run.children[node]:
            lines += [f"cfn=({child}) {run.names[child]}", "calls=1 10", f"* {run.total[0][child]}"]
    path.write_text("\n".join([*lines, f"totals: {run.total[0][0]}\n"]))


def pstats(run: Run, path: Path, version: int = 4) -> None:
    keys = [("solver.py", 1, name) for name in run.names]
    entries = {}
    for node, parent in enumerate(run.parents):
        values = (1, 1, run.own[0][node] / 1e6, run.total[0][node] / 1e6)
        entries[keys[node]] = (*values, {keys[parent]: values} if node else {})
    path.write_bytes(marshal.dumps(entries, version))


def gprof2dot(run: Run, path: Path) -> None:
    """The microseconds stand as percentages."""
    lines = ["digraph {", "\tnode [fontname=Arial, shape=box];"]
    style = 'color="#0d1074", fontcolor="#ffffff", fontsize="10.00"'
    for node, name in enumerate(run.names):
        total = f"{run.total[0][node]}.00%"
        label = rf"solver\n{name}\n{total}\n({run.own[0][node]}.00%)\n1×"
        lines.append(f'\t"{name}" [{style}, label="{label}"];')
        if node:
            call = f'"{run.names[run.parents[node]]}" -> "{name}"'
            lines.append(rf'{call} [{style}, label="{total}\n1×"];')
    path.write_text("\n".join([*lines, "}\n"]), encoding="utf-8")


def ncu_text(launches: Iterable[tuple[str, Iterable[tuple[str, str, str, str]]]]) -> str:
    """Each launch is a kernel, and the section, name, unit and value of its metrics."""
    header = "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Section Name"
    rows = [[*header.split(","), "Metric Name", "Metric Unit", "Metric Value"]]
    for id, (kernel, metrics) in enumerate(launches):
        rows += [[str(id), "42", "solver", "node1", kernel, "1", "7", *one] for one in metrics]
    return "==PROF== Connected\n" + "".join('"' + '","'.join(row) + '"\n' for row in rows)


def ncu(run: Run, path: Path) -> None:
    """A launch for each node, with twenty metrics."""
    others = [("Occupancy", f"Share of Unit {unit}", "%", "12.50") for unit in range(19)]
    launches = (
        (f"{name}(double *, int)", [("Speed Of Light", "Duration", "usecond", f"{own:,}"), *others])
        for name, own in zip(run.names, run.own[0], strict=True)
    )
    path.write_text(ncu_text(launches))


WRITERS: dict[str, Callable[[Run, Path], None]] = {
    "hpctoolkit": hpctoolkit,
    "hpctoolkit-xml": hpctoolkit_xml,
    "cubex": cubex,
    "tau": tau,
    "pprof": pprof,
    "callgrind": callgrind,
    "pstats": pstats,
    "gprof2dot": gprof2dot,
    "ncu": ncu,
}
