"""The statistical steps against the time that their input takes to read."""

from pathlib import Path

from cases import Bench
from every_op import ONE_METRIC, command
from timing import Command, Comparison, run

METRIC = 'metrics = "Avg time/rank"'
STEPS = {
    "stats": 'functions = ["mad", "geomean", "lower_whisker", "ci95_t_low", "shapiro_p"]',
    "histogram": "",
    "outliers": "",
    "correlate": 'with = "Max time/rank"',
    "compare": "base = \"compiler =~ 'gcc'\"\nnew = \"compiler =~ 'clang'\"",
    "explain": "",
    "scaling": 'over = "jobsize"',
    "model": 'parameters = ["jobsize", "problem_size"]\nnegative_exponents = true',
    "cluster": "",
    "changepoints": 'order = "launchdate"',
}


def reading(bench: Bench, archive: Path) -> Command:
    return command(bench, archive, "list, read, agree", ONE_METRIC, ["list", "read", "agree"])


def steps(bench: Bench, archive: Path, label: str, ops: list[str]) -> Command:
    """Times only these steps, on a result that holds the archive and is quicker to read."""
    stored = archive.with_name(archive.name + ".h5")
    if not stored.exists():
        run([bench.programs / "coppice", "aggregate", archive, "--stats", "count", "-o", stored])
    job = "".join(f'[[step]]\nop = "{op}"\n{METRIC}\n{STEPS[op]}\n' for op in ops)
    return command(bench, stored, label, job, ops)


def analyses(bench: Bench) -> Comparison:
    count = bench.scaled(100_000)
    archive = bench.generated(count)
    commands = [reading(bench, archive), *(steps(bench, archive, op, [op]) for op in STEPS)]
    return Comparison(f"Analyses of one metric, {count:,} profiles", commands)


def analyses_growth(bench: Bench) -> Comparison:
    counts = [bench.scaled(10_000), bench.scaled(100_000)]
    commands = [steps(bench, bench.generated(n), f"{n:,} profiles", list(STEPS)) for n in counts]
    return Comparison("All analyses, ten times the profiles", commands)


def histories(bench: Bench) -> Comparison:
    nights = bench.scaled(1000)
    recipe = ["--program=solver", "--ranks=2", "--nodes=10000", "--interval=86400"]
    archive = bench.generated(nights, *recipe, "--drift=0.3", "--spikes=0.01")
    commands = [reading(bench, archive), steps(bench, archive, "changepoints", ["changepoints"])]
    return Comparison(f"10,000 series of {nights:,} nights", commands)


def portability_and_diagnosis(bench: Bench) -> Comparison:
    count = bench.scaled(100_000)
    models = "--metadata=model=OpenMP,Kokkos,RAJA,SYCL"
    archive = bench.generated(count, models, "--metadata=host=alder,birch,cedar,elm,fir")
    keys = {
        "portability": 'application = "model"\nplatform = "host"\n'
        'problem = "jobsize"\nrepeats = "median"',
        "diagnose": "",
    }
    jobs = {op: f'[[step]]\nop = "{op}"\n{text}\n{ONE_METRIC}' for op, text in keys.items()}
    commands = [command(bench, archive, op, job, [op]) for op, job in jobs.items()]
    title = f"Portability of every node, and diagnosis, {count:,} profiles"
    return Comparison(title, [reading(bench, archive), *commands])


CASES = {
    case.__name__: case
    for case in (analyses, analyses_growth, histories, portability_and_diagnosis)
}
