"""Everyday situations in which a default could give a wrong answer without a word."""

import gzip
import json
import shutil

import pytest
from analysis_support import on_one_and_three_ranks
from job_support import run_job, step
from support import ROOT, aggregate, run, write_files


@pytest.mark.parametrize("ranks", [1, 3])
def test_runs_that_moved_between_two_results_count_once(tmp_path, ranks):
    archive = shutil.copytree(ROOT / "data/builds/baseline", tmp_path / "archive")
    yesterday, today = tmp_path / "yesterday.h5", tmp_path / "today.h5"
    aggregate(yesterday, archive)
    for file in sorted(archive.iterdir()):
        file.with_suffix(".cali.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    shutil.copytree(ROOT / "data/builds/candidate", archive / "new")
    aggregate(today, archive)

    both = aggregate(tmp_path / "both.h5", yesterday, today, ranks=ranks)
    assert len(both.rows("profiles")) == 12
    printed = run("compare", yesterday, today, "--format", "json", status=4, ranks=ranks).stdout
    assert {(row["n_base"], row["n_new"]) for row in json.loads(printed)} == {(6, 6)}


def test_the_nightly_gate_works_on_build_numbers(tmp_path):
    rows = [f"main,{(2 if build > 55 else 1) + build % 3 / 100},{build}\n" for build in range(60)]
    folder = write_files(tmp_path / "in", {"t.csv": "path,time [s],meta:build\n" + "".join(rows)})
    words = [folder / "t.csv", "-o", tmp_path / "r.h5", "--set", "order=build"]
    run("run", ROOT / "jobs/nightly.toml", *words, status=4)


def test_a_rate_that_doubles_with_the_ranks_scales_perfectly(tmp_path):
    text = "path,rate [GFLOP/s],meta:p\nmain,10,1\nmain,20,2\nmain,40,4\n"
    inputs = [write_files(tmp_path / "in", {"t.csv": text}) / "t.csv"]
    result = on_one_and_three_ranks(tmp_path, inputs, [{"op": "scaling", "over": "p"}])
    found = [(row["speedup"], row["efficiency"], row["ideal"]) for row in result.rows("scaling")]
    assert found == [(1, 1, 10), (2, 1, 20), (4, 1, 40)]


def test_more_misses_a_second_are_a_regression(tmp_path):
    def table(level):
        rows = [f"main,{level + repeat / 100},{repeat}\n" for repeat in range(6)]
        return "path,cache misses [1/s],meta:repeat\n" + "".join(rows)

    folder = write_files(tmp_path / "in", {"base.csv": table(10), "new.csv": table(20)})
    run("compare", folder / "base.csv", folder / "new.csv", status=4)


def test_equal_numbers_in_other_units_are_another_run(tmp_path):
    files = {"a.csv": "path,time [s]\nmain,1\n", "b.csv": "path,time [ms]\nmain,1\n"}
    folder = write_files(tmp_path / "in", files)
    aggregate(tmp_path / "r.h5", folder / "a.csv")
    (folder / "a.csv").unlink()
    assert len(aggregate(tmp_path / "r.h5", folder / "b.csv", "--update").rows("profiles")) == 2


def test_a_script_beside_the_profiles_is_not_taken_for_stacks(tmp_path):
    archive = shutil.copytree(ROOT / "data/builds/baseline", tmp_path / "archive")
    (archive / "build.sh").write_text("cd build;make -j 8\n")
    assert len(aggregate(tmp_path / "r.h5", archive).rows("profiles")) == 6


@pytest.mark.parametrize("op", ["stats", "histogram", "explain"])
def test_names_may_be_listed_in_one_text_in_every_op(tmp_path, op):
    def table(**names):
        return run_job(tmp_path, ROOT / "data/kernels", step(op, **names)).rows(op)

    by, metrics = ["tuning", "problem_size"], ["Total time", "Avg time/rank"]
    assert table(by=",".join(by), metrics=", ".join(metrics)) == table(by=by, metrics=metrics)
    assert table(by="", metrics="") == table()


def test_portability_takes_more_misses_a_second_for_worse(tmp_path):
    rows = "path,misses [1/sec],meta:app,meta:host\nmain,10,few,a\nmain,20,many,a\n"
    folder = write_files(tmp_path / "in", {"t.csv": rows})
    result = run_job(
        tmp_path, folder / "t.csv", step("portability", application="app", platform="host")
    )
    assert {row["application"]: row["pp"] for row in result.rows("portability")} == {
        "few": 1,
        "many": 0.5,
    }
