"""What the tests of the statistical steps share."""

import json

from support import Result, assert_identical, cali, run, write_files


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def steps_file(path, steps):
    tables = ("".join(f"{key} = {_toml(value)}\n" for key, value in step.items()) for step in steps)
    path.write_text("".join("[[step]]\n" + table for table in tables))
    return path


def run_steps(output, inputs, steps, *words, **options):
    """Runs a job whose steps are given as dicts."""
    job = steps_file(output.with_suffix(".toml"), steps)
    return Result(output, run("run", job, *inputs, "-o", output, *words, **options).stderr)


def on_one_and_three_ranks(folder, inputs, steps, **options):
    one = run_steps(folder / "one.h5", inputs, steps, "--threads", 1, **options)
    three = run_steps(folder / "three.h5", inputs, steps, "--threads", 2, ranks=3, **options)
    assert_identical(one, three)
    return one


def archive(folder, columns, declare=None, **metadata):
    """A profile for each index. `columns` maps a path to its times, or to lists by metric.

    None leaves out a value of a metric or a key, or a whole node if it has only times.
    """

    def records(index):
        for path, metrics in columns.items():
            if isinstance(metrics, dict):
                values = {name: values[index] for name, values in metrics.items()}
                yield path, {name: float(x) for name, x in values.items() if x is not None}
            elif metrics[index] is not None:
                yield path, float(metrics[index])

    def profile(index):
        keys = {key: values[index] for key, values in metadata.items()}
        keys = {key: value for key, value in keys.items() if value is not None}
        return cali(list(records(index)), {"program": "test", **keys}, declare)

    first = next(iter(columns.values()))
    count = len(next(iter(first.values())) if isinstance(first, dict) else first)
    files = {f"{index:05}.cali": profile(index) for index in range(count)}
    return write_files(folder / "archive", files)
