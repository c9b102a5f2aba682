"""`coppice export`: what it writes is parsed here, read back, and given to the real tools."""

import json
import math
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from support import DATA, aggregate, cali, error_of, run, write_files

INCLUSIVE = "inclusive#sum#time.duration"
ODD = 'a;b "q" \\N &lt; x->y\n'


@pytest.fixture
def runs(tmp_path):
    """Three runs, whose exclusive times are 1, 6 and 2 times their size."""
    files = {}
    for size in (1, 2, 6):
        times = {("main",): 9, ("main", "solve"): 6, ("main", ODD): 2}
        records = [(path, {INCLUSIVE: float(size * time)}) for path, time in times.items()]
        declared = {INCLUSIVE: {"unit": "ms"}}
        files[f"{size}.cali"] = cali(records, {"size": size, "v": "1.10", "profile": "x"}, declared)
    return write_files(tmp_path / "runs", files)


def export(folder, format, *words, **options):
    run("export", *words, "--format", format, "-o", folder / "out", **options)
    return (folder / "out").read_text()


def test_folded_holds_a_statistic_of_exclusive_values(runs, tmp_path):
    def folded(*values):
        stacks = ["main", 'main;a:b "q" \\N &lt: x->y\\n', "main;solve"]
        return "".join(f"{stack} {value}\n" for stack, value in zip(stacks, values, strict=True))

    assert export(tmp_path, "folded", runs) == folded(3, 6, 18)
    assert export(tmp_path, "folded", runs, "--stat", "max", ranks=2) == folded(6, 12, 36)
    assert export(tmp_path, "folded", runs, "--profile", "2.cali") == folded(2, 4, 12)
    assert export(tmp_path, "folded", runs, "--where", "size < 6") == folded(1.5, 3, 9)


def test_speedscope_reads_back(runs, tmp_path):
    (profile,) = json.loads(export(tmp_path, "speedscope", runs))["profiles"]
    assert (profile["unit"], profile["endValue"]) == ("seconds", pytest.approx(0.027))
    weights = aggregate(tmp_path / "r.h5", tmp_path / "out").by_node("weight", "perf")
    assert weights == {("main",): 0.003, ("main", ODD): 0.006, ("main", "solve"): 0.018}


def test_dot_keeps_names_as_text(runs, tmp_path):
    text = export(tmp_path, "dot", runs)
    assert r'n1 [label="a;b \"q\" \\N &amp;lt; x->y\\n\n6 ms"];' in text
    assert (text.count("n0 -> "), r'"main\n27 ms"' in text) == (2, True)
    if shutil.which("dot"):
        drawn = subprocess.run(["dot", "-Tsvg", tmp_path / "out"], capture_output=True, check=True)
        labels = ElementTree.fromstring(drawn.stdout).iterfind(".//{*}text")
        assert ODD[:-1] + "\\n" in [label.text for label in labels]


def test_extrap_has_a_line_for_each_measurement(runs, tmp_path):
    lines = map(json.loads, export(tmp_path, "extrap", runs, "--parameter", "size").splitlines())
    times = {"main": 9, "main->" + ODD.replace("->", "→"): 2, "main->solve": 6}
    assert list(lines) == [
        {"params": {"size": size}, "callpath": path, "metric": INCLUSIVE, "value": size * time}
        for path, time in times.items()
        for size in (1, 2, 6)
    ]


def test_extrap_leaves_out_nodes_that_a_point_lacks(tmp_path):
    files = {"1.cali": cali({"a": 1.0, "b": 1.0}, {"n": 1}), "2.cali": cali({"a": 2.0}, {"n": 2})}
    words = [write_files(tmp_path / "in", files), "--parameter", "n", "--format", "extrap"]
    assert "left out 1 pair" in run("export", *words, "-o", tmp_path / "out").stderr
    lines = (tmp_path / "out").read_text().splitlines()
    assert [json.loads(line)["callpath"] for line in lines] == ["a", "a"]


def test_thicket_json_reads_back_and_ignores_the_number_of_ranks(runs, tmp_path):
    ranked = [("a > b", {"mpi.rank": r, "name": 2**64 - 1 - r, "time": math.inf}) for r in (0, 1)]
    inputs = [write_files(runs, {"ranked.cali": cali(ranked)}), DATA / "messy"]
    text = export(tmp_path, "thicket-json", *inputs)
    assert export(tmp_path, "thicket-json", *inputs, ranks=3) == text
    direct, back = (
        aggregate(tmp_path / "a.h5", *inputs),
        aggregate(tmp_path / "b.h5", tmp_path / "out"),
    )
    assert back.paths() == direct.paths()
    assert back.stored("perf") == direct.stored("perf")
    assert back.fields("perf") == direct.fields("perf")
    assert back.stored("metadata")["thicket.file"] == direct.files()
    document = json.loads(text)
    assert document["dataframe_indices"] == ["node", "profile", "rank"]
    assert {"size": 6, "v": "1.10", "profile (metadata)": "x"} in [
        {key: row[key] for key in row if key != "profile"} for row in document["metadata"]
    ]


def test_thicket_loads_equal_values(tmp_path):
    thicket = pytest.importorskip("thicket")
    loaded = thicket.Thicket.from_json(export(tmp_path, "thicket-json", DATA / "kernels"))
    result = aggregate(tmp_path / "r.h5", DATA / "kernels")
    rows = {(row.pop("node"), row.pop("profile")): row for row in result.rows("perf")}
    assert len(loaded.dataframe) == len(rows)
    for (node, profile), theirs in loaded.dataframe.iterrows():
        path = tuple(step.frame["name"] for step in node.path())
        ours = rows[path, loaded.profile_mapping[str(profile)]]
        found = {name: theirs[name] for name in ours if not math.isnan(theirs.get(name, math.nan))}
        assert found == {name: value for name, value in ours.items() if value is not None}
    assert list(loaded.metadata["tuning"]) == result.stored("metadata")["tuning"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--format foldet", "'folded'"),
        ("--format extrap", "needs --parameter"),
        ("--format extrap --parameter sise", "'size'"),
        ("--format extrap --parameter profile", "'profile' is no number in"),
        ("--format thicket-json --stat max", "takes no --stat"),
        ("--format dot --metric a --metric b", "only one --metric"),
        ("--format folded --profile 3.cali", "names 0 profiles"),
    ],
)
def test_a_wrong_request_leaves_the_old_file(words, message, runs, tmp_path):
    folder = write_files(tmp_path / "exports", {"out": "old"})
    assert message in error_of("export", runs, *words.split(), "-o", folder / "out", status=2)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"out": "old"}


def test_inputs_and_results_are_not_overwritten(runs, tmp_path):
    result = aggregate(tmp_path / "r.h5", runs).path
    for output, why in [
        (runs / "1.cali", "one of the inputs"),
        (result, "HDF5"),
        (runs, "regular"),
    ]:
        assert why in error_of(
            "export", runs, "--where", "size > 1", "--format", "dot", "-o", output
        )
    assert export(tmp_path, "dot", result) == export(tmp_path, "dot", runs)
    maxima = ["--metric", "Max time/rank", "--format", "folded", "-o", tmp_path / "out"]
    assert "does not add up" in error_of("export", DATA / "scaling", *maxima, status=2)
