"""VTune's reports: small ones of our own, and the corpus with its expected values."""

import tarfile
from collections import Counter

import pytest
from pytest import approx
from support import aggregate, assert_identical, corpus, error_of, read_csv, write_files

SUMMARY = """\
step 1 of 1
Elapsed Time: 9.9s
vtune: 50 %\rvtune: Executing actions 75 % Generating a report   Elapsed Time: 2.500s
    CPU Time: 8.000s
        Effective Time: 6.000s
        Spin Time: 1.500s
         | Advice: 12
            Other: 1.500s
        Overhead Time: 0.500s
            Other: 0.500s
    Total Thread Count: 4

Top Hotspots
Function              Module     CPU Time  % of CPU Time(%)
--------------------  ---------  --------  ----------------
[Loop at line 7 in]   wave         5.000s             62.5%
operator new          libc.so.6    2.000s             25.0%
[Others]              N/A          1.000s             12.5%

Top Tasks
Task Type  Task Time  Task Count  Average Task Time
---------  ---------  ----------  -----------------
sweep         4.000s      12,500             0.000s
Collection and Platform Info
    Operating System: 6.10
    Collection start time: 01:00:00 02/01/1970 UTC
    CPU
        Name: Model 9
        Frequency: 2.500 GHz
"""
HOTSPOTS = [
    ["Function", "CPU Time", "CPU Time:Spin Time", "CPI Rate", "Module", "Start Address"],
    ["f<a, b;c>", "3.0", "0.0", "0.5", "wave", "0x10"],
    ["g", "2.0", "1.0", "", "wave", "0x20"],
    ["g", "1.0", "0.0", "2.0", "wave", "0x30"],
]
TOP_DOWN = """\
Function Stack,CPU Time:Total,CPU Time:Self,Module
Total,100.0,0.0,[Unknown]
 main,100.0,1.0,wave
  "f<a, b>",50.0,1.5,wave
   g,12.5,0.5,wave
  g,25.0,1.0,wave
"""
CALLSTACKS = """\
Function,Function Stack,CPU Time,Module
g,,1.5,wave
,"f<a, b>",0.5,wave
,main,0,wave
,,,
,main,1.0,wave
,,,
"f<a, b>",,1.5,wave
,main,1.5,wave
main,,1.0,wave
"""


def delimited(rows, mark):
    return "".join(mark.join(f'"{c}"' if mark in c else c for c in row) + "\r\n" for row in rows)


def pasted(text):
    lines = (" ".join(line.split("report ")[-1].split()) for line in text.split("\n"))
    return "Why is this slow?\n\n" + "\n".join(lines) + "\nThanks: 1 more thing\n"


def read(tmp_path, text):
    return aggregate(tmp_path / "r.h5", write_files(tmp_path, {"report": text}) / "report")


SUMMARIES = {
    "log": SUMMARY,
    "pasted": pasted(SUMMARY),
    "no-break spaces": SUMMARY.replace("    ", "\u00a0 \u00a0 "),
    "German": SUMMARY.translate(str.maketrans(".,", ",.")).replace("6,10", "6.10"),
    "after lists of cores": "bound to 0,44\n" * 99 + SUMMARY.replace("Elapsed Time: 9.9s", ""),
    "after a CPU time": SUMMARY.replace("Elapsed Time: 9.9s", "CPU Time: 3.2"),
}


@pytest.mark.parametrize("text", SUMMARIES.values(), ids=SUMMARIES)
def test_summary(tmp_path, text):
    result = read(tmp_path, text)
    assert result.by_node("CPU Time", "perf") == {
        ("Total", "[Loop at line 7 in]"): 5,
        ("Total", "operator new"): 2,
        ("Total", "[Others]"): 1,
    }
    root = {k: v for k, v in result.rows("perf")[0].items() if isinstance(v, float)}
    assert root == {
        "Elapsed Time": 2.5,
        "CPU Time:Total": 8,
        "Effective Time": 6,
        "Spin Time": 1.5,
        "Spin Time:Other": 1.5,
        "Overhead Time": 0.5,
        "Overhead Time:Other": 0.5,
    }
    assert result.by_node("Task Count", "perf") == {("sweep",): 12500}
    assert result.rows("metadata") == [
        {
            "CPU Frequency": "2500000000",
            "CPU Name": "Model 9",
            "Operating System": "6.10",
            "Collection start time": str(25 * 3600),
            "Total Thread Count": "4",
        }
    ]


def test_a_log_of_two_runs_is_two_profiles(tmp_path):
    result = read(tmp_path, SUMMARY + SUMMARY.replace("2.500s", "3.500s"))
    assert [t for t in result.columns("perf")["Elapsed Time"] if t] == [2.5, 3.5]


@pytest.mark.parametrize("mark", ",;\t|")
def test_hotspots_keep_namesakes_apart(tmp_path, mark):
    rows = read(tmp_path, delimited(HOTSPOTS, mark)).rows("perf")
    assert [(r["node"][-1], r["CPU Time:Total"], r["Spin Time"], r["CPI Rate"]) for r in rows] == [
        ("Total", 6, None, None),
        ("f<a, b;c>", 3, 0, 0.5),
        ("g", 2, 1, None),
        ("g", 1, 0, 2),
    ]


@pytest.mark.parametrize(
    "text",
    [TOP_DOWN, CALLSTACKS, CALLSTACKS.replace(",,,\n", "")],
    ids=["top-down", "callstacks", "without empty rows"],
)
def test_stacks(tmp_path, text):
    totals = read(tmp_path, text).by_node("CPU Time:Total", "perf")
    assert {"/".join(node[1:]): time for node, time in totals.items()} == {
        "": 4,
        "main": 4,
        "main/f<a, b>": 2,
        "main/f<a, b>/g": 0.5,
        "main/g": 1,
    }


def test_a_damaged_row_is_named(tmp_path):
    write_files(tmp_path, {"cut.csv": TOP_DOWN[:-9]})
    assert ":6: this row does not fit" in error_of("info", tmp_path / "cut.csv")


def test_archives_and_strangers_at_any_rank_count(tmp_path):
    reports = {"a": SUMMARY, "b": TOP_DOWN, "c": CALLSTACKS, "d": delimited(HOTSPOTS, ";")}
    strangers = {"e": "Elapsed Time: 3s\nCPU Time: 2s\n", "f": "Function,CPU Time\nf,1\n"}
    with tarfile.open(tmp_path / "all.tar", "w") as tar:
        tar.add(write_files(tmp_path / "in", reports | strangers), "in")
    one = aggregate(tmp_path / "one.h5", tmp_path / "all.tar")
    assert one.stored("profiles")["member"] == [f"in/{name}" for name in reports]
    assert_identical(one, aggregate(tmp_path / "three.h5", tmp_path / "all.tar", ranks=3))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """File -> its performance rows, each with its module, and its metadata."""
    folders = [corpus("vtune", name) for name in ("summary", "hotspots", "top-down", "callstacks")]
    result = aggregate(tmp_path_factory.mktemp("vtune") / "all.h5", *folders, "--stats", "count")
    modules = result.stored("nodes")["module"]
    files = {
        path: ([], keys) for path, keys in zip(result.files(), result.rows("metadata"), strict=True)
    }
    for row, node in zip(result.rows("perf"), result.stored("perf")["node"], strict=True):
        files[row["profile"]][0].append(row | {"module": modules[node] or "[Unknown]"})
    assert len(files) == sum(len(list(folder.iterdir())) for folder in folders)
    return {"/".join(path.split("/")[-2:]): value for path, value in files.items()}


def expected(name):
    return read_csv(corpus("vtune/expected", name))


def total(rows, metric):
    values = [row[metric] for row in rows if row[metric] is not None]
    return sum(values) if values else None


def test_corpus_summaries(real):
    for want in expected("summary.csv"):
        rows, keys = real[want["file"]]
        root = next(row for row in rows if row["node"] == ("Total",))
        name = {"CPU Time": "CPU Time:Total"}.get(want["metric"], want["metric"])
        assert float((root | keys)[name]) == float(want["value"]), want
    for want in expected("summary-top-hotspots.csv"):
        [row] = [row for row in real[want["file"]][0] if row["node"][-1] == want["function"]]
        assert row["CPU Time"] == float(want["cpu_s"])
        assert row["module"] == want["module"].replace("N/A", "[Unknown]")


def test_corpus_hotspots(real):
    for want in expected("hotspots.csv"):
        rows = real[want["file"]][0][1:]
        assert len(rows) == int(want["rows"]), want
        assert len({row["node"] for row in rows}) == int(want["distinct_names"])
        for kind in ("CPU", "Effective", "Spin", "Overhead"):
            value = want[kind.lower() + "_s"]
            assert total(rows, kind + " Time") == (approx(float(value)) if value else None)
        unresolved = [row for row in rows if row["node"][-1].startswith("func@")]
        assert (total(unresolved, "CPU Time") or 0) == approx(float(want["unresolved_func_s"]))
        top = max(rows, key=lambda row: row["CPU Time"])
        assert (top["node"][-1], top["CPU Time"]) == (want["top_name"], float(want["top_s"]))
    for want in expected("hotspots-by-module.csv"):
        rows = [row for row in real[want["file"]][0] if row["module"] == want["module"]]
        assert total(rows, "CPU Time") == approx(float(want["cpu_s"]), abs=1e-6), want


def test_corpus_top_down(real):
    for want in expected("top-down.csv"):
        rows = real[want["file"]][0]
        assert len(rows) == int(want["nodes_with_total"])
        assert max(len(row["node"]) for row in rows) == int(want["max_depth"]) + 1
        assert rows[0]["CPU Time:Total"] == approx(float(want["total_s"]))
    for name, file in (("rust-windows", "comma"), ("hevc-memory-access", "semicolon")):
        paths, wanted = [], Counter()
        for want in expected(name + ".tree.csv"):
            parent = int(want["parent_row"])
            paths.append((*(paths[parent] if parent >= 0 else ()), want["name"]))
            times = (round(float(want[key]), 6) for key in ("self_s", "inclusive_s"))
            wanted[(paths[-1], want["module"], *times)] += 1
        assert wanted == Counter(
            (row["node"], row["module"], round(row["CPU Time"], 6), round(row["CPU Time:Total"], 6))
            for row in real[f"top-down/{name}.{file}.csv"][0]
        )
    times = {";".join(r["node"]): r["CPU Time"] for r in real["top-down/rust-windows.comma.csv"][0]}
    for line in corpus("vtune/expected/rust-windows.folded").read_text().splitlines():
        stack, milliseconds = line.rsplit(" ", 1)
        assert times[stack] * 1000 == approx(int(milliseconds), abs=1)


def test_corpus_callstacks(real):
    def stacks(file):
        rows = [row for row in real[file][0] if row["CPU Time"] is not None]
        return {";".join(row["node"][1:]): row["CPU Time"] for row in rows}

    for want in expected("callstacks.csv"):
        assert len(stacks(want["file"])) == int(want["stacks"])
        assert sum(stacks(want["file"]).values()) == approx(float(want["sum_of_stacks_s"]))
    for name in ("zlib", "python-windows"):
        assert stacks(f"callstacks/{name}.comma.csv") == {
            want["stack_root_first"]: float(want["self_s"])
            for want in expected(name + ".stacks.csv")
        }


@pytest.mark.parametrize(
    "text",
    [
        delimited([*HOTSPOTS, ["Total", "6.0", "1.0", "", "", ""]], ","),
        delimited(HOTSPOTS, ",").replace("3.0", "3.0E+00"),
        CALLSTACKS.replace("1.5,wave\n,", "1.5,wave\n\n,", 1) + "h,,2.0,wave\n",
    ],
    ids=["sum", "exponent", "blank line"],
)
def test_what_a_spreadsheet_adds_does_not_change_the_total(tmp_path, text):
    result = read(tmp_path, text)
    assert total(result.rows("perf"), "CPU Time") == 6
    assert result.rows("perf")[0]["CPU Time:Total"] == 6


@pytest.mark.parametrize("order", [(5, 0, 1, 2, 3, 4), (4, 1, 2, 3, 0, 5)])
def test_reordered_columns_are_refused(tmp_path, order):
    text = delimited([[row[column] for column in order] for row in HOTSPOTS], ",")
    message = error_of("info", write_files(tmp_path, {"report": text}) / "report")
    assert "report:1: the columns are not in VTune's order" in message


@pytest.mark.parametrize("heading", ["Task\u00a0Type", "\x1b[1mTask Type\x1b[0m"])
def test_a_decorated_heading_keeps_its_table(tmp_path, heading):
    (tmp_path / "plain").mkdir()
    wanted = read(tmp_path / "plain", SUMMARY).rows("perf", ["node", "Task Time"])
    result = read(tmp_path, SUMMARY.replace("Task Type", heading))
    assert result.rows("perf", ["node", "Task Time"]) == wanted


ALL_FUNCTIONS = """
Function             CPU Time  Module
-------------------  --------  ---------
[Loop at line 7 in]    5.000s  wave
operator new           2.000s  libc.so.6
main                   0.750s  wave
"""


def test_the_hotspots_after_a_summary_refine_it(tmp_path):
    times = read(tmp_path, SUMMARY + ALL_FUNCTIONS).by_node("CPU Time", "perf")
    assert {node[1]: time for node, time in times.items()} == {
        "[Loop at line 7 in]": 5,
        "operator new": 2,
        "main": 0.75,
        "[Others]": 0.25,
    }
    write_files(tmp_path, {"other": SUMMARY + ALL_FUNCTIONS.replace("5.000", "4.000")})
    assert "other:33: the file holds a summary and also" in error_of("info", tmp_path / "other")


@pytest.mark.parametrize("order", [1, -1])
def test_a_summary_takes_no_table_of_another_run(tmp_path, order):
    summary = "Elapsed Time: 2.000s\n    CPU Time: 2.000s\n    Total Thread Count: 1\n"
    write_files(tmp_path, {"log": "".join([summary, ALL_FUNCTIONS][::order])})
    assert "holds a summary and also this report" in error_of("info", tmp_path / "log")


def test_a_log_of_two_tables_is_two_profiles(tmp_path):
    empty = ALL_FUNCTIONS[: ALL_FUNCTIONS.index("[")]
    result = read(tmp_path, ALL_FUNCTIONS + ALL_FUNCTIONS.replace("0.750", "1.250") + empty)
    assert result.by_node("CPU Time_mean")["Total", "main"] == 1


def test_one_decimal_mark_holds_for_a_whole_table(tmp_path):
    text = "Function;CPU Time;CPI Rate\nf;7,42401;0,5\ng;1,234;1,113\n"
    row = read(tmp_path, text).rows("perf")[-1]
    assert (row["CPU Time"], row["CPI Rate"]) == (1.234, 1.113)


@pytest.mark.parametrize("mark", ",;\t")
def test_a_summary_that_a_spreadsheet_has_saved(tmp_path, mark):
    rows = [
        ["Hierarchy Level", "Metric Name", "Metric Value", ""],
        ["0", "Elapsed Time", "1.5", ""],
        ["0", "Top Hotspots", "", ""],
        ["0", "Function", "Module", "CPU Time"],
        ["0", "f", "wave", "1.25"],
        ["0", "CPI Rate", "0.5", ""],
        ["0", "Collection and Platform Info", "", ""],
        ["1", "Application Command Line", '"wave ""-n"""', ""],
    ]
    result = read(tmp_path, delimited(rows, mark))
    root, function = result.rows("perf")
    assert (root["Elapsed Time"], root["CPI Rate"], function["CPU Time"]) == (1.5, 0.5, 1.25)
    assert result.rows("metadata") == [{"Application Command Line": 'wave "-n"'}]
