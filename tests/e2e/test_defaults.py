"""Everyday situations in which a default could give a wrong answer without a word."""

import gzip
import json
import shutil

import pytest
from analysis_support import on_one_and_three_ranks, run_steps, steps_file
from job_support import run_job, step
from support import ROOT, aggregate, cali, error_of, run, write_files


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


def table(folder, text):
    return write_files(folder / "in", {"t.csv": text}) / "t.csv"


def nights(stamp, name="main", metric="time", **keys):
    """Thirty profiles, of which the last five are slower by half."""
    times = [(15 if night >= 25 else 10) + night % 3 / 100 for night in range(30)]
    return [
        cali({name: {metric: time}}, {"launchdate": stamp(night), **keys})
        for night, time in enumerate(times)
    ]


def daily(night):
    return 1_704_900_000 + 86_400 * night


def gate(folder, profiles, *words, **options):
    archive = write_files(folder / "in", {f"{n:03}.cali": one for n, one in enumerate(profiles)})
    return run("run", ROOT / "jobs/nightly.toml", archive, "-o", folder / "r.h5", *words, **options)


SPOT = "avg#inclusive#sum#time.duration"
HISTORIES = {
    "a stray with a better metric": [*nights(daily), cali({"a": {SPOT: 1.0}}, {"launchdate": 1})],
    "a minority with another metric": nights(daily) + nights(daily, metric=SPOT)[:20] * 2,
    "a stray from the future": [*nights(daily), cali({"a": 1.0}, {"launchdate": daily(60)})],
    "dates without dashes": nights(lambda night: 20240101 + night),
    "exact counts": [
        cali({"main": {"Ir": int(1e9 * 1.1 ** (n // 7))}}, {"launchdate": daily(n)})
        for n in range(40)
    ],
}


@pytest.mark.parametrize("name", HISTORIES)
def test_the_gate_sees_a_regression_beside(tmp_path, name):
    gate(tmp_path, HISTORIES[name], status=4, ranks=2)


def test_each_site_may_count_its_own_builds(tmp_path):
    rows = [
        f"main,{(15 if site == 'a' and n >= 25 else 10) + n % 3 / 100},{site},{first + n}\n"
        for site, first in [("a", 100), ("b", 5000)]
        for n in range(30)
    ]
    file = table(tmp_path, "path,time [s],site,meta:build\n" + "".join(rows))
    words = ["-o", tmp_path / "r.h5", "--set", "order=build", "--set", "by=site"]
    run("run", ROOT / "jobs/nightly.toml", file, *words, status=4)


def test_versions_are_no_numbers(tmp_path):
    done = gate(tmp_path, nights(lambda night: f"1.{night}"), status=2)
    assert "holds versions, such as '1.10'" in done.stderr


def test_a_history_too_short_to_search_says_so(tmp_path):
    assert "no node has the 6 nights" in gate(tmp_path, nights(daily)[:5]).stderr


def test_the_default_is_the_time_of_all_work(tmp_path):
    file = table(tmp_path, "path,io_time [s],time [s]\nmain,1,20\n")
    assert run("tree", file).stdout.startswith("time in s:")
    file = table(tmp_path, "path,inclusive_time [s],time [s]\nmain,20,1\n")
    assert run("tree", file).stdout.startswith("inclusive_time in s:")


def test_a_time_under_another_name_is_not_taken_for_an_unsupported_platform(tmp_path):
    profiles = {
        f"{site}.cali": cali({"main": {metric: 1.0}}, {"site": site, "code": "x"})
        for site, metric in [("a", "time"), ("b", SPOT)]
    }
    study = {"op": "portability", "application": "code", "platform": "site"}
    words = [write_files(tmp_path / "in", profiles), "-o", tmp_path / "r.h5"]
    job = steps_file(tmp_path / "job.toml", [study])
    assert "name one as 'fom'" in error_of("run", job, *words, status=2)


@pytest.mark.parametrize("ranks", [1, 2])
def test_stacks_add_up_to_the_mean_time_of_a_rank(tmp_path, ranks):
    rows = "1,main > cg,0,8\n1,main > cg,1,4\n1,main > write,1,4\n2,main > gmres,0,8\n"
    file = table(tmp_path, "profile,path,rank,time [s]\n" + rows)
    run("export", file, "--format", "folded", "-o", tmp_path / "out", ranks=ranks)
    assert (tmp_path / "out").read_text() == "main;cg 3\nmain;gmres 4\nmain;write 1\n"


@pytest.mark.parametrize("keys", [{}, {"flops": "FLOP", "bytes": "`Memory bytes`"}])
@pytest.mark.parametrize("op", ["group", "reduce_ranks"])
def test_a_roofline_counts_the_work_of_ranks_that_were_averaged(tmp_path, op, keys):
    rows = "".join(f"all,{rank},2,1e9,1e9\n" for rank in range(4)) + "one,0,2,1e9,1e9\n"
    file = table(tmp_path, "path,rank,time [s],FLOP,Memory bytes\n" + rows)
    roofline = {"op": "roofline", "machine": str(ROOT / "jobs/roofline/birch.toml"), **keys}
    rated = run_steps(tmp_path / "r.h5", [file], [{"op": op}, roofline]).columns("roofline")
    assert (rated["flops"], rated["gflops"]) == ([4e9, 1e9], [2, 0.5])


def test_ranks_are_reduced_beside_a_profile_that_has_that_done(tmp_path):
    total = "sum#sum#time.duration"
    by_rank = [("main", {"mpi.rank": rank, total: time}) for rank, time in enumerate([1.0, 5.0])]
    done = {"main": {"avg#sum#time.duration": 2.0, "max#sum#time.duration": 3.0, total: 8.0}}
    inputs = [write_files(tmp_path / "in", {"a.cali": cali(by_rank), "b.cali": cali(done)})]
    perf = on_one_and_three_ranks(tmp_path, inputs, [{"op": "reduce_ranks"}]).columns("perf")
    assert (perf[total + " (sum)"], perf[total + " (max)"]) == ([6, 8], [5, 3])


def test_extrap_gets_siblings_of_one_name_apart(tmp_path):
    roots = [{"frame": {"name": "run", "file": file}, "metrics": {"time": 2}} for file in "ab"]
    file = write_files(tmp_path / "in", {"t": json.dumps(roots)}) / "t"
    result = run_steps(
        tmp_path / "r.h5", [file], [{"op": "set_metadata", "key": "p", "expression": "2"}]
    )
    run("export", result.path, "--format", "extrap", "--parameter", "p", "-o", tmp_path / "out")
    lines = (tmp_path / "out").read_text().splitlines()
    assert [json.loads(line)["callpath"][-3:] for line in lines] == ["[a]", "[b]"]


@pytest.mark.parametrize("heading", ["perf [ns/day]", "rate [GFLOPS]", "MLUPS", "score"])
def test_more_of_a_rate_is_a_speedup(tmp_path, heading):
    file = table(tmp_path, f"path,{heading},meta:p\nmain,10,1\nmain,40,4\n")
    told = {"higher_is_better": "score"} if heading == "score" else {}
    result = run_steps(tmp_path / "r.h5", [file], [{"op": "scaling", "over": "p", **told}])
    assert result.columns("scaling")["speedup"] == [1, 4]


def test_a_whole_result_wins_over_a_filtered_one(tmp_path):
    file = table(tmp_path, "path,time\nmain,1\nmain > solve,2\n")
    whole = aggregate(tmp_path / "whole.h5", file).path
    a, b = (
        aggregate(
            tmp_path / f"{name}.h5", file, "--query", f'MATCH (p) WHERE p."name" = "{name}"'
        ).path
        for name in ("main", "solve")
    )
    assert aggregate(tmp_path / "both.h5", a, whole).paths() == [("main",), ("main", "solve")]
    assert "taken from the first alone" in aggregate(tmp_path / "rivals.h5", a, b).log


def test_a_condition_only_narrows_the_nodes_of_a_table(tmp_path):
    file = table(tmp_path, "path,time (inc)\nmain,10\nmain > a,8\nmain > b,1\n")
    steps = [{"op": "hot_path"}, {"op": "filter_nodes", "table": "hot_path", "where": "depth > 0"}]
    assert run_steps(tmp_path / "r.h5", [file], steps).paths() == [("a",)]


def test_a_purged_run_stays_though_another_table_has_its_values(tmp_path):
    nights = {f"{n}.csv": f"path,Ir,meta:n\nmain,100,1\nmain,20{n},2\n" for n in (1, 2)}
    folder = write_files(tmp_path / "in", nights)
    for night in nights:
        result = aggregate(tmp_path / "r.h5", f"{folder}/*.csv", "--update")
        assert len(result.files()) == 4
        (folder / night).unlink()


def test_one_spelling_of_two_types_is_one_group(tmp_path):
    profiles = {f"{n}.cali": cali({"main": 1.0}, {"cfl": x}) for n, x in enumerate([2.0, "2.0"])}
    inputs = [write_files(tmp_path / "in", profiles)]
    assert aggregate(tmp_path / "r.h5", *inputs, "--by", "cfl").columns("stats")["time_count"] == [
        2
    ]
    assert run_steps(tmp_path / "g.h5", inputs, [{"op": "group"}]).stored("metadata")["cfl"] == [
        "2.0"
    ]


def test_metadata_may_spell_a_date_without_dashes(tmp_path):
    days = ["2023-11-05", "20231106", 20231107, 20231031]
    profiles = {f"{n}.cali": cali({"main": 1.0}, {"day": day}) for n, day in enumerate(days)}
    folder = write_files(tmp_path / "in", profiles)
    assert len(aggregate(tmp_path / "r.h5", folder, "--where", "day >= '2023-11-01'").files()) == 3


def test_a_name_that_is_also_an_alias_is_pointed_out(tmp_path):
    aliased = cali({"main": {SPOT: 1.0}}, declare={SPOT: {"alias": "time"}})
    folder = write_files(tmp_path / "in", {"a.cali": aliased, "b.cali": cali({"main": 1.0})})
    assert "'time' leaves out the profiles" in aggregate(tmp_path / "r.h5", folder).log


def test_no_library_is_loaded_from_the_working_folder(tmp_path):
    write_files(tmp_path, {"libstdc++.so.6": "no library"})
    assert run("--version", cwd=tmp_path).stdout.startswith("coppice ")
