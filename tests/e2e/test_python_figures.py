"""What the figures draw, against values read with plain h5py."""

import collections
import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import cbook, pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from python_support import BUILDS, STUDY, TIME, awkward_result, canvas, coppice, draw, history, job
from support import DATA, ROOT, cali, corpus, read_csv, run, write_files

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
approx = pytest.approx


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return job(tmp_path_factory.mktemp("study"), STUDY, DATA / "scaling")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return awkward_result(tmp_path_factory.mktemp("awkward"))


def values(plain, name, metric=TIME, key=None):
    """A node's values in the order of the profiles; with a key, for each of its values."""
    rows, nodes = plain.stored("perf"), plain.stored("nodes")["name"]
    keys, found = key and plain.stored("metadata")[key], collections.defaultdict(list)
    for node, profile, value in zip(rows["node"], rows["profile"], rows[metric], strict=True):
        if nodes[node] == name:
            found[int(keys[profile]) if key else None].append(value)
    return dict(sorted(found.items())) if key else found[None]


def texts(artists):
    return [each.get_text() for each in artists]


def marked(ax, gid):
    return [each for each in ax.get_children() if each.get_gid() == gid]


def assert_legible(ax):
    """No text is cut off or covers its neighbour, and the data has room."""
    figure = ax.figure
    FigureCanvasAgg(figure).draw()
    outer = figure.get_tightbbox(figure.canvas.get_renderer())
    assert min(outer.x0, outer.y0) > -0.01 and all(outer.p1 < figure.get_size_inches() + 0.01)
    assert ax.get_position().width > 0.2 and ax.get_position().height > 0.25
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [each.get_window_extent() for each in labels if each.get_rotation() == 0]
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes) if a.width and b.width)


def test_histogram_counts_the_profiles(study):
    plain, result = study
    ax = draw("histogram", result, node="multiply", bins=4)
    counts, edges = np.histogram(values(plain, "multiply"), 4)
    drawn = ax.patches[0].get_data()
    assert list(drawn.values) == list(counts) and drawn.edges == approx(edges)
    assert ax.get_xlabel() == f"{TIME} [s]"


def test_histogram_takes_the_steps_bins(tmp_path):
    steps = f'op = "histogram"\nname = "mine"\nmetrics = ["{TIME}"]\nwidth = 7'
    plain, result = job(tmp_path, steps, DATA / "scaling")
    rows = [row for row in plain.rows("mine") if row["node"] == ("flow_solver",)]
    drawn = draw("histogram", result).patches[0].get_data()
    assert list(drawn.values) == [row["count"] for row in rows]
    assert list(drawn.edges[:-1]) == [row["low"] for row in rows]


def test_heatmap_has_a_cell_for_each_node_and_group(study):
    plain, result = study
    ax = draw("heatmap", result, by="jobsize", stat="max", top=5)
    names = texts(ax.get_yticklabels())
    assert len(names) == 5 and names[0] == "flow_solver"
    assert texts(ax.get_xticklabels()) == ["2", "4", "8", "16", "32", "64"]
    expected = [max(each) for name in names for each in values(plain, name, key="jobsize").values()]
    assert list(ax.collections[0].get_array().ravel()) == expected


def test_boxes_are_matplotlibs_own(tmp_path):
    run("generate", tmp_path / "in", "--profiles", 90, "--program", "solver", "--spikes", 0.1)
    plain, result = job(tmp_path, 'op = "stats"\nby = ["jobsize"]', tmp_path / "in")
    ax = draw("box", result, node="multiply", by="jobsize")
    expected = cbook.boxplot_stats(list(values(plain, "multiply", key="jobsize").values()))
    for gid, names in {"boxes": "q1 q3", "whiskers": "whislo whishi", "medians": "med med"}.items():
        drawn = [path.vertices[:2, 0] for path in marked(ax, gid)[0].get_paths()]
        np.testing.assert_allclose(
            drawn, [[each[name] for name in names.split()] for each in expected]
        )
    fliers = sorted(np.concatenate([each["fliers"] for each in expected]))
    assert fliers and sorted(marked(ax, "outliers")[0].get_xdata()) == fliers


def test_a_violin_is_wide_where_the_values_are(tmp_path):
    times = [*np.linspace(1, 2, 30), *np.linspace(9, 10, 10)]
    files = {f"{at}.cali": cali({"main": float(time)}) for at, time in enumerate(times)}
    ax = draw("violin", job(tmp_path, 'op = "stats"', write_files(tmp_path / "in", files))[1])
    xs, ys = marked(ax, "violins")[0].get_paths()[0].vertices.T
    low, middle, high = (abs(ys[np.abs(xs - x).argmin()]) for x in (1.5, 5.5, 9.5))
    assert (
        (xs.min(), xs.max()) == (1, 10) and low / high == approx(3, rel=0.05) and middle < high / 5
    )
    assert marked(ax, "medians")[0].get_xdata() == approx([np.median(times)])


@pytest.mark.parametrize("metric", [TIME, f"{TIME} (exc)"])
def test_flame_and_breakdown_divide_the_mean_profile(study, metric):
    plain, result = study
    ax = draw("flame", result, metric=metric)
    widths = sorted(np.ptp(path.vertices[:, 0]) for path in ax.collections[0].get_paths())
    expected = sorted(np.mean(values(plain, path[-1])) for path in plain.paths())
    assert widths == approx(expected[-len(widths) :], rel=1e-4) and len(widths) > 9

    ax = draw("breakdown", result, metric=metric)
    assert ax.get_xlabel() == "jobsize"
    parts = dict(zip(texts(ax.get_legend().get_texts())[::-1], ax.containers, strict=True))
    own, whole = (
        values(plain, name, key="jobsize").values() for name in ("multiply", "flow_solver")
    )
    assert parts["multiply"].datavalues == approx([np.mean(each) for each in own], rel=1e-4)
    tops = [bar.get_y() + bar.get_height() for bar in ax.containers[-1]]
    assert tops == approx([np.mean(each) for each in whole], rel=1e-4)


def test_a_region_that_few_profiles_have_counts_for_those(tmp_path):
    files = {
        f"{at}.cali": cali({"main": 1.0} | ({} if at else {"main > rare": 8.0})) for at in range(4)
    }
    result = job(tmp_path, 'op = "stats"', write_files(tmp_path / "in", files))[1]
    assert [each.datavalues[0] for each in draw("breakdown", result).containers] == [1, 2]
    assert [each.datavalues[0] for each in draw("breakdown", result, depth=0).containers] == [3]
    assert draw("flame", result).get_xlim() == (0, 3)
    assert draw("flame", result, node="rare").get_xlim() == (0, 8)


def test_breakdown_stops_above_a_crowd_of_small_regions(tmp_path):
    records = {f"main > {half} > {at}": 1.0 for half in "ab" for at in range(30)}
    result = job(tmp_path, 'op = "stats"', write_files(tmp_path / "in", {"a.cali": cali(records)}))[
        1
    ]
    assert [each.datavalues[0] for each in draw("breakdown", result).containers] == [30, 30]


def test_top_down_shares_are_stacked(tmp_path):
    shares = {"retiring": 0.4, "frontend_bound": 0.1, "backend_bound": 0.3, "bad_speculation": 0.2}
    profile = cali({"main": {f"any#topdown.{name}": share for name, share in shares.items()}})
    result = job(tmp_path, 'op = "stats"', write_files(tmp_path / "in", {"a.cali": profile}))[1]
    bars = draw("breakdown", result, topdown=True).containers
    assert [each.datavalues[0] for each in bars] == approx(list(shares.values()))


def test_scatter_and_parallel_pair_values_by_profile(study):
    plain, result = study
    times = values(plain, "setup")
    ranks = [int(each) for each in plain.stored("metadata")["jobsize"]]
    for x, xs in {"jobsize": ranks, "Total time": values(plain, "setup", "Total time")}.items():
        points = draw("scatter", result, node="setup", x=x).lines[0].get_xydata()
        assert points.tolist() == [list(pair) for pair in zip(xs, times, strict=True)]
    lines = draw("parallel", result, node="setup", by="jobsize").collections[0].get_segments()
    expected = zip(np.log2(ranks), times, strict=True)
    expected = [(0.03 + 0.94 * (p - 1) / 5, (t - min(times)) / np.ptp(times)) for p, t in expected]
    np.testing.assert_allclose(sorted(tuple(line[:, 1]) for line in lines), sorted(expected))


def test_scaling_has_the_measurements_the_ideal_and_the_model(study):
    plain, result = study
    ax = draw("scaling", result, node="multiply")
    means = {
        ranks: np.mean(each) for ranks, each in values(plain, "multiply", key="jobsize").items()
    }
    np.testing.assert_allclose(marked(ax, "measured")[0].get_xydata(), list(means.items()))
    assert marked(ax, "ideal")[0].get_ydata() == approx([means[2] * 2 / ranks for ranks in means])
    fitted, predicted = (
        next(row[column] for row in plain.rows(table) if row["node"][-1] == "multiply")
        for table, column in (("model_points", "fitted"), ("model_predictions", "predicted"))
    )
    curve = marked(ax, "model")[0].get_xydata()
    np.testing.assert_allclose(curve[[0, -1]], [(2, fitted), (256, predicted)])
    alone = draw("scaling", result, node="multiply", table="model")
    for gid in ("measured", "model"):
        assert marked(alone, gid)[0].get_xydata() == approx(marked(ax, gid)[0].get_xydata())
    speedups = marked(draw("scaling", result, node="multiply", show="speedup"), "measured")[0]
    assert speedups.get_ydata() == approx([means[2] / mean for mean in means.values()])


@pytest.mark.parametrize("later", ["", '[[step]]\nop = "flatten"'])
def test_compare_puts_the_cause_first(tmp_path, later):
    plain, result = job(tmp_path, BUILDS + later, DATA / "builds")
    ax = draw("compare", result)
    assert texts(ax.get_yticklabels())[0].endswith("precondition")
    row = next(row for row in plain.rows("compare") if row["is_cause"])
    assert row["ratio"] == approx(1.25, rel=0.03)
    assert marked(ax, "regression")[0].get_xydata().tolist() == [[row["ratio"], 0]]
    interval = marked(ax, "regression interval")[0].get_segments()[0]
    assert list(interval[:, 0]) == [row["ratio_low"], row["ratio_high"]]


def test_timeline_marks_the_shifts_and_their_levels(tmp_path):
    plain, result = history(tmp_path)
    assert "write_output over launchdate" in texts(draw("timeline", result).figure.texts)[0]
    ax = draw("timeline", result, node="multiply")
    assert_legible(ax)
    rows = [row for row in plain.rows("changepoints") if row["node"][-1] == "multiply"]
    series = values(plain, "multiply", key="jobsize").values()
    drawn = zip(rows, series, marked(ax, "profiles"), marked(ax, "levels"), strict=True)
    for row, times, dots, levels in drawn:
        assert list(dots.get_ydata()) == times
        assert list(levels.get_ydata()) == [row["before"], row["after"], row["after"]]
        assert list(levels.get_xdata()) == list(dots.get_xdata()[[0, 20, -1]])
    assert len(marked(ax, "shift")) == len(rows) == 2
    assert not marked(draw("timeline", result, node="multiply", by="compiler"), "levels")


def test_timeline_reads_dates_in_any_spelling(tmp_path):
    dates = ["2024-01-02", "3 Jan 2024", "2024-01-04T01:00:00+01:00", "20240105", "01/06/2024"]
    files = {
        f"{at}.cali": cali({"main": at + 1.0}, {"date": date}) for at, date in enumerate(dates)
    }
    ax = draw("timeline", job(tmp_path, 'op = "stats"', write_files(tmp_path / "in", files))[1])
    assert ax.lines[0].get_xydata().tolist() == [[19724 + day, day + 1] for day in range(4)]


def test_a_missing_table_gets_the_step_to_add(study, tmp_path):
    for kind in ("scaling", "compare"):
        with pytest.raises(coppice.UsageError, match="has no table") as error:
            draw(kind, job(tmp_path, 'op = "stats"', DATA / "builds", name=f"no {kind}")[1])
        step = str(error.value).partition("[[step]]\n")[2]
        assert draw(kind, job(tmp_path, step, DATA / "builds", name=kind)[1]).lines


def test_the_callers_axes_are_used_as_they_are(study):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(5, 3))
    assert coppice.plot.box(study[1], ax=right) is right
    assert right.collections and not left.collections and list(figure.get_size_inches()) == [5, 3]
    assert coppice.plot.box(study[1]).figure is pyplot.gcf() is not figure
    pyplot.close("all")


# The figures of these steps are tested beside them.
OF_PROFILES = [
    kind for kind in coppice.plot.KINDS if kind not in ("cascade", "navchart", "diagnose")
]


@pytest.mark.parametrize("kind", OF_PROFILES)
def test_names_stay_text(awkward, kind):
    grouped = kind not in ("scaling", "compare", "flame")
    ax = draw(kind, awkward, **({"by": "$k<i>$"} if grouped else {}))
    svg = ElementTree.fromstring(canvas.rendered(ax, "svg"))
    shown = "\n".join(each.text or "" for each in svg.iterfind(".//{*}text"))
    assert "$t^{" in shown and not list(svg.iterfind(".//{*}script"))
    assert "$a$ \\$ _b" in shown or kind == "scaling"
    assert "$k<i>$" in shown or not grouped


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowded")
    teams = ",".join(f"{'a_long_name_' * 9}{at}" for at in range(40))
    options = ["--nodes", 5000, "--ranks", "2,4,8", "--sizes", 4096, "--metadata", f"team={teams}"]
    run("generate", folder / "in", "--profiles", 24, *options)
    steps = f"""op = "rename_nodes"
        pattern = "$"
        replacement = "{"<std::vector<double>>" * 8}"
        [[step]]
        op = "select"
        metrics = ["{TIME}"]
        [[step]]
        op = "compare"
        base = "jobsize == 2"
        new = "jobsize == 4"
        [[step]]
        op = "roofline"
        machine = "{ROOT / "jobs/roofline/birch.toml"}"
        flops = "1e9 * depth"
        bytes = "1e9 * jobsize"
        [[step]]
        {STUDY}"""
    return job(folder, steps, folder / "in")[1]


@pytest.mark.parametrize("kind", OF_PROFILES)
def test_thousands_of_long_names_stay_legible(crowded, kind):
    assert_legible(
        draw(kind, crowded, **({} if kind in ("scaling", "compare", "flame") else {"by": "team"}))
    )


def test_roofline_draws_one_machine_and_every_level(tmp_path):
    records = {"all > a": {"f": 8e9, "b": 4e9, "time": 2.0}, "all > b": {"b": 1e9, "f": 0.0}}
    files = {"in/0.cali": cali({"all": 1.0, **records}, {"numhosts": 2})}
    write_files(tmp_path, {"m.toml": "double.FMA = 80\nmemory = { L2 = 40, DRAM = 10 }", **files})
    steps = 'op = "roofline"\nmachine = "m.toml"\nflops = "f"\nbytes = { L2 = "4 * b", DRAM = "b" }'
    result = job(tmp_path, steps, tmp_path / "in")[1]
    ax = draw("roofline", result)
    points = [line.get_xydata().tolist() for line in marked(ax, "profiles")]
    assert points == [[[0.5, 2]], [[2, 2]]]
    assert [line.get_xydata()[1, 0] for line in marked(ax, "ceiling")[1:]] == [2, 8]
    assert {"FMA 80 GFLOP/s", "DRAM 10 GB/s", "ridge 8", "a"} <= set(texts(ax.texts))
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert_legible(ax)
    assert "Roofline" in coppice.report.page(result)


def test_the_tutorials_histogram_and_heat_map(tmp_path):
    files = sorted(corpus("tutorial/lassen").glob("XL_BaseCuda_01048576_*.cali"))
    steps = """op = "query"
        match = 'MATCH ("*")->(".", p) WHERE p."name" =~ "Algorithm.*"'
        [[step]]
        op = "stats"
        """
    result, metric = job(tmp_path, steps, *files)[1], "Total time (exc)"
    medians = read_csv(corpus("tutorial/expected/seed_query1_stats.csv"))
    mesh = draw("heatmap", result, metric=metric).collections[0]
    assert list(mesh.get_array().ravel()) == approx(
        [float(row[f"{metric}_median"]) for row in medians]
    )
    rows = read_csv(corpus("tutorial/expected/seed_query1.csv"))
    counts, edges = np.histogram(
        [float(row[metric]) for row in rows if row["path"] == "Base_CUDA"], 3
    )
    drawn = draw("histogram", result, metric=metric, node="Base_CUDA", bins=3).patches[0].get_data()
    assert list(drawn.values) == list(counts) and drawn.edges == approx(edges)
