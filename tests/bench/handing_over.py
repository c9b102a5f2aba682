"""`coppice export` and the op `attach_ncu`, against reading their input."""

from collections.abc import Callable
from pathlib import Path

from cases import Bench
from profiler_files import ncu_text
from timing import Command, Comparison

EXPORTS: dict[str, list[str]] = {
    "thicket-json": [],
    "extrap": ["--parameter", "jobsize", "--metric", "Total time"],
    "folded": [],
    "speedscope": [],
    "dot": [],
}


def exports(bench: Bench, archives: dict[str, Path]) -> list[Command]:
    output, coppice = bench.scratch / "exported", bench.programs / "coppice"
    jobs = {"reading alone": ["table", "--name", "rejected"]} | {
        name: ["export", "--format", name, *flags, "-o", str(output)]
        for name, flags in EXPORTS.items()
    }
    return [
        Command(f"{name}, {size}", [coppice, *words, archive, "--threads", "1"], output=output)
        for name, words in jobs.items()
        for size, archive in archives.items()
    ]


def export_profiles(bench: Bench) -> Comparison:
    counts = (bench.scaled(50_000), bench.scaled(5000))
    archives = {f"{count:,} profiles": bench.generated(count) for count in counts}
    return Comparison("Export, many profiles", exports(bench, archives))


def export_nodes(bench: Bench) -> Comparison:
    counts = (max(12, bench.scaled(500_000)), max(12, bench.scaled(50_000)))
    archives = {
        f"{count:,} nodes": bench.generated(2, "--nodes", str(count), "--missing", "0")
        for count in counts
    }
    return Comparison("Export, many nodes", exports(bench, archives))


def gpu_runs(folder: Path, profiles: int, kernels: int) -> Path:
    """Each profile lacks another kernel, and one report has them all, with twenty metrics."""
    folder.mkdir()
    lines = [
        "__rec=node,id=12,attr=10,data=0,parent=3",
        "__rec=node,id=13,attr=8,data=cupti.kernel.name,parent=12",
        "__rec=node,id=14,attr=10,data=1,parent=5",
        "__rec=node,id=15,attr=8,data=time,parent=14",
        "__rec=node,id=16,attr=10,data=256,parent=3",
        "__rec=node,id=17,attr=8,data=region,parent=16",
        "__rec=node,id=18,attr=17,data=main",
    ]
    for kernel in range(kernels):
        name = rf"void solver::sweep_{kernel}<128ul\, true>(double const*\, long)"
        lines.append(
            f"__rec=node,id={20 + kernel},attr=13,data={name},parent=18\n"
            f"__rec=ctx,ref={20 + kernel},attr=15,data=0.{kernel:06}"
        )
    for profile in range(profiles):
        absent = len(lines) - 1 - profile % kernels
        kept = [*lines[:absent], *lines[absent + 1 :], "__rec=globals\n"]
        (folder / f"{profile}.cali").write_text("\n".join(kept))
    metrics = [("Occupancy", f"Share of Unit {unit}", "%", "12.50") for unit in range(20)]
    names = (f"void sweep_{n}<128, (bool)1>(const double *, long)" for n in range(kernels))
    (folder / "ncu.csv").write_text(ncu_text((name, metrics) for name in names))
    (folder / "job.toml").write_text("[[step]]\nop = 'attach_ncu'\nfile = 'ncu.csv'\n")
    return folder / "job.toml"


def attach_ncu(bench: Bench) -> Comparison:
    commands: list[Command] = []
    result = bench.scratch / "result.h5"
    for profiles, kernels in ((1000, 1000), (1000, 100), (100, 1000), (100, 10_000)):
        profiles = bench.scaled(profiles)
        job = gpu_runs(bench.scratch / f"gpu-{len(commands)}", profiles, kernels)
        words: list[str | Path] = [bench.programs / "coppice", "run", job, f"{job.parent}/*.cali"]
        words += ["-o", result, "--threads", "1"]
        for phases in (["list", "read", "agree"], ["attach_ncu"]):
            label = f"{', '.join(phases)}: {profiles:,} profiles of {kernels:,} kernels"
            commands.append(Command(label, words, output=result, phases=phases))
    return Comparison("Attaching Nsight Compute's metrics", commands)


CASES: dict[str, Callable[[Bench], Comparison]] = {
    "export-profiles": export_profiles,
    "export-nodes": export_nodes,
    "attach-ncu": attach_ncu,
}
