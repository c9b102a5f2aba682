"""Job files, the ready jobs in jobs/, and the reference of the ops."""

import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from support import (
    COPPICE,
    DATA,
    LOCAL_MPI,
    MPIEXEC,
    ROOT,
    Result,
    aggregate,
    assert_identical,
    error_of,
    run,
    write_files,
)
from test_profilers import gpu_profile, gpu_report

REFERENCE = ROOT / "docs/steps.md"
EXAMPLES = re.findall(r'```toml\n(\[\[step]]\nop = "(\w+)"\n.*?)```', REFERENCE.read_text(), re.S)


def test_the_reference_is_current():
    assert run("help", "steps").stdout == REFERENCE.read_text(), "run: coppice help steps"
    listed = run("run", "--help").stdout
    assert len(EXAMPLES) > 18 and all(f"\n  {op} " in listed for _, op in EXAMPLES)


@pytest.mark.parametrize(("example", "op"), EXAMPLES, ids=[op for _, op in EXAMPLES])
def test_the_example_of_an_op_runs(tmp_path, example, op):
    assert example in run("help", op).stdout
    job = shutil.copytree(ROOT / "jobs", tmp_path / "jobs") / "example.toml"
    job.write_text(example)
    gpu = write_files(job.parent, {"gpu.cali": gpu_profile(""), "ncu.csv": gpu_report(1)})
    archives = [DATA / name for name in ("", "scaling", "kernels", "builds", "messy")]
    logs = []
    for inputs in (*archives, gpu / "gpu.cali"):
        done = run("run", job, inputs, "-o", tmp_path / "out.h5", status=None)
        logs.append(done.stderr)
        if done.returncode in (0, 4):
            return
    pytest.fail("".join(logs))


def ready_job(folder, name, *words):
    results = [Result(folder / f"{ranks}.h5") for ranks in (1, 3)]
    for result, ranks in zip(results, (1, 3), strict=True):
        log = run("run", ROOT / "jobs" / name, "-o", result.path, *words, ranks=ranks).stderr
        assert "coppice: warning" not in log or name == "messy.toml"
    assert_identical(*results)
    return results[0]


def samples(folder, archive, node, metric):
    """Each profile's metadata, with its path and its value at a node, read without a step."""
    result = aggregate(folder / "plain.h5", DATA / archive)
    keys = dict(zip(result.files(), result.rows("metadata"), strict=True))
    rows = [row for row in result.rows("perf") if row["node"] == node]
    return [{**keys[row["profile"]], "file": row["profile"], "value": row[metric]} for row in rows]


def test_tutorial(tmp_path):
    result = ready_job(tmp_path, "tutorial.toml", "--set", "tuning=library")
    kernels = [("algorithm",), ("algorithm", "algorithm_scan"), ("algorithm", "algorithm_sort")]
    assert result.paths() == kernels
    assert result.columns("with_callers")["path"][:2] == [
        "kernel_suite",
        "kernel_suite > algorithm",
    ]
    assert len(result.rows("join")) == 2 * len(result.rows("all_nodes")) == 24
    runs = samples(tmp_path, "kernels", ("kernel_suite", *kernels[1]), "Total time (exc)")
    median = statistics.median(run["value"] for run in runs if run["tuning"] == "library")
    assert result.by_node("Total time (exc)_median")[kernels[1]] == pytest.approx(median)


def test_messy_archive(tmp_path):
    result = ready_job(tmp_path, "messy.toml")
    metadata = result.stored("metadata")
    assert metadata["team"] == [*"aaaabbbbcccc"]
    assert sorted(metadata["algorithm"]) == ["merge_sort"] * 6 + ["sample_sort"] * 6
    assert set(metadata["firmware"]) == {"1.10"}
    runs = samples(tmp_path, "messy", ("parallel_sort",), "Avg time/rank")
    times = [run["value"] for run in runs if "erge" in run["algorithm"] and run["jobsize"] == "4"]
    assert result.rows("join")[0]["merge_sort|Avg time/rank"] == statistics.median(times)


def test_strong_scaling(tmp_path):
    rows = ready_job(tmp_path, "strong_scaling.toml", "--set", "regions=3").rows("scaling")
    assert [row["node"][-1] for row in rows] == ["flow_solver", "time_step", "solve_pressure"]
    runs = samples(tmp_path, "scaling", ("flow_solver",), "Max time/rank")
    times = [run["value"] for run in runs if run["jobsize"] == "8"]
    assert rows[0]["8|cost"] == pytest.approx(8 * statistics.median(times))


def test_a_cpp_job_with_a_step_of_its_own(tmp_path):
    def slowest_runs(ranks, archive):
        program, result = Path(COPPICE).with_name("slowest_runs"), Result(tmp_path / f"{ranks}.h5")
        words = [MPIEXEC, "-n", str(ranks), program, archive, result.path]
        environment = os.environ | LOCAL_MPI | {"ASAN_OPTIONS": "detect_leaks=0"}
        return result, subprocess.run(words, env=environment, capture_output=True, timeout=120)

    result, done = slowest_runs(4, DATA / "scaling")
    assert done.returncode == 0 and done.stdout.startswith(b"15 profiles"), done.stderr
    assert result.provenance()["ranks"] == 3
    assert_identical(result, slowest_runs(1, DATA / "scaling")[0])
    runs = samples(tmp_path, "scaling", ("flow_solver",), "Max time/rank")
    slowest = max((run["value"], run["file"]) for run in runs if run["jobsize"] == "4")
    first = result.rows("slowest")[0]
    assert (first["Max time/rank"], first["profile"]) == slowest
    done = slowest_runs(3, DATA / "kernels")[1]
    assert done.returncode == 1 and done.stderr.count(b"keeps none") == 1


JOB = """\
[set]
least = 4
name = "from ${least}"

[[input]]
paths = "nowhere"
metadata = { version = 1.10 }

[[step]]
op = "filter"
where = "jobsize >= ${least} and cluster != '$${x}'"

[output]
path = "${name}.h5"
"""


def test_variables_and_inputs_from_the_command_line(tmp_path):
    job = write_files(tmp_path, {"job.toml": "\ufeff" + JOB.replace("\n", "\r\n")}) / "job.toml"
    run("run", job, DATA / "scaling", "--set", "least=32")
    assert set(Result(tmp_path / "from 32.h5").stored("metadata")["jobsize"]) == {"32", "64"}
    assert "did you mean 'least'?" in error_of("run", job, "--set", "lest=1", status=2)


def test_check_prints_a_plan_that_is_a_job_and_reads_no_profile(tmp_path):
    plan = run("run", write_files(tmp_path, {"a.toml": JOB}) / "a.toml", "--check").stdout
    assert "jobsize >= 4 and" in plan and "version = 1.10" in plan and 'op = "stats"' in plan
    assert run("run", write_files(tmp_path, {"b.toml": plan}) / "b.toml", "--check").stdout == plan
    assert not list(tmp_path.glob("*.h5"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[step]]\nop = filter", "job.toml:2: column 7: "),
        ("[[step]]\nop = “filter”", "use straight quotes"),
        ("[[step]]\nop =\u00a0'filter'", "no-break space"),
        ("```toml\n[[step]]", "leave out the lines"),
        ("[[step]]\nop = 'filter_nodes'\ntop = ${n}", "must stand in quotes"),
        ("[[step]]\nop = 'reroot'\nat = '${n}'", "job.toml:3: ${n} has no value"),
        ("[[steps]]\nop = 'stats'", "unknown key 'steps'; did you mean 'step'?"),
        ("[[step]]\nop = 'pivot'\n[[step]]\nop = 'pivot'", "give one of them another 'name'"),
        ("[output]\npath = 'a.h5'", "has no input"),
        ("[[input]]\npaths = 'a'", "has no output"),
    ],
)
def test_a_wrong_job_file_is_explained(tmp_path, text, message):
    assert message in error_of(
        "run", write_files(tmp_path, {"job.toml": text}) / "job.toml", status=2
    )
