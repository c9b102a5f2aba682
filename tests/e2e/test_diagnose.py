"""The op diagnose, on profiles whose parts are added up by hand."""

import random

import pytest
from analysis_support import on_one_and_three_ranks, run_steps, steps_file
from pytest import approx
from support import cali, corpus, error_of, write_files

DIAGNOSE = {"op": "diagnose"}
CLASSES = ("user", "waiting", "overhead", "unknown")
STACKS = """\
Function Stack,CPU Time:Self,Module
Total,0,[Unknown]
 main,1,wave
  GOMP_parallel,2,libgomp.so.1
   step._omp_fn.0,4,wave
    __GI___libc_malloc,8,libc-2.31.so
    __memmove_avx,16,libc-2.31.so
   func@0x10,32,libgomp.so.1.0.0
    sched_yield,64,libc.so.6
  halo<tbb::spin_mutex::scoped_lock>,128,wave
   PMPI_Waitall@plt,256,wave
    func@0x20,512,vmlinux
  func@0x30,1024,wave
  func@0x40,2048,[Unknown]
"""


def diagnosed(tmp_path, files, **keys):
    inputs = [write_files(tmp_path / "in", files)]
    return on_one_and_three_ranks(tmp_path, inputs, [DIAGNOSE | keys])


def families(result):
    return {(row["family"], row["class"]): row["time"] for row in result.rows("diagnose_families")}


def sentences(result):
    return {row["finding"]: row["sentence"] for row in result.rows("diagnose_findings")}


def test_stacks_are_divided_and_charged(tmp_path):
    result = diagnosed(tmp_path, {"stacks.csv": STACKS})
    assert families(result) == {
        ("user", "user"): 1 + 4 + 128 + 1024,
        ("library", "user"): 16,
        ("libc", "overhead"): 8,
        ("OpenMP", "overhead"): 2 + 32,
        ("OpenMP", "waiting"): 64,
        ("MPI", "waiting"): 256 + 512,
        ("unknown", "unknown"): 2048,
    }
    callers = result.rows("diagnose_callers")
    assert [(row["node"][-1][:4], row["waiting"], row["overhead"]) for row in callers] == [
        ("main", 64, 34),
        ("step", 0, 8),
        ("halo", 768, 0),
    ]
    assert list(sentences(result)) == ["runtime", "unknown", "no_symbols"]
    assert "Calls from 'halo<" in sentences(result)["runtime"]


def test_own_rules_come_first(tmp_path):
    rule = '[[rule]]\nfamily = "solver"\nclass = "{}"\nadvice = "Upgrade it."\nmodules = "WAV*"\n'
    write_files(tmp_path, {"mine.toml": rule.format("overhead"), "bad.toml": rule.format("idle")})
    result = diagnosed(tmp_path, {"stacks.csv": STACKS}, rules="mine.toml")
    assert families(result)["solver", "overhead"] == 1 + 4 + 8 + 16 + 128 + 256 + 512 + 1024
    assert result.rows("diagnose_findings")[0]["advice"] == "Upgrade it."
    job = steps_file(tmp_path / "job.toml", [DIAGNOSE | {"rules": "bad.toml"}])
    assert "bad.toml:3" in error_of("run", job, "--check", status=2)


def test_each_format_of_an_archive_has_its_own_time(tmp_path):
    inclusive = {"main": 10.0, "main > MPI_Barrier": 3.0, "main > solve": 5.0}
    records = {path: {"inclusive#time": time} for path, time in inclusive.items()}
    files = {
        "a.cali": cali(records, declare={"inclusive#time": {"unit": "ms"}}),
        "b.csv": STACKS,
        "c.txt": "Elapsed Time: 1s\n    Total Thread Count: 2\n",
    }
    rows = diagnosed(tmp_path, files).rows("diagnose")
    assert [row["total"] for row in rows] == [approx(0.01), 4095, None]
    assert (rows[0]["user"], rows[0]["waiting"]) == approx((0.007, 0.003))


def test_imbalance_over_ranks(tmp_path):
    records = [
        (path, {"mpi.rank": rank, "time": time})
        for rank, work in enumerate((8.0, 2.0, 2.0, 4.0))
        for path, time in (("solve", work), ("solve > MPI_Barrier", 8 - work))
    ]
    result = diagnosed(tmp_path, {"run.cali": cali(records)})
    assert result.rows("diagnose")[0]["imbalance"] == 0.5
    assert "of 4 ranks or threads works for 8.0 s, and the average one for 4.0 s" in str(
        sentences(result)
    )


@pytest.mark.parametrize(("count", "is_small"), [(100_000, True), (100, False)])
def test_small_tasks_by_any_metrics(tmp_path, count, is_small):
    records = {"loop": {"time": 2.0, "calls": count}, "loop > GOMP_barrier": 1.0}
    keys = {"task_time": "time", "task_count": "calls", "threads": "omp"}
    result = diagnosed(tmp_path, {"run.cali": cali(records, {"omp": 8})}, **keys)
    found = sentences(result).get("small_tasks", "")
    assert found.startswith("Tasks of 0.020 ms are too small for 8 threads") == is_small


def test_the_classes_add_up_in_random_trees(tmp_path):
    dice, files, totals = random.Random(7), {}, []
    names = ["f", "g", "MPI_Wait", "malloc", "memcpy", "[Unknown]", "cudaMemcpy", "sched_yield"]
    for index in range(30):
        paths = {tuple(dice.choices(names, k=dice.randint(1, 4))) for _ in range(20)}
        records = {path: float(dice.randint(0, 99)) for path in sorted(paths)}
        files[f"{index:02}.cali"] = cali(records)
        totals.append(sum(records.values()))
    result = diagnosed(tmp_path, files)
    assert [sum(row[name] for name in CLASSES) for row in result.rows("diagnose")] == totals
    by_profile = result.frame("diagnose_families").groupby("profile")["time"].sum()
    assert by_profile.tolist() == totals


def test_a_profile_that_shows_none_of_the_users_functions(tmp_path):
    result = run_steps(
        tmp_path / "r.h5", [corpus("vtune/summary/tbb-opencl-pasted.txt")], [DIAGNOSE]
    )
    said = sentences(result)
    assert said["runtime"].startswith("75.7% of CPU time is in runtime libraries")
    assert said["unknown"].startswith("At most 5.9 s can be your own code")
    assert said["small_tasks"].startswith("Tasks of 0.34 ms are too small for 32 threads")
    [row] = result.rows("diagnose")
    assert (row["vtune_effective"], row["vtune_spin"], row["vtune_overhead"]) == (
        11.637,
        11.001,
        1.712,
    )
    assert row["waiting"] + row["overhead"] == approx(18.44)


def test_effective_time_is_not_user_time(tmp_path):
    result = run_steps(tmp_path / "r.h5", [corpus("vtune/summary/mpi-busy-wait.txt")], [DIAGNOSE])
    assert result.rows("diagnose")[0]["user"] == 0
    assert "43.5 s as effective, but at least 29.5 s" in sentences(result)["not_effective"]


@pytest.mark.parametrize(
    ("sample", "metric", "least"),
    [
        ("hpctoolkit-v4/cpi", None, 0.54),  # PMPI_Bcast and PMPI_Reduce alone
        ("hpctoolkit-xml/cpi", None, 0.99),  # All of it lies under MPI_Finalize
        ("tau/openmp-sampled", None, 8.7 / 49.3),  # The barrier's timer
        ("tau/openmp-sampled", "TIME sampled", 0.25),  # sched_yield
    ],
)
def test_lines_loops_and_decorated_names_count_for_their_runtime(tmp_path, sample, metric, least):
    step = DIAGNOSE | ({"metric": metric} if metric else {})
    (row,) = on_one_and_three_ranks(tmp_path, [corpus("formats", sample)], [step]).rows("diagnose")
    assert (row["waiting"] + row["overhead"]) / sum(row[name] for name in CLASSES) >= least
