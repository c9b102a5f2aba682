"""The figures and report sections of the steps portability and diagnose."""

from xml.etree import ElementTree

import pytest
from pytest import approx
from python_support import AWKWARD, canvas, coppice, draw, job
from support import DATA, ROOT, Result, run, write_files


def ready(folder, name):
    run("run", ROOT / f"jobs/{name}.toml", "-o", folder / f"{name}.h5")
    return Result(folder / f"{name}.h5"), coppice.load(folder / f"{name}.h5")


def shown(ax):
    svg = ElementTree.fromstring(canvas.rendered(ax, "svg"))
    return [each.text or "" for each in svg.iterfind(".//{*}text")]


def test_cascade_and_navchart_show_the_tables(tmp_path):
    plain, result = ready(tmp_path, "portability")
    rows = sorted(plain.rows("portability"), key=lambda row: -row["pp"])
    ax = draw("cascade", result)
    for row, line, pp_line in zip(rows, ax.lines, ax.figure.axes[1].lines, strict=True):
        own = plain.frame("portability_cascade").query("rank > 0")
        own = own[own["application"] == row["application"]]
        assert list(line.get_ydata()) == list(own["efficiency"])
        assert list(pp_line.get_ydata()) == list(own["pp_best"])
    assert "0 (1.00 on 1 of 5)" in shown(ax)
    points = [
        tuple(line.get_xydata()[0]) for line in draw("navchart", result, goal="0.5,0.5").lines
    ]
    assert points == [(row["convergence"], row["pp"]) for row in rows]
    with pytest.raises(coppice.UsageError, match="no architectural efficiency"):
        draw("cascade", result, arch=True)
    assert coppice.report.page(result).count("<img") == 2


def test_a_cascade_of_one_node(tmp_path):
    step = 'op = "portability"\napplication = "tuning"\nplatform = "problem_size"\nrepeats = "best"'
    plain, result = job(tmp_path, step, DATA / "kernels")
    rows = plain.rows("portability")
    node = rows[-1]["node"]
    ax = draw("cascade", result, node=node[-1])
    wanted = sorted((row["pp"] for row in rows if row["node"] == node), reverse=True)
    assert [line.get_ydata()[-1] for line in ax.figure.axes[1].lines] == wanted


def test_many_awkward_names_stay_text(tmp_path):
    applications = [*AWKWARD, *(f"model {at}" for at in range(30))]
    lines = [
        f"{name},{platform} with a long name,{1 + at}\n"
        for at, name in enumerate(applications)
        for platform in [AWKWARD[1], *"abcdefghijkl"]
    ]
    write_files(tmp_path, {"results.csv": "application,platform,fom\n" + "".join(lines)})
    result = job(tmp_path, 'op = "portability"\nfile = "results.csv"\nbetter = "lower"')[1]
    texts = shown(draw("cascade", result))
    assert AWKWARD[2] in texts and "the best 24 of 36 applications" in texts
    assert any(text.startswith("A:\xa0$x^{") for text in texts)


def test_the_bars_of_a_diagnosis(tmp_path):
    result = ready(tmp_path, "diagnosis")[1]
    ax = draw("diagnose", result, top=1)
    seconds = [7.9, 3.2, 6.4, 3.2, 18.1, 1.2, 17.5, 3.2, 19.3]
    assert [bar.get_width() * 40 for bar in ax.patches] == approx(seconds)
    assert "72.2% of CPU time is in runtime libraries" in coppice.report.page(result)
