"""Writes one made-up run as the text reports of Intel SDE, LIKWID, Intel Advisor and VTune."""

from collections.abc import Callable, Iterable
from pathlib import Path

from profiler_files import Run

SDE_KEYS = [
    *(f"*mem-{way}-{size}" for way in ("read", "write") for size in (4, 8, 32)),
    *("*stack-read", "*stack-write", "*mem-read", "*mem-write", "*mem", "*isa-ext-BASE"),
    *("*isa-set-I86", "*category-BINARY", "*category-COND_BR", "*category-DATAXFER"),
    *(f"*ilen-{length}" for length in range(1, 9)),
    *("*elements_fp_double_1", "*elements_fp_double_4", "VFMADD231PD_YMMqq_YMMqq_MEMqq"),
    *("ADD_GPRv_IMMb", "CMP_GPRv_GPRv_39", "JNZ_RELBRb", "LEA_GPRv_AGEN", "MOV_GPRv_MEMv"),
    *("MOV_MEMv_GPRv", "POP_GPRv_58", "PUSH_GPRv_50", "RET_NEAR", "VMOVUPD_YMMqq_MEMqq"),
]


def sde(run: Run, path: Path) -> None:
    """The nodes are functions, the ranks threads, and the microseconds instructions."""

    def section(title: str, total: int) -> str:
        counts = [*((key, total // 9) for key in SDE_KEYS), ("*total", total)]
        return f"# ${title}\n#\n" + "".join(f"{key:52}{count:20}\n" for key, count in counts)

    parts = ["# Mix output version 10\n"]
    for thread, own in enumerate(run.own):
        parts += [f"# STATS FOR TID {thread}\n", section("dynamic-counts", sum(own))]
        for name, count in zip(run.names, own, strict=True):
            title = f"dynamic-counts-for-function: {name}  IMG: /bin/solver at [0x1, 0x2)  1.0%"
            parts.append(section(title, count))
    whole = section("global-dynamic-counts", sum(sum(own) for own in run.own))
    path.write_text(
        f"{''.join(parts)}# EMIT_GLOBAL_DYNAMIC_STATS\n{whole}# END_GLOBAL_DYNAMIC_STATS\n"
    )


def likwid_table(*rows: list[str]) -> str:
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    rule = "+" + "+".join("-" * width for width in widths) + "+\n"
    header, *body = ("|" + "|".join(map(str.center, row, widths)) + "|\n" for row in rows)
    return f"{rule}{header}{rule}{''.join(body)}{rule}\n"


def likwid(run: Run, path: Path) -> None:
    """The nodes are regions of the group FLOPS_DP, as likwid-mpirun prints them."""
    ranks = [f"node{rank // 64}:{rank}:{rank % 64}" for rank in range(len(run.own))]
    widths = ("SCALAR", "128B_PACKED", "256B_PACKED", "512B_PACKED")
    events = ["INSTR_RETIRED_ANY", "CPU_CLK_UNHALTED_CORE", "CPU_CLK_UNHALTED_REF"]
    events += [f"FP_ARITH_INST_RETIRED_{width}_DOUBLE" for width in widths]
    metrics = ["Runtime (RDTSC) [s]", "Runtime unhalted [s]", "Clock [MHz]", "CPI", "DP [MFLOP/s]"]
    metrics += ["AVX DP [MFLOP/s]", "Packed [MUOPS/s]", "Scalar [MUOPS/s]", "Vectorization ratio"]
    with path.open("w") as file:
        for node, name in enumerate(run.names):
            counts = [str(own[node] * 2999) for own in run.own]
            reals = [f"{own[node] / 1e3:.4f}" for own in run.own]
            file.write(f"Region: {name}\nGroup: 1\n")
            rows = ([event, f"PMC{n}", *counts] for n, event in enumerate(events))
            file.write(likwid_table(["Event", "Counter", *ranks], *rows))
            file.write(likwid_table(["Metric", *ranks], *([one, *reals] for one in metrics)))


def quoted(cells: Iterable[str]) -> str:
    return '"' + '","'.join(cells) + '"\n'


def advisor(run: Run, path: Path) -> None:
    """The nodes are loops. Like VTune's report, it has the first rank alone."""

    def row(node: int, own: int) -> dict[str, str]:
        place, seconds, share = f"solver.c:{node}", f"{own / 1e4:.4f}s", f"{own / 7e3:.4f}"
        rates = ("Self GFLOPS", "Self AI", "Self GFLOP", "Self Memory (GB)", "Self GB/s")
        trips = (f"Trip Counts {kind}" for kind in ("Average", "Min", "Max", "Call Count"))
        return {
            "ID": str(node),
            "Function Call Sites and Loops": f"[loop in {run.names[node]} at {place}]",
            "Vector Issues": "1 Possible inefficient memory access patterns present",
            **dict.fromkeys(("Self Time", "Self Elapsed Time", "Total Time"), seconds),
            "Type": "Vectorized (Body)",
            **dict.fromkeys(rates, share),
            **dict.fromkeys(("Why No Vectorization?", "Efficiency", "Gain Estimate"), ""),
            "Vector ISA": "AVX2",
            "VL (Vector Length)": "4",
            **dict.fromkeys(trips, str(own % 97)),
            "Traits": "FMA; Gathers; Shifts",
            "Data Types": "Float64; Int32",
            **dict.fromkeys(("Transformations", "Unroll Factor", "Optimization Details"), ""),
            "Vectorization Details": "SIMD; Unaligned Access in Vector Loop",
            "Source Location": place,
            "Module": "solver",
        }

    rows = (quoted(row(node, own).values()) for node, own in enumerate(run.own[0]))
    path.write_text("sep=,\n\n" + quoted(row(0, 0)) + "".join(rows))


def vtune(run: Run, path: Path) -> None:
    """The report top-down, as CSV."""

    def row(node: int) -> str:
        name, own = run.names[node], run.own[0][node] / 1e6
        share = 100 * run.total[0][node] / run.total[0][0]
        full = f'"{name}(double*, int)",solver.c,{0x400000 + 64 * node:#x}'
        return f"{' ' * len(run.paths[node])}{name},{share:f},{own:f},{own:f},0.0,solver,{full}"

    header = (
        "Function Stack,CPU Time:Total,CPU Time:Self,CPU Time:Effective Time:Self,"
        "CPU Time:Spin Time:Self,Module,Function (Full),Source File,Start Address\n"
        "Total,100.000000,0.0,0.0,0.0,[Unknown],[Unknown],[Unknown],[Unknown]\n"
    )
    rows = run.nested(row, lambda _: "").splitlines()
    path.write_text(header + "".join(f"{line}\n" for line in rows if line))


WRITERS: dict[str, Callable[[Run, Path], None]] = {
    "sde": sde,
    "likwid": likwid,
    "advisor": advisor,
    "vtune": vtune,
}
