"""Times each op against reading its input. No op should take more than half as long."""

from pathlib import Path

from cases import Bench
from timing import Command, Comparison, run

# A label, whose first word is the op, and its keys.
STEPS = {
    "filter": 'where = "jobid % 2 == 0"',
    "set_metadata": r"pattern = 'run-(?P<number>\d+)'",
    "attach_metadata": 'file = "runs.csv"\npath = "file"',
    "query": """match = 'MATCH ("*")->(p) WHERE p IS LEAF AND p."Total time" > 0.0'""",
    "filter_nodes by depth": 'where = "depth != 1"',
    "filter_nodes by median": 'top = 10\norder = "`Total time_median`"',
    "intersect": "",
    "rename_nodes": "pattern = '_.*'\nreplacement = ''",
    "reroot": 'at = "sort"',
    "flatten": "",
    "hot_path": "",
    "derive": 'columns.share = "`Total time` / root(`Total time`)"',
    "select": 'metrics = "Total time"',
    "inclusive": "",
    "exclusive": "",
    "reduce_ranks": "",
    "stats": "",
    "stats by group": 'by = "trial"',
    "group": 'by = "trial"',
    "group by median": 'by = "trial"\nreduce = "median"',
    "join": 'by = "jobsize"\non = "trial"\nreduce = "mean"',
    "pivot": 'metrics = "Total time"',
}

# These end a job with little to write. The summary adds up the steps of one op, so each job needs
# an ending with another op than its own.
ONE_METRIC = "[[step]]\nop = 'select'\nmetrics = 'Total time'\n"
ONE_GROUP = "[[step]]\nop = 'filter'\nwhere = \"trial == 1\"\n"


def command(bench: Bench, archive: Path, label: str, job: str, phases: list[str]) -> Command:
    file, result = bench.scratch / f"{archive.name} {label}.toml", bench.scratch / "result.h5"
    file.write_text(job)
    words: list[str | Path] = [bench.programs / "coppice", "run", file, archive, "-o", result]
    return Command(label, [*words, "--threads", "1"], output=result, phases=phases)


def every_op(bench: Bench, title: str, profiles: int, groups: int, *options: str) -> Comparison:
    archive = bench.scratch / f"steps_{profiles}"
    trials = ",".join(map(str, range(1, groups + 1)))
    size = ["--profiles", str(profiles), "--metadata", f"trial={trials}", *options]
    run([bench.programs / "coppice", "generate", archive, *size])
    rows = (f"run-{number:07}.cali,{number % 7}\n" for number in range(bench.scaled(100_000)))
    (bench.scratch / "runs.csv").write_text("file,shelf\n" + "".join(rows))
    commands = [command(bench, archive, "list, read, agree", ONE_GROUP, ["list", "read", "agree"])]
    # A result holds the same ensemble, and is much quicker to read again for each op.
    stored = archive.with_suffix(".h5")
    run([bench.programs / "coppice", "aggregate", archive, "--stats", "count", "-o", stored])
    for label, keys in STEPS.items():
        op = label.split()[0]
        ending = {"filter": ONE_METRIC, "stats": ""}.get(op, ONE_GROUP)
        job = f"[[step]]\nop = '{op}'\n{keys}\n{ending}"
        commands.append(command(bench, stored, label, job, [op]))
    return Comparison(f"Steps, {title}, {groups:,} groups", commands)


def steps_on_profiles(bench: Bench) -> Comparison:
    count = bench.scaled(100_000)
    return every_op(bench, f"{count:,} profiles", count, bench.scaled(10_000))


def steps_on_nodes(bench: Bench) -> Comparison:
    nodes = max(bench.scaled(100_000), 12)
    return every_op(bench, f"100 profiles of {nodes:,} nodes", 100, 10, "--nodes", str(nodes))


CASES = {"steps_on_profiles": steps_on_profiles, "steps_on_nodes": steps_on_nodes}
