"""What steps must get right where Thicket does not, and what they say about a wrong job."""

import os
import shutil

import pytest
from job_support import refusal, run_alike, run_job, step
from support import DATA, aggregate, assert_identical, cali, names_of, write_files

INCLUSIVE = "sum#inclusive#sum#time.duration"
EXCLUSIVE = "sum#scale#sum#time.duration.ns"
ALIASES = {INCLUSIVE: {"alias": "T"}, EXCLUSIVE: {"alias": "T (exc)"}}


@pytest.fixture
def job(tmp_path):
    """Runs steps on profiles, each given as its bytes or as the records of `cali`."""

    def job(profiles, *steps, runner=run_job, **options):
        shutil.rmtree(tmp_path / "in", ignore_errors=True)
        files = {
            f"{number}.cali": each if isinstance(each, bytes) else cali(each)
            for number, each in enumerate(profiles)
        }
        return runner(tmp_path, write_files(tmp_path / "in", files), *steps, **options)

    return job


def by_path(result, column, table="stats"):
    return {" > ".join(node): value for node, value in result.by_node(column, table).items()}


def spot(times):
    """From path to (inclusive, exclusive), under aliases that hide which is which."""
    records = {
        path: {INCLUSIVE: total, EXCLUSIVE: own, "max#size": 10.0}
        for path, (total, own) in times.items()
    }
    return cali(records, declare=ALIASES)


TWO_WAITS = spot(
    {
        "main": (10.0, 1.0),
        "main > a": (5.0, 3.0),
        "main > a > wait": (2.0, 2.0),
        "main > b": (4.0, 1.0),
        "main > b > wait": (3.0, 3.0),
    }
)
NO_MIDDLE = step("filter_nodes", where="name in ['main', 'wait']")


def test_only_additive_metrics_add_up_where_nodes_merge(job):
    result = job([TWO_WAITS], NO_MIDDLE)
    assert by_path(result, "T (exc)", "perf") == {"main": 1, "main > wait": 5}
    assert by_path(result, "max#size", "perf") == {"main": 10}
    assert not [name for name in result.fields("perf") if "(inc)" in name]
    assert "inclusive already" in job([TWO_WAITS], step("inclusive", metrics="T"), runner=refusal)
    assert "does not add up" in job(
        [TWO_WAITS], step("inclusive", metrics="max#size"), runner=refusal
    )


def test_a_measured_value_is_kept_beside_the_rebuilt_one(job):
    result = job([TWO_WAITS], NO_MIDDLE)
    assert by_path(result, "T", "perf") == {"main": 10, "main > wait": 5}
    assert by_path(result, "T (recomputed)", "perf") == {"main": 6, "main > wait": 5}


def test_percentiles_stay_with_their_node_after_a_merge(job):
    profiles = [{"z > wait": 1.0 * n, "a > wait": 10.0 * n, "z > send": 0.5 * n} for n in (1, 2, 3)]
    leaves = step("filter_nodes", where="is_leaf")
    result = job(profiles, leaves, step("stats", functions=["p50", "median"]))
    assert by_path(result, "time_p50") == by_path(result, "time_median") == {"send": 1, "wait": 22}


def test_steps_compose_and_statistics_follow_the_rows(job):
    result = job(
        [TWO_WAITS],
        step("stats", name="before", functions="mean"),
        step("stats", functions="mean"),
        step("filter_nodes", where="`T (exc)_mean` != 1 or depth == 0"),
        step("query", match='MATCH (p) WHERE NOT p."name" = "a"'),
        step("query", match='MATCH (p) WHERE p."T" > 4'),
    )
    assert by_path(result, "T (exc)_mean") == {"main": 1, "main > wait": 5}
    assert result.columns("before")["path"][2] == "main > a > wait"


def test_the_spelling_and_order_of_inputs_do_not_matter(tmp_path):
    write_files(tmp_path, {f"{n}.cali": cali({"m": 1.0 * n}, {"n": n, f"k{n}": 1}) for n in (1, 2)})
    join = step("join", by="n")
    plain = run_job(tmp_path, ["1.cali", "2.cali"], join)
    assert plain.rows("join") == [{"node": ("m",), "1|time": 1, "2|time": 2}]
    assert_identical(plain, run_job(tmp_path, ["./2.cali", tmp_path / "1.cali", "2.cali"], join))


def test_profiles_cannot_clash(tmp_path):
    # The MD5 sums of these two names start alike.
    names = ["run_44436.cali", "run_76851.cali"]
    write_files(tmp_path, {name: cali({"m": 1.0 + at}) for at, name in enumerate(names)})
    rows = run_job(tmp_path, names, step("pivot")).rows("pivot")
    assert [(os.path.basename(row["profile"]), row["m|time"]) for row in rows] == [
        (names[0], 1),
        (names[1], 2),
    ]


def test_metadata_keeps_its_text_and_compares_across_types(job):
    versions = ["2.10", "2.1", "007", "1234e56"]
    profiles = [cali({"m": 1.0}, {"v": v, "block": 128}) for v in versions]
    result = job(profiles, step("filter", where='block == "128"'), step("stats", by="v"))
    assert sorted(result.columns("stats")["v"]) == sorted(versions)


def test_a_filter_drops_the_nodes_that_no_profile_has(job):
    profiles = [cali({"m > a": 1.0}, {"n": 1}), cali({"m > b": 1.0}, {"n": 2, "only": 1})]
    result = job(profiles, step("filter", where="n == 1"))
    assert result.paths() == [("m",), ("m", "a")]
    assert list(result.fields("metadata")) == ["n"]


def test_groups_use_what_is_present(job):
    profiles = [
        cali({"m": 1.0, "m > a": 4.0}, {"g": 1}),
        cali({"m": 3.0, "m > b": {"bytes": 7}}, {"g": 1}),
        cali({"m": 5.0}, {"g": 2}),
    ]
    result = job(profiles, step("stats", name="by", by="g"), step("group", by="g"))
    assert [tuple(row.values()) for row in result.rows("by", ["g", "time_count", "time_sum"])] == [
        ("1", 2, 4),
        ("2", 1, 5),
        ("1", 1, 4),
        ("1", 0, None),
    ]
    assert result.stored("perf")["time"] == [2, 5, 4, None]
    assert result.stored("metadata")["group_size"] == ["2", "1"]


def test_percentiles_are_named_by_their_value(job):
    functions = ["p29", "p57", "p99", "p99.9"]
    (row,) = job([{"m": 0.0}, {"m": 100.0}], step("stats", functions=functions)).rows("stats")
    assert [row[f"time_{name}"] for name in functions] == pytest.approx([29, 57, 99, 99.9])


def test_two_sets_of_runs_meet_by_node_and_lack_what_they_lack(job):
    old = [cali({"m": time, "m > gone": 1.0}, {"side": "old"}) for time in (4.0, 6.0)]
    result = job(
        [*old, cali({"m": 2.0}, {"side": "new"})],
        step("join", by="side", reduce="mean"),
        step("filter_nodes", table="join", where="`old|time` - `new|time` == 3"),
    )
    assert result.columns("join") == {
        "path": ["m", "m > gone"],
        "new|time": [2, None],
        "old|time": [5, 1],
    }
    assert result.paths() == [("m",)]


CHAIN = {"top": 1.0, "top > calc": 2.0, "top > calc > x": 3.0, "top > calc > x > calc": 4.0}
WHOLE = ["top", "top > calc", "top > calc > x", "top > calc > x > calc"]


@pytest.mark.parametrize(
    ("match", "mode", "kept"),
    [
        ('MATCH (p)->("*")->(q) WHERE p."name" = "top" AND q."name" = "calc"', "all", WHOLE),
        ('MATCH (p) WHERE p."bytes" IS NOT NAN', "all", WHOLE[1:2]),
        ('MATCH (p) WHERE p."bytes" IS NOT NAN', "any", WHOLE[:2]),
        ("MATCH (4)", "all", WHOLE),
        ('MATCH (p)->(q) WHERE p."name" = "x"', "all", WHOLE[2:]),
        ('MATCH (p) WHERE p IS LEAF AND p."name" = "calc"', "all", WHOLE[3:]),
        ('{MATCH (p) WHERE p."time" = 3} OR {MATCH (p) WHERE p IS LEAF}', "all", WHOLE[2:]),
        ('MATCH (p) WHERE p."name" =~ "[a-z]{3}$"', "all", WHOLE[:1]),
    ],
)
def test_queries_mean_what_they_say(job, match, mode, kept):
    profiles = [CHAIN, {"top": {"bytes": 1}, "top > calc": {"bytes": 1}}]
    profiles[0] = {**CHAIN, "top > calc": {"time": 2.0, "bytes": 1}}
    result = job(profiles, step("query", match=match, mode=mode, squash=False))
    assert result.columns("stats", ["node"])["node"] == list(map(names_of, kept))


def test_or_between_two_steps_of_a_query_is_refused(job):
    match = 'MATCH (p)->(q) WHERE p."name" = "top" OR q."name" = "x"'
    assert "OR" in job([CHAIN], step("query", match=match), runner=refusal).splitlines()[0]


def test_every_rank_counts_and_repeats_add_up(job):
    records = [
        ("m", {"time": time, "mpi.rank": rank}) for rank, time in ((0, 1.0), (1, 2.0), (1, 3.0))
    ]
    (row,) = job([records], step("reduce_ranks")).rows("perf")
    assert [row[f"time ({name})"] for name in ("min", "mean", "max", "sum")] == [1, 3, 5, 6]
    assert row["time (imbalance)"] == pytest.approx(5 / 3)


def test_a_region_without_a_record_stays_and_intersects(job):
    profiles = [
        cali({"m": 1.0, "m > inner > leaf": 2.0, f"m > {own}": 4.0}, {"side": own}) for own in "ab"
    ]
    result = job(profiles, step("intersect"), step("join", by="side"))
    assert result.paths() == [("m",), ("m", "inner"), ("m", "inner", "leaf")]
    assert by_path(result, "a|time", "join") == {"m": 1, "m > inner > leaf": 2}


def test_damaged_files_are_named_and_the_job_goes_on(job):
    whole = cali(CHAIN)
    cut = b"".join(whole.splitlines(keepends=True)[:-1])
    result = job([whole, cut, b""], step("flatten"), status=3)
    assert [os.path.basename(path) for path in result.stored("rejected")["path"]] == [
        "1.cali",
        "2.cali",
    ]
    assert "1.cali" in result.log and by_path(result, "time_sum")["calc"] == 6


def test_a_result_reads_back_as_it_is(tmp_path):
    result = run_job(
        tmp_path,
        DATA / "scaling",
        step(
            "derive", columns={"share": "`Total time` / root(`Total time`)", "void": "parent(rank)"}
        ),
        step("set_metadata", key="nothing", expression="if(jobsize > 99, 1)"),
        step("filter_nodes", where="depth != 1"),
        step("reduce_ranks"),
        step("group", by="jobsize"),
    )
    assert "'void' is missing in every row" in result.log
    assert_identical(result, aggregate(tmp_path / "again.h5", result.path))


def test_flatten_counts_recursion_once(job):
    profile = spot({"f": (9.0, 2.0), "f > g": (7.0, 3.0), "f > g > f": (4.0, 4.0)})
    result = job([profile], step("flatten"))
    assert by_path(result, "T", "perf") == {"f": 9, "g": 7}
    assert by_path(result, "T (exc)", "perf") == {"f": 6, "g": 3}


def test_ranks_agree_when_a_sum_overflows_on_one_of_them(job):
    exact = [("m > a", {"n": 2**53 + 1, "mpi.rank": rank}) for rank in range(3)]
    huge = [(path, {"n": 2**62, "omp.thread.id": at}) for at in range(3) for path in ("a", "m > a")]
    steps = step("stats", name="summed", over_ranks="sum"), step("flatten")
    result = job([exact, huge, {"b": 1.0}], *steps, runner=run_alike)
    assert result.stored("summed")["n_min"][-1] == pytest.approx(3 * 2**53)
    assert result.by_node("n_max")[("a",)] == 6 * 2.0**62


def test_select_keeps_the_weights_that_a_mean_needs(job):
    rows = [(0, 1.0, 3), (1, 5.0, 1)]
    records = [("m", {"avg#size": size, "count": n, "omp.thread.id": at}) for at, size, n in rows]
    assert job([records], step("select", metrics="avg#size")).by_node("avg#size_mean") == {
        ("m",): 2
    }


def test_paths_too_long_to_write_out_are_refused(job):
    deep = [(("x" * 3000,) * depth, 1.0) for depth in (1, 1000)]
    assert "limit of 1 GiB" in job([deep], step("pivot"), runner=refusal)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (step("filter", where="jobsize > > 4"), ":5: column 11: "),
        (step("query", match="MATCH (p) WHERE p.'name' == 'x'"), ":5: column 27: "),
        (step("fliter", where="1"), ":4: unknown op 'fliter'; did you mean 'filter'?"),
        (step("filter", wher="1"), ":5: unknown key 'wher'; did you mean 'where'?"),
        (step("filter", where="jobsise > 4"), "'jobsise'; did you mean 'jobsize'?"),
        (step("stats", metrics="Total tme"), "'Total tme'; did you mean 'Total time'?"),
        (step("stats", by="Cluster"), "'Cluster'; did you mean 'cluster'?"),
        (step("reroot", at="time_stp"), "'time_stp'; did you mean 'time_step'?"),
        (step("filter", where="jobsize > 999"), "keeps none of the 18 profiles"),
        (step("query", match='MATCH (p) WHERE p."name" = "x"'), "keeps no row of the 13 nodes"),
        (step("filter_nodes", where="depth > 9"), "keeps no row"),
        (step("join", by="jobsize"), "3 profiles have jobsize = '2'; say how"),
        (step("derive", columns={"Total time": "1"}), "none is ever overwritten"),
        (step("derive", columns={}), "'columns' is empty"),
        (step("hot_path", metric="Total time (exc)"), "follows an inclusive metric"),
        (step("reroot", add="a\0b"), "cannot hold the character zero"),
        (step("stats", name="perf"), "choose another name"),
    ],
)
def test_a_wrong_step_is_explained(tmp_path, wrong, message):
    assert message in refusal(tmp_path, DATA / "scaling", wrong)


def test_ranks_fail_together(job):
    profiles = [cali({"m": 1.0}, {"n": n}) for n in (1, 2, "many")]
    wrong = step("derive", columns={"x": "time * n"})
    assert "'many'" in job(profiles, wrong, runner=refusal, ranks=3)
