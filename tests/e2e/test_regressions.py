"""`coppice compare`, the step `changepoints`, and the gates."""

import csv
import io
import json
import re
import statistics
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from analysis_support import archive, on_one_and_three_ranks, run_steps
from scipy import stats
from support import COPPICE, DATA, ROOT, Result, aggregate, corpus, error_of, run, write_files

sys.path.append(str(ROOT / "tests/bench"))
from detection import DAY, FIRST_LAUNCH, HISTORIES, Trials, f1  # noqa: E402

BASELINE, CANDIDATE = DATA / "builds/baseline", DATA / "builds/candidate"
NIGHTLY = ROOT / "jobs/nightly.toml"
INCLUSIVE = "inclusive#sum#time.duration"


def noisy(*levels, seed=0):
    """Values with 1% noise: so many at one level, so many at the next, and so on."""
    means = np.repeat(levels[1::2], levels[::2])
    return means * np.random.default_rng(seed).normal(1, 0.01, len(means))


def compared(*words, status=0, **options):
    done = run("compare", *words, "--format", "json", status=status, **options)
    return json.loads(done.stdout), done.stderr


def verdicts(rows):
    return {row["path"]: row["verdict"] for row in rows}


def two_sides(folder, base, new, **options):
    return archive(folder / "base", base, **options), archive(folder / "new", new, **options)


@pytest.fixture
def mixed(tmp_path):
    base = {"bad": noisy(6, 1), "worse": noisy(6, 1), "good": noisy(6, 2), "same": noisy(6, 1)}
    new = {"bad": noisy(5, 1.2), "worse": noisy(5, 3), "good": noisy(5, 1), "same": noisy(5, 1)}
    base |= {"gone": noisy(6, 4), "shaky": [1, 2, 1, 3, 1, 2]}
    return two_sides(tmp_path, base, new | {"fresh": noisy(5, 5), "shaky": [3, 1, 2, 3, 2]})


def test_every_format_has_the_verdicts_worst_first(mixed):
    order = ["worse", "bad", "shaky", "good", "same", "fresh", "gone"]
    words = ["regression", "regression", "undecided", "improvement", "unchanged", "new", "vanished"]
    rows, _ = compared(*mixed, status=4)
    assert list(verdicts(rows).items()) == list(zip(order, words, strict=True))
    assert compared(*mixed, status=4, ranks=3)[0] == rows

    def shown(form):
        return run("compare", *mixed, "--format", form, status=4).stdout

    assert verdicts(csv.DictReader(io.StringIO(shown("csv")))) == verdicts(rows)
    for form in ("text", "markdown"):
        landmarks = re.findall(
            rf"\b(?:{'|'.join(order)}|New regions|Vanished regions)\b", shown(form)
        )
        assert landmarks == [*order[:5], "New regions", "fresh", "Vanished regions", "gone"]
        assert "2 regressions, 1 undecided, 1 improvement, 1 unchanged, 1 new" in shown(form)
    [suite] = ElementTree.fromstring(shown("junit"))
    assert [case.get("name") for case in suite] == order
    assert [case.get("name") for case in suite.iterfind("*[failure]")] == order[:2]
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["7", "2", "3"]


def test_names_stay_text(tmp_path):
    names = ["<b>&\"x'</b>]]>", "a|b", "`` [x](y) `", "=1+1", "\x01\x1b[0m\n\uffff\udcff", "c\\|d"]
    sides = two_sides(tmp_path, *({(name,): noisy(5, level) for name in names} for level in (1, 2)))

    def shown(form):
        return run("compare", *sides, "--format", form, status=4).stdout

    cases = {case.get("name") for case in ElementTree.fromstring(shown("junit")).iter("testcase")}
    assert len(cases) == 6 and cases > set(names[:4])
    lines = shown("markdown").splitlines()[4:]
    cells = [re.split(r"(?<!\\)\|", line)[1:-1] for line in lines]
    assert [len(row) for row in cells] == [8] * 6
    spans = {row[-1].strip() for row in cells}
    assert spans > {f"`{names[0]}`", "`a\\|b`", f"``` {names[2]} ```", "`c\\\\x7cd`"}
    assert "\x1b" not in shown("text") and "\n'=1+1," in shown("csv")


def test_the_deepest_region_takes_the_blame(tmp_path):
    def profile(leaf, own, seed):
        own_times = {"leaf": noisy(8, leaf, seed=seed), "rest": noisy(8, own, seed=seed + 1)}
        inner = own_times["leaf"] + 1
        times = {"main": inner + own_times["rest"], "main > inner": inner}
        times |= {"main > inner > leaf": own_times["leaf"], "main > io": noisy(8, 0.5, seed=seed)}
        return {path: {INCLUSIVE: values} for path, values in times.items()}

    leaf = "main > inner > leaf"
    for own, blamed in ((2, leaf), (4, "main")):
        sides = two_sides(tmp_path / str(own), profile(4, 2, 0), profile(6, own, 2))
        rows, _ = compared(*sides, status=4)
        causes = {row["path"]: row["cause"] for row in rows}
        assert causes == {leaf: leaf, "main > inner": leaf, "main": blamed, "main > io": None}
        assert rows[0]["is_cause"] and not rows[2]["is_cause"]
        report = ElementTree.fromstring(run("compare", *sides, "--format=junit", status=4).stdout)
        assert {case.get("name") for case in report.iterfind("*/*[failure]")} == {leaf, blamed}


def test_floors(tmp_path):
    base = {"slight": noisy(40, 100), "tiny": noisy(40, 2e-6), "plain": noisy(40, 1)}
    new = {"slight": noisy(40, 102), "tiny": noisy(40, 6e-6), "plain": noisy(40, 1.5)}
    sides = two_sides(tmp_path, base, new)

    def raised(*words):
        rows, _ = compared(*sides, *words, status=None)
        return {row["path"] for row in rows if row["verdict"] == "regression"}

    assert raised() == {"plain"}
    assert raised("--min-change", 0.01, "--min-difference", 0) == {"slight", "tiny", "plain"}
    assert raised("--min-change", 0.01, "--min-difference", 1) == {"slight"}
    assert "'min_change' must be" in error_of("compare", *sides, "--min-change=5%", status=2)


def test_higher_is_better_for_some_metrics(tmp_path):
    metrics = ["time", "moved", "Bandwidth", "score"]
    base, new = ({"main": dict.fromkeys(metrics, noisy(5, level))} for level in (2, 1))
    sides = two_sides(tmp_path, base, new, declare={"moved": {"unit": "GB/s"}})

    def raised(*words):
        rows, _ = compared(*sides, *(f"--metric={name}" for name in metrics), *words, status=4)
        return {row["metric"] for row in rows if row["verdict"] == "regression"}

    assert raised() == {"moved", "Bandwidth"}
    assert raised("--higher-is-better=score", "--lower-is-better=moved") == {"Bandwidth", "score"}


def test_few_new_runs_are_judged_by_the_spread_of_the_base(tmp_path):
    calm, wide = noisy(20, 1), 1 + 30 * (noisy(20, 1) - 1)
    base = {"calm": calm, "wide": wide, "exact": [7] * 20}
    sides = two_sides(tmp_path, base, {"calm": [1.1], "wide": [1.1], "exact": [8]})
    rows, _ = compared(*sides, status=4)
    assert verdicts(rows) == {"calm": "regression", "wide": "undecided", "exact": "regression"}
    t = (1.1 - calm.mean()) / calm.std(ddof=1) / (1 + 1 / 20) ** 0.5
    assert rows[1]["p_verdict"] == pytest.approx(2 * stats.t.sf(t, 19)) and rows[1]["p"] is None

    sides = two_sides(tmp_path / "spike", {"calm": calm}, {"calm": [1, 3, 1.01]})
    assert verdicts(compared(*sides)[0]) == {"calm": "undecided"}
    rows, log = compared(*two_sides(tmp_path / "one", {"main": [1]}, {"main": [2]}))
    assert verdicts(rows) == {"main": "undecided"} and "too few runs" in log


def test_inputs_of_any_kind_and_overlap(tmp_path):
    both = aggregate(tmp_path / "both.h5", DATA / "builds").path
    old = aggregate(tmp_path / "old.h5", BASELINE).path
    truth, log = compared(BASELINE, CANDIDATE, status=4)
    assert truth[0]["path"].endswith("precondition") and "warning" not in log
    conditions = ["--base", "build == 'baseline'", "--new", "build == 'candidate'"]
    for words, warning in (
        ([old, f"{CANDIDATE}/*.cali"], ""),
        ([both, both, *conditions], ""),
        ([both, DATA / "builds", *conditions], ""),
        ([both, CANDIDATE], "6 profiles in both base and new, counted only as new"),
        ([old, both], "6 profiles in both base and new, counted only as base"),
        ([BASELINE, DATA / "builds"], "counted only as base"),
    ):
        rows, log = compared(*words, status=4)
        assert rows == truth and warning in log
    assert compared(both, CANDIDATE, status=4, ranks=3)[0] == truth
    rows, log = compared(old, BASELINE)
    assert set(verdicts(rows).values()) == {"unchanged"} and "the same profiles" in log
    assert "no profile in NEW meets" in error_of("compare", both, old, *conditions, status=2)
    assert "INPUT" in error_of("compare", both, status=2)


def test_a_regression_wins_over_a_rejection(tmp_path):
    broken = write_files(tmp_path, {"cut.cali": "__rec=node,id="}) / "cut.cali"
    for name, status in ((CANDIDATE, 4), (BASELINE, 3)):
        files = write_files(tmp_path, {"list": f"{name}\n{broken}\n"})
        run("compare", BASELINE, f"@{files}/list", status=status)


def launches(nights, runs=1):
    """Runs an hour apart, from 23:00 on."""
    hours = (24 * night + 23 + index for night in range(nights) for index in range(runs))
    return [FIRST_LAUNCH + 3600 * hour for hour in hours]


def test_a_shift_is_dated_and_explained(tmp_path):
    spiky = noisy(120, 1, seed=1)
    spiky[30:33] = 3  # All runs of one night.
    columns = {"slower": noisy(60, 1, 60, 1.2), "spiky": spiky, "faster": noisy(90, 2, 30, 1)}
    folder = archive(
        tmp_path,
        columns,
        launchdate=launches(40, 3),
        compiler=["gcc-12"] * 57 + ["gcc-13"] * 63,
        libraries=["[libm.so,libmpi.so.1]"] * 90 + ["[libm.so,libmpi.so.2]"] * 30,
        commit=[f"c{run // 3}" for run in range(120)],
        job=range(120),
    )
    step = {"op": "changepoints", "order": "launchdate"}
    faster, slower = on_one_and_three_ranks(tmp_path, [folder], [step]).rows("changepoints")
    assert (slower["node"], slower["at"]) == (("slower",), str(launches(40, 3)[60]))
    assert [Path(slower[f"profile_{side}"]).stem for side in ("before", "after")] == [
        "00059",
        "00060",
    ]
    medians = np.median(columns["slower"].reshape(40, 3), axis=1)
    levels = [np.median(medians[:20]), np.median(medians[20:])]
    assert [slower["before"], slower["after"]] == pytest.approx(levels)
    assert slower["relative_change"] == pytest.approx(levels[1] / levels[0] - 1)
    assert slower["changed"] == "compiler: gcc-12 -> gcc-13; commit: c19 -> c20"
    assert faster["changed"] == "libraries: libmpi.so.1 -> libmpi.so.2; commit: c29 -> c30"
    summary = [(row["verdict"], row["n_before"], row["recent"]) for row in (slower, faster)]
    assert summary == [("regression", 20, False), ("improvement", 30, True)]


def test_order_in_any_spelling(tmp_path):
    forms = ["%Y-%m-%d", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%Y/%m/%d 01:00", "%a %b %d %T %Y"]
    nights = np.random.default_rng(0).permutation(50).tolist()
    seconds = [FIRST_LAUNCH + DAY * (night - 20) for night in nights]
    days = [time.strftime(forms[at % 6], time.gmtime(when)) for at, when in enumerate(seconds)]
    days[0], numbers = seconds[0], [str(night - 5) for night in nights]
    folder = archive(tmp_path, {"main": noisy(27, 1, 23, 2)[nights]}, day=days, number=numbers)
    steps = [{"op": "changepoints", "order": key, "name": key} for key in ("day", "number")]
    result = run_steps(tmp_path / "result.h5", [folder], steps)
    assert result.columns("day")["at"] == [days[nights.index(27)]]
    assert result.columns("number")["at"] == ["22"]


@pytest.mark.parametrize(
    ("levels", "status"),
    [
        ((37, 1, 3, 1.2), 4),
        ((30, 1, 10, 1.2), 4),
        ((38, 1, 2, 1.2), 0),  # It may be a spike.
        ((29, 1, 11, 1.2), 0),  # It is old news.
        ((32, 1, 4, 1.3, 4, 1), 0),  # It was undone.
        ((35, 1, 5, 0.8), 0),
        ((15, 1, 5, 1.2), 0),  # The region has not run for twenty nights.
    ],
)
def test_the_gate_trips_on_recent_regressions(tmp_path, levels, status):
    times = [*noisy(*levels), *[None] * 20][:40]
    folder = archive(tmp_path, {"main": times, "other": noisy(40, 1)}, launchdate=launches(40))
    log = run("run", NIGHTLY, folder, "-o", tmp_path / "result.h5", status=status).stderr
    assert ("regression: main: time went from" in log) == (status == 4)
    assert bool(Result(tmp_path / "result.h5").rows("changepoints")) == (levels[2] > 2)


def test_the_nightly_job(tmp_path):
    folder, output = tmp_path / "archive", tmp_path / "result.h5"
    recipe = ["--program=solver", "--ranks=4,16", "--interval=43200", "--slow=precondition=1.3@70"]
    run("generate", folder, "--profiles", 1, *recipe)
    run("run", NIGHTLY, folder, "-o", output)
    assert Result(output).rows("changepoints") == [] and Result(output).rows("stats")

    run("generate", folder, "--profiles", 80, *recipe)
    stored = aggregate(tmp_path / "archive.h5", folder).path
    settings = ["--set", "by=application, jobsize", "--set", "metrics=Avg time/rank,Total time"]
    log = run("run", NIGHTLY, stored, "-o", output, *settings, status=4, ranks=2).stderr
    assert log.count("regression: ") == log.count("> precondition (application") == 4
    assert "at launchdate 2024-02-05T00:00:00Z" in log
    assert {row["cause"][-1] for row in Result(output).rows("changepoints")} == {"precondition"}
    write_files(folder, {"cut.cali": "__rec=node,id="})
    run("run", NIGHTLY, folder, "-o", output, *settings, status=4)
    run("run", NIGHTLY, folder, "-o", output, *settings, "--set", "gate=false", status=3)


@pytest.fixture
def trials(tmp_path):
    return Trials(Path(COPPICE), tmp_path)


def test_drift_is_the_correlation_of_the_noise(tmp_path, trials):
    folder = trials.generate("archive", 3000, 1, "--drift", 0.6)
    values = np.array(aggregate(tmp_path / "all.h5", folder).columns("perf")["Total time"])
    assert stats.pearsonr(values[1:], values[:-1])[0] == pytest.approx(0.6, abs=0.05)
    assert stats.variation(values) == pytest.approx(0.02, rel=0.1)


def test_shifts_are_found_and_noise_is_not(trials):
    false, *found = (trials.share_found(history, 1000, 0.2) for history in list(HISTORIES)[:4])
    assert false <= 0.01 and min(found) >= 0.95


def test_gates_over_many_nodes_seldom_trip(trials):
    assert trials.compare_trips((5, 5), 100) <= 0.05
    assert trials.compare_trips((5, 5), 3, factor=1.25) == 1
    assert trials.false_mornings(1) == 0


def test_labelled_series(trials):
    assert f1([{10, 50}, set()], {12, 13, 80}) == pytest.approx(2 / (2 + 6 / 5))
    scores = trials.f1_scores(corpus("changepoints"))
    del scores["tigerbeetle"]
    assert len(scores) == 13 and statistics.mean(scores.values()) > 0.727
