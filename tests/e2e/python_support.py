"""What the tests of the Python package share. Importing it puts the package on the path."""

import os
import sys

from support import DATA, ROOT, Result, cali, run, write_files

os.environ["MPLBACKEND"] = "agg"
sys.path.insert(0, str(ROOT / "python"))

import coppice  # noqa: E402
from coppice import cli  # noqa: E402, F401
from coppice.figures import canvas, subjects  # noqa: E402, F401

TIME = "Avg time/rank"
AWKWARD = [
    "<script>alert(1)</script>",
    "$x^{",
    "$a$ \\$ _b",
    "_start",
    "</script><!--",
    "{{ 7*7 }}",
]
STUDY = f"""
op = "stats"
[[step]]
op = "scaling"
over = "jobsize"
metrics = ["{TIME}"]
[[step]]
op = "model"
parameters = ["jobsize"]
metrics = ["{TIME}"]
negative_exponents = true
predict = [256]
"""
BUILDS = """
op = "compare"
base = "build == 'baseline'"
new = "build == 'candidate'"
"""


def job(folder, steps, *inputs, name="job", status=0):
    """Runs steps, the first without its heading. Gives the plain Result and the package's."""
    write_files(folder, {f"{name}.toml": f"[[step]]\n{steps}"})
    output = folder / f"{name}.h5"
    run("run", folder / f"{name}.toml", *(inputs or [DATA]), "-o", output, status=status)
    return Result(output), coppice.load(output)


def awkward_result(folder):
    """Every analysis, of profiles whose regions, metric, key and values look like code."""
    files = {"<b>.cali": "not a profile"}
    for number in range(24):
        ranks, side = 2 ** (number % 4), number // 12
        time = (1 + side + number % 3 / 100) / ranks
        records = [((AWKWARD[0], name), {"$t^{": time}) for name in AWKWARD[1:]]
        metadata = {"$k<i>$": AWKWARD[1 + side], "$p{": ranks, "date": f"2024-01-{number + 1:02}"}
        declared = {"$t^{": {"unit": "$<u>$"}}
        files[f"{number}.cali"] = cali(records, metadata, declared)
    steps = """op = "stats"
        [[step]]
        op = "scaling"
        over = "$$p{"
        [[step]]
        op = "compare"
        base = "date < '2024-01-13'"
        new = "date >= '2024-01-13'"
        by = ["$$p{"]
        [[step]]
        op = "explain"
        [[step]]
        op = "pivot"
        [[step]]
        op = "roofline"
        machine = "machine.toml"
        flops = "`$t^{`"
        bytes = "`$t^{` * `$p{`"
        time = "`$t^{`"
        """.replace("$$", "$")
    write_files(folder, {"machine.toml": """name = '$t^{'\ndouble.'$x^{' = 9\nmemory.'$x^{' = 2"""})
    return job(folder, steps, write_files(folder / "in", files), status=3)[1]


def history(folder):
    """60 nights on 4 and on 16 ranks: `multiply` slows on night 20, `write_output` on night 55."""
    slow = ["--slow", "multiply=1.3@40", "--slow", "write_output=1.2@110"]
    options = ["--program", "solver", "--ranks", "4,16", "--sizes", 2**23, "--interval", 43200]
    run("generate", folder / "in", "--profiles", 120, *options, *slow)
    steps = 'op = "changepoints"\norder = "launchdate"\nby = ["jobsize"]\n[[step]]\nop = "stats"'
    return job(folder, steps + '\nby = ["jobsize"]', folder / "in")


def draw(kind, result, **options):
    return coppice.plot.KINDS[kind](result, ax=canvas.blank(), **options)
