"""Writes job files from Python values, and runs them."""

import itertools
import json
from pathlib import Path

from support import Result, assert_identical, run

_numbers = itertools.count()


def step(op, **keys):
    return {"op": op, **keys}


def _toml(value):
    if isinstance(value, dict):
        return "{ " + _pairs(value, ", ") + " }"
    return json.dumps(value, default=str, ensure_ascii=False)


def _pairs(table, separator):
    return separator.join(f"{json.dumps(key)} = {_toml(value)}" for key, value in table.items())


def write_job(folder, inputs, steps):
    """`inputs` is a path, a list of them, or a list of [[input]] tables. Returns the file."""
    inputs = inputs if isinstance(inputs, list) else [inputs]
    inputs = inputs if isinstance(inputs[0], dict) else [{"paths": inputs}]
    file = Path(folder, f"job{next(_numbers)}.toml")
    tables = [("input", table) for table in inputs] + [("step", table) for table in steps]
    file.write_text("".join(f"[[{name}]]\n" + _pairs(table, "\n") + "\n" for name, table in tables))
    return file


def run_job(folder, inputs, *steps, **options):
    file = write_job(folder, inputs, steps)
    output = file.with_suffix(".h5")
    return Result(output, run("run", file, "-o", output, **options).stderr)


def run_alike(folder, inputs, *steps, ranks=3):
    """As `run_job`, and checks that several ranks give the same bits."""
    result = run_job(folder, inputs, *steps)
    assert_identical(result, run_job(folder, inputs, *steps, ranks=ranks))
    return result


def refusal(folder, inputs, *steps, **options):
    """The log of a job that must be refused, and write nothing."""
    result = run_job(folder, inputs, *steps, status=2, **options)
    assert result.log.count("coppice: error: ") == 1
    assert not result.path.exists()
    return result.log
