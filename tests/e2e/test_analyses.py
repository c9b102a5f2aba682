"""The statistical steps: against reference values, against SciPy, and on planted truths."""

import json
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from analysis_support import archive, on_one_and_three_ranks, run_steps, steps_file
from scipy import stats
from support import DATA, ROOT, Result, assert_identical, cali, corpus, error_of, read_csv, run


def tutorial(name):
    folder = corpus("tutorial")
    files = json.loads((folder / "expected/sets.json").read_text())[name]
    return [folder / file for file in files]


def expected(name, **wanted):
    rows = read_csv(corpus("tutorial/expected", name + ".csv"))
    rows = [row for row in rows if all(row[key] == value for key, value in wanted.items())]
    assert rows
    return rows


def keyed(result, table, *keys):
    rows = result.rows(table)
    found = {(" > ".join(row["node"]), *(row[key] for key in keys)): row for row in rows}
    assert len(found) == len(rows)
    return found


def check(got, row, columns, rel=1e-9, tiny=1e-15):
    """`columns` maps our names to those of the reference row, where empty is null."""
    for ours, theirs in columns.items():
        want = pytest.approx(float(row[theirs]), rel=rel, abs=tiny) if row[theirs] else None
        assert got[ours] == want, (ours, row)


def same(*names):
    return {name: name for name in names}


@pytest.mark.parametrize("name", ["O0", "O3", "XL4", "O0O3"])
def test_summaries_match_the_reference(tmp_path, name):
    summary = [
        "min",
        "max",
        "sum",
        "mean",
        "median",
        "var",
        "std",
        "p5",
        "p25",
        "p50",
        "p75",
        "p95",
    ]
    intervals = [f"ci95_{kind}_{end}" for kind in "zt" for end in ("low", "high")]
    box = ["iqr", "lower_fence", "upper_fence", "lower_whisker", "upper_whisker"]
    functions = [*summary, *intervals, *box, "shapiro_w", "shapiro_p"]
    pairs = [] if name == "XL4" else expected("correlation", set=name)
    partners = sorted({row["y"] for row in pairs})
    steps = [{"op": "stats", "functions": functions}, {"op": "outliers"}]
    steps += [
        {"op": "correlate", "with": other, "name": f"r{index}"}
        for index, other in enumerate(partners)
    ]
    result = on_one_and_three_ranks(tmp_path, tutorial(name), steps)
    table = keyed(result, "stats")

    def at(row):
        prefix = row["metric"] + "_"
        got = table[row["path"],]
        return {key.removeprefix(prefix): got[key] for key in got if key.startswith(prefix)}

    if name != "O0O3":
        for row in expected("stats_union" if name == "XL4" else "stats_" + name):
            check(at(row), row, {"count": "n", **same(*(key for key in functions if key in row))})
        outliers = {}
        for row in result.rows("outliers"):
            outliers.setdefault((" > ".join(row["node"]), row["metric"]), set()).add(row["profile"])
        for row in expected("boxplot", set=name):  # With the nulls on which Thicket gives NaN.
            check(at(row), row, {"p25": "q1", "p50": "q2", "p75": "q3", **same(*box)})
            files = {str(corpus("tutorial", file)) for file in row["outliers"].split(";") if file}
            assert outliers.get((row["path"], row["metric"]), set()) == files
    for row in [] if name == "XL4" else expected("shapiro", set=name):
        check(at(row), row, {"count": "n", "shapiro_w": "W", "shapiro_p": "p"}, rel=1e-6)
    tables = [keyed(result, f"r{index}", "metric") for index in range(len(partners))]
    for row in pairs:
        got = tables[partners.index(row["y"])][row["path"], row["x"]]
        check(got, row, {"kendall_tau": "kendall_tau_b", **same("n", "pearson_r", "spearman_rho")})
        check(got, row, same("pearson_p", "spearman_p", "kendall_p"), rel=1e-6)


def test_comparison_matches_the_reference(tmp_path):
    metrics = sorted({row["metric"] for row in expected("two_sample_O0_O3")})
    step = {
        "op": "compare",
        "new": "profile =~ '/O0/'",
        "base": "profile =~ '/O3/'",
        "metrics": metrics,
    }
    table = keyed(on_one_and_three_ranks(tmp_path, tutorial("O0O3"), [step]), "compare", "metric")
    means = {"mean_new": "mean_O0", "mean_base": "mean_O3"}
    for row in expected("two_sample_O0_O3"):
        got = table[row["path"], row["metric"]]
        check(got, row, {"n_new": "n_O0", "n_base": "n_O3", **means, "t": "welch_t"})
        check(got, row, {"df": "welch_df", "mann_whitney_u": "mannwhitney_U"})
        check(got, row, same("student_t", "student_df"))
        best = "mannwhitney_p_exact" if row["mannwhitney_p_exact"] else "mannwhitney_p_asymptotic"
        tests = {
            "p": "welch_p",
            "mann_whitney_p": best,
            "mann_whitney_p_normal": "mannwhitney_p_asymptotic",
        }
        check(got, row, {**tests, **same("student_p")}, rel=1e-6)
    for row in expected("scores_O0_O3"):
        check(table[row["path"], row["metric"]], row, same(*list(row)[2:]))
    for row in expected("diff_O0_O3"):
        check(table[row["path"], "time"], row, {**means, **same("difference", "ratio")})


def test_all_models_are_those_of_extrap(tmp_path):
    rows = expected("extrap_mpi")
    metrics = sorted({row["metric"] for row in rows})
    step = {"op": "model", "parameters": ["jobsize"], "metrics": metrics, "predict": [512]}
    result = on_one_and_three_ranks(tmp_path, tutorial("MPI"), [step])
    models, terms = keyed(result, "model", "metric"), keyed(result, "model_terms", "metric", "term")
    predictions = keyed(result, "model_predictions", "metric")
    points = keyed(result, "model_points", "metric", "jobsize")
    assert len(rows) == len(models) == 90
    for row in rows:
        key = row["path"], row["metric"]
        size = max(abs(point["mean"]) for at, point in points.items() if at[:2] == key)
        check(models[key], row, {"constant": "c0"}, rel=1e-6, tiny=1e-6 * size)
        check(models[key], row, {"rss": "RSS"}, rel=1e-6, tiny=1e-12 * size**2)
        check(models[key], row, {"smape": "SMAPE", "adjusted_r2": "AR2"}, rel=1e-6)
        check(predictions[key], row, {"predicted": "value_at_512"}, rel=1e-6)
        assert predictions[key]["negative"] == (float(row["value_at_512"]) < 0)
        assert models[key]["terms"] == bool(row["AR2"])
        if row["AR2"]:
            term = terms[(*key, 1)]
            check(term, row, {"coefficient": "c1", **same("log_exponent")}, rel=1e-6)
            assert term["exponent"] == float(Fraction(row["poly_exponent"]))
    assert any(row["negative"] for row in predictions.values())


@pytest.mark.parametrize("count", [3, 9, 60, 1500, 50_000])
def test_tests_and_coefficients_agree_with_scipy(tmp_path, count):
    random = np.random.default_rng(count)
    sides = np.arange(count + 3 + count // 3) >= count
    smooth = random.lognormal(0, 0.3, len(sides)) + 0.2 * sides / math.sqrt(count)
    samples = {"smooth": smooth, "tied": np.round(smooth * 5) + np.arange(len(sides)) % 2}
    other = np.round(smooth / math.sqrt(count) + random.normal(0, 0.2, len(sides)), 1)
    # One file of many profiles, from a pattern: far quicker to write than as many files.
    records = {"smooth": {"time": 0.125, "other": 0.375}, "tied": {"time": 0.625, "other": 0.375}}
    pattern = cali(records, {"side": "SIDE"}).decode()
    for index, mark in enumerate(["0.125", "0.625", "0.375", "SIDE"]):
        pattern = pattern.replace(mark, f"{{{index}}}")
    columns = (column.tolist() for column in (*samples.values(), other, sides))
    table = tmp_path / "runs.cali"
    table.write_text("".join(pattern.format(*row) for row in zip(*columns, strict=True)))
    functions = ["cv", "mad", "iqr", "geomean", "sem", "shapiro_w", "shapiro_p"]
    steps = [
        {"op": "compare", "base": "side == 'False'", "new": "side == 'True'", "metrics": ["time"]},
        {"op": "filter", "where": "side == 'False'"},
        {"op": "stats", "functions": functions, "metrics": ["time"]},
        {"op": "correlate", "metrics": ["time"], "with": "other"},
        {"op": "histogram", "metrics": ["time"], "rule": "sturges"},
    ]
    result = run_steps(tmp_path / "result.h5", [table], steps)
    welch_p = {}
    for path, values in samples.items():
        base, new, partner = values[:count], values[count:], other[:count]
        got = keyed(result, "compare")[path,]
        welch, student = stats.ttest_ind(new, base, equal_var=False), stats.ttest_ind(new, base)
        ranks = stats.mannwhitneyu(new, base, method="asymptotic")
        names = ["t", "p", "student_t", "student_p", "mann_whitney_u", "mann_whitney_p_normal"]
        assert [got[name] for name in names] == pytest.approx([*welch, *student, *ranks], rel=1e-6)
        welch_p[path] = welch.pvalue

        got = keyed(result, "correlate")[path,]
        names = ["pearson_r", "pearson_p", "spearman_rho", "spearman_p", "kendall_tau", "kendall_p"]
        tests = stats.pearsonr, stats.spearmanr, stats.kendalltau
        want = [number for test in tests for number in test(base, partner)]
        assert [got[name] for name in names] == pytest.approx(want, rel=1e-6, abs=1e-12)

        got = [keyed(result, "stats")[path,]["time_" + name] for name in functions]
        want = [stats.variation(base, ddof=1), stats.median_abs_deviation(base), stats.iqr(base)]
        assert got[:5] == pytest.approx([*want, stats.gmean(base), stats.sem(base)], rel=1e-9)
        if count <= 5000:  # SciPy's test works in single precision, and disowns p beyond this.
            assert got[5:] == pytest.approx(list(stats.shapiro(base)), rel=2e-3, abs=1e-6)

        bins = [row for row in result.rows("histogram") if row["node"] == (path,)]
        edges = [row["low"] for row in bins] + [bins[-1]["high"]]
        assert edges == pytest.approx(np.histogram_bin_edges(base, "sturges"), rel=1e-12)
        assert [row["count"] for row in bins] == np.histogram(base, edges)[0].tolist()
    low, high = sorted(welch_p.values())
    q = sorted(row["q"] for row in result.rows("compare"))
    assert q == pytest.approx([min(2 * low, high), high], rel=1e-6)


EVERY_STEP = [
    {"op": "histogram", "bins": 3},
    {"op": "outliers"},
    {"op": "correlate", "key": "jobsize"},
    {"op": "compare", "base": "jobsize <= 4", "new": "jobsize > 4"},
    {"op": "explain"},
    {"op": "scaling", "over": "jobsize"},
    {"op": "model", "parameters": ["jobsize"], "predict": [128, 256]},
    {"op": "cluster"},
    {"op": "cluster", "name": "alike", "of": "nodes", "functions": ["mean", "cv"]},
]


def test_groups_are_analysed_alone_and_alike_on_any_ranks(tmp_path):
    run("generate", tmp_path / "archive", "--profiles", 300, "--nodes", 80, "--spikes", 0.02)
    metrics = {"metrics": ["Total time", "Max time/rank (exc)"]}
    steps = [step | metrics | {"by": ["algorithm"]} for step in EVERY_STEP]
    whole = on_one_and_three_ranks(tmp_path, [tmp_path / "archive"], steps)
    only = {"op": "filter", "where": "algorithm == 'radix_sort'"}
    alone = run_steps(tmp_path / "alone.h5", [tmp_path / "archive"], [only, *steps])
    tables = [name for name in whole.tables() if "algorithm" in whole.fields(name)]
    assert len(tables) == 18
    for table in set(tables) - {"metadata"}:
        # Verdicts allow for all groups, and `explain` tries the keys that vary in any.
        names = [
            name for name in whole.fields(table) if "verdict" not in name and "cause" not in name
        ]
        rows = [row for row in whole.rows(table, names) if row["algorithm"] == "radix_sort"]
        assert rows and rows == alone.rows(table, names), table


def test_too_little_gives_null_and_the_count(tmp_path):
    nothing = [None] * 5
    columns = {
        "flat": {"time": [2.0] * 6, "other": [1, 2, 3, 4, 5, 6]},
        "gaps": {"time": [1, None, 2, 4, None, 9], "other": [1, 5, 2, 3, 5, None]},
        "lone": {"time": [3.0, *nothing], "other": [1] * 6},
        "none": {"time": [None] * 6, "other": [1] * 6},
        "wild": {"time": [1, 2, math.inf, 3, -math.inf, 4], "other": [1] * 6},
    }
    folder = archive(tmp_path, columns, jobsize=[1, 2, 4, 8, 16, 32], n=[7] * 6)
    steps = [step | {"metrics": ["time"], "by": ["n"]} for step in EVERY_STEP]
    steps += [
        {"op": "stats", "functions": ["shapiro_p", "iqr"]},
        {"op": "correlate", "name": "paired", "metrics": ["time"], "with": "other"},
    ]
    result = on_one_and_three_ranks(tmp_path, [folder], steps)

    def column(table, name):
        return [row[name] for row in result.rows(table)]

    assert column("correlate", "n (metadata)") == ["7"] * 5
    assert column("paired", "n") == [6, 3, 1, 0, 6]
    pearson = pytest.approx(stats.pearsonr([1, 2, 4], [1, 2, 3])[0])
    assert column("paired", "pearson_r") == [None, pearson, None, None, None]
    shapiro = pytest.approx(stats.shapiro([1, 2, 4, 9])[1], rel=1e-4)
    assert column("stats", "time_shapiro_p") == [None, shapiro, None, None, None]
    assert column("stats", "time_iqr")[1] == 3.5
    assert column("compare", "n_base") == [3, 2, 1, 0, 3]
    assert [p is None for p in column("compare", "p")] == [True, False, True, True, True]
    assert column("compare", "verdict") == [
        "unchanged",
        "undecided",
        "vanished",
        *["undecided"] * 2,
    ]
    assert column("model", "n") == [6, 4, 1, 0, 6]
    assert [formula is None for formula in column("model", "formula")] == [
        False,
        False,
        *[True] * 3,
    ]
    assert column("model", "adjusted_r2")[0] is None
    assert set(column("explain", "share")) == {None}
    assert [
        (row["n"], row["count"]) for row in result.rows("histogram") if row["node"] == ("none",)
    ] == [(0, None)]


def test_unequal_sides_have_their_own_counts_and_true_distances(tmp_path):
    base, new = [10.2, 9.6, 10.1, 10.4, 9.9, 9.7, 10.3], [11.0, 12.5, 10.6]
    folder = archive(tmp_path, {"main": base + new}, side=["a"] * 7 + ["b"] * 3)
    step = {"op": "compare", "base": "side == 'a'", "new": "side == 'b'"}
    [row] = run_steps(tmp_path / "result.h5", [folder], [step]).rows("compare")
    assert [row["t"], row["p"]] == pytest.approx(list(stats.ttest_ind(new, base, equal_var=False)))
    assert row["student_p"] < 0.05 < row["p"]
    grid = np.linspace(0, 25, 100_001)
    first, second = (stats.norm(np.mean(x), np.std(x, ddof=1)).pdf(grid) for x in (base, new))
    distance = math.sqrt(1 - np.sqrt(first * second).sum() * grid[1])
    assert [row["hellinger"], row["hellinger_squared"]] == pytest.approx([distance, distance**2])


def test_negative_predictions_are_flagged_and_nodes_ranked(tmp_path):
    ranks = [2, 4, 8, 16, 32]
    columns = {
        "falls": [100 - 2 * p for p in ranks],
        "flat": [50] * 5,
        "grows": [p * p for p in ranks],
    }
    step = {"op": "model", "parameters": "p", "predict": [4, 100]}
    result = run_steps(tmp_path / "result.h5", [archive(tmp_path, columns, p=ranks)], [step])
    assert result.by_node("negative", "model") == {
        ("falls",): True,
        ("flat",): False,
        ("grows",): False,
    }
    names = ["p", "rank", "node", "predicted", "negative"]
    assert [list(row.values()) for row in result.rows("model_predictions", names)] == [
        [p, rank, (node,), pytest.approx(cost), cost < 0]
        for p, costs in {
            4: {"falls": 92, "flat": 50, "grows": 16},
            100: {"grows": 10_000, "flat": 50, "falls": -100},
        }.items()
        for rank, (node, cost) in enumerate(costs.items(), 1)
    ]


def test_scaling_with_repeats(tmp_path):
    folder = archive(tmp_path, {"main": [3, 7, 5, 9, 3, 2]}, cores=[16, 4, 8, 4, 16, "many"])
    steps = [
        {"op": "scaling", "over": "cores", "kind": kind, "name": kind}
        for kind in ("strong", "weak")
    ]
    result = run_steps(tmp_path / "result.h5", [folder], steps)
    assert "left out 1 profile without a number or a date as 'cores'; one has 'many'" in result.log
    assert result.columns("strong", ["scale", "n", "mean", "ideal", "speedup", "efficiency"]) == {
        "scale": [4, 8, 16],
        "n": [2, 1, 2],
        "mean": [8, 5, 3],
        "ideal": [8, 4, 2],
        "speedup": [1, 8 / 5, 8 / 3],
        "efficiency": [1, 4 / 5, 2 / 3],
    }
    assert result.columns("weak", ["ideal", "efficiency"]) == {
        "ideal": [8] * 3,
        "efficiency": [1, 8 / 5, 8 / 3],
    }
    assert result.fields("strong")["ideal"]["unit"] == "sec"


def laws(result):
    """Region -> the set of its factors: (parameter, exponent, exponent of the logarithm)."""
    found = {}
    for row in result.rows("model_terms"):
        factor = row["parameter"], row["exponent"], row["log_exponent"]
        found.setdefault(row["node"][-1], set()).update([factor] if row["term"] else [])
    return found


def test_the_scaling_job_recovers_the_laws_of_its_data(tmp_path):
    run("run", ROOT / "jobs/scaling.toml", "-o", tmp_path / "result.h5")
    result = Result(tmp_path / "result.h5")
    planted = {
        ("jobsize", -1, 0): "compute_fluxes solve_pressure multiply precondition partition",
        ("jobsize", -0.5, 0): "exchange_halo MPI_Waitall",
        None: "flow_solver setup read_mesh time_step",
        ("jobsize", 0, 1): "MPI_Allreduce",
        ("jobsize", 1, 0): "write_output",
    }
    assert laws(result) == {
        name: {law} - {None} for law, names in planted.items() for name in names.split()
    }
    assert result.rows("model_predictions")[0]["node"][-1] == "write_output"
    efficiency = keyed(result, "scaling", "scale")["flow_solver > time_step > compute_fluxes", 64]
    assert efficiency["efficiency"] == pytest.approx(1, abs=0.05)


def test_laws_of_two_parameters_are_recovered(tmp_path):
    sizes = ",".join(str(2**power) for power in range(20, 25))
    run("generate", tmp_path / "archive", "--profiles", 90, "--program", "solver", "--sizes", sizes)
    step = {
        "op": "model",
        "parameters": ["jobsize", "problem_size"],
        "metrics": ["Avg time/rank (exc)"],
        "negative_exponents": True,
        "predict": {"jobsize": 256, "problem_size": 2**28},
    }
    result = run_steps(tmp_path / "result.h5", [tmp_path / "archive"], [step])
    found = laws(result)
    assert found["multiply"] == {("jobsize", -1, 0), ("problem_size", 1, 0)}
    assert found["MPI_Waitall"] == {("jobsize", -0.5, 0), ("problem_size", 0.5, 0)}
    assert found["read_mesh"] == {("problem_size", 1, 0)}
    assert found["MPI_Allreduce"] == {("jobsize", 0, 1)}
    assert found["setup"] == set()
    predicted = {row["node"][-1]: row["predicted"] for row in result.rows("model_predictions")}
    assert [predicted["read_mesh"], predicted["MPI_Allreduce"]] == pytest.approx(
        [0.04 * 256, 0.16 * 8], rel=0.05
    )


def test_causes_and_groups_are_recovered(tmp_path):
    compilers = ["--metadata", "compiler=gcc,clang,icx"]
    run(
        "generate",
        tmp_path / "archive",
        "--profiles",
        1200,
        "--ranks",
        8,
        "--program",
        "solver",
        *compilers,
        "--missing",
        0.05,
    )
    own = {"metrics": ["Avg time/rank (exc)"]}
    steps = [
        {"op": "explain", **own},
        {"op": "cluster"},
        {"op": "pivot", "metadata": ["compiler"], **own},
    ]
    result = run_steps(tmp_path / "result.h5", [tmp_path / "archive"], steps)
    best = {row["node"][-1]: row for row in result.rows("explain") if row["rank"] == 1}
    for region in ("multiply", "precondition", "compute_fluxes", "partition"):
        assert (best[region]["key"], best[region]["levels"]) == ("compiler", 3)
        assert best[region]["share"] > 0.5
    assert best["MPI_Allreduce"]["share"] < 0.02
    compiler = {row["profile"]: row["compiler"] for row in result.rows("pivot")}
    pairs = Counter((row["cluster"], compiler[row["profile"]]) for row in result.rows("cluster"))
    assert sorted(pairs.values()) == [400] * 3


def test_nodes_cluster_by_their_statistics(tmp_path):
    random = np.random.default_rng(1)
    columns = {
        f"{level}_{copy}": random.normal(level, 0.02 * level, 8)
        for level in (1, 30, 900)
        for copy in range(5)
    }
    result = run_steps(
        tmp_path / "result.h5", [archive(tmp_path, columns)], [{"op": "cluster", "of": "nodes"}]
    )
    assert result.columns("cluster")["cluster"] == [0] * 5 + [1] * 5 + [2] * 5
    assert result.columns("cluster_centres")["mean"] == pytest.approx([1, 30, 900], rel=0.02)
    assert all(row["silhouette"] > 0.9 and row["k"] == 3 for row in result.rows("cluster_summary"))


def test_outlying_profiles_are_ranked(tmp_path):
    calm = [10, 11, 12, 13, 14, 15, 16]
    columns = {"a": [*calm, 90, 13], "b": [*calm, -40, 70], "c": [*calm, None, 12]}
    result = run_steps(tmp_path / "result.h5", [archive(tmp_path, columns)], [{"op": "outliers"}])
    assert result.columns("outliers")["value"] == [90, -40, 70]
    spread = stats.median_abs_deviation(columns["a"], scale="normal")
    assert result.rows("outliers")[0]["score"] == pytest.approx((90 - 13) / spread)
    ranking = [
        (row["profile"][-6], row["outliers"], row["values"])
        for row in result.rows("outliers_profiles")
    ]
    assert ranking == [("7", 2, 2), ("8", 1, 3)]


def test_the_builds_job_finds_the_slower_region(tmp_path):
    run("run", ROOT / "jobs/builds.toml", "-o", tmp_path / "result.h5")
    rows = Result(tmp_path / "result.h5").rows("compare")
    [cause] = [row for row in rows if row["is_cause"]]
    assert cause["node"][-1] == "precondition" and cause["ratio_low"] < 1.25 < cause["ratio_high"]
    assert {row["cause"] for row in rows if row["verdict"] == "regression"} == {cause["node"]}
    log = run(
        "run",
        ROOT / "jobs/builds.toml",
        "-o",
        tmp_path / "gated.h5",
        "--set",
        "gate=true",
        status=4,
    ).stderr
    assert log.count("regression: ") == 1 and "> precondition: Avg time/rank went from" in log
    assert_identical(Result(tmp_path / "result.h5"), Result(tmp_path / "gated.h5"))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"op": "histogram", "bins": 3, "width": 1}], "exactly one of"),
        ([{"op": "correlate", "key": "compiler"}], "a number or a date in no profile"),
        ([{"op": "compare", "base": "jobsize == 3", "new": "true"}], "no profile meets"),
        ([{"op": "explain", "keys": ["jobsise"]}], "jobsize"),
        ([{"op": "model", "parameters": list("abcd")}], "1 to 3 parameters"),
        ([{"op": "model", "parameters": list("ab"), "predict": [4]}], "for each parameter"),
        (
            [{"op": "outliers"}, {"op": "stats", "name": "outliers_profiles"}],
            "'outliers_profiles' too",
        ),
        ([{"op": "stats", "name": "cluster_summary"}, {"op": "cluster"}], "'cluster_summary' too"),
    ],
)
def test_wrong_steps_are_refused(tmp_path, steps, message):
    job = steps_file(tmp_path / "job.toml", steps)
    error = error_of("run", job, DATA / "scaling", "-o", tmp_path / "result.h5", status=2)
    assert message in error and "job.toml:" in error
