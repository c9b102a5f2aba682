"""The readers of Intel SDE, LIKWID and Intel Advisor."""

import collections
import random
import re
import tarfile

import pytest
from analysis_support import run_steps
from support import aggregate, corpus, error_of, read_csv, write_files

approx = pytest.approx
MACHINE = "double = 100\nsingle = 200\n[memory]\nL1 = 400\nL2 = 100\nDRAM = 20"


def read(folder, text):
    return aggregate(folder / "out.h5", write_files(folder, {"in": text}) / "in", "--force")


def rated(folder, *inputs, before=(), **keys):
    write_files(folder, {"node.toml": MACHINE})
    steps = [*before, {"op": "roofline", "machine": "node.toml", **keys}]
    return run_steps(folder / "rated.h5", inputs, steps)


def totals(result, metric):
    """Node's name -> the sum over its rows."""
    sums = collections.Counter()
    for row in result.rows("perf", ["node", metric]):
        sums[row["node"][-1]] += row[metric] or 0
    return sums


def section(title, counts):
    lines = "".join(f"{key:40} {count}\n" for key, count in {"*total": 9, **counts}.items())
    first, rest = lines.split("\n", 1)
    return f"# ${title}\n#\n{rest}{first}\n"


def mix(*threads, functions=()):
    """A mix file. `functions` are pairs of a name and counts, in the first thread."""
    text, run = (
        "# Mix output version 10\n# Intel(R) SDE version: 9.1.0 external\n",
        collections.Counter(),
    )
    for number, counts in enumerate(threads):
        text += f"# STATS FOR TID {number}  OS-TID 7 EMIT# 1\n" + section("dynamic-counts", counts)
        run.update({"*total": 9, **counts})
        for name, own in functions if number == 0 else ():
            title = f"dynamic-counts-for-function: {name}  IMG: /my code/a at [0x1, 0x2)  5.0%"
            text += section(title, own)
    text += "# EMIT_GLOBAL_DYNAMIC_STATS\n" + section("global-dynamic-counts", run)
    return text + "# END_GLOBAL_DYNAMIC_STATS\n"


DOUBLES, SINGLES = "*elements_fp_double_", "*elements_fp_single_"


@pytest.mark.parametrize(
    "counts, least, most",
    [
        ({DOUBLES + "4": 10, "VFMADD231PD_YMMqq_YMMqq_MEMqq": 7}, 68, 68),
        ({SINGLES + "16": 3, "VFNMSUB132PS_ZMMf32_MASKmskw_ZMMf32_ZMMf32_AVX512": 3}, 96, 96),
        ({SINGLES + "1": 5, "VFMSUB213SS": 5, "VFMADD132PH": 8, "VFPCLASSPS": 2}, 10, 10),
        ({DOUBLES + "1": 9, DOUBLES + "4": 10, "VFMADDSUB231PD": 10}, 89, 89),
        ({DOUBLES + "2": 10, DOUBLES + "8": 3, "VFMADD231PD": 5}, 54, 72),
        ({DOUBLES + "8": 4, DOUBLES + "8_masked": 2}, 32, 48),
        ({DOUBLES + "8": 4, "VFMADD231PD_ZMMf64_MASKmskw_ZMMf64_ZMMf64_AVX512": 5}, 64, 80),
    ],
)
def test_sde_counts_an_fma_twice(tmp_path, counts, least, most):
    (row,) = read(tmp_path, mix(counts)).rows("perf")[:1]
    assert (row["FLOP"], row["FLOP (most)"]) == (least, most)


def test_sde_ranges_hold_the_truth(tmp_path):
    dice, functions, truths = random.Random(3), [], {}
    for number in range(200):
        counts, truth, has_iform = collections.Counter({"*total": 1}), 0, number % 2
        for _ in range(dice.randint(1, 5)):
            register, lanes = dice.choice([("XMM", 2), ("YMM", 4), ("ZMM", 8)])
            count, is_masked, is_fused = (
                dice.randint(1, 50),
                dice.random() < 0.2,
                dice.random() < 0.6,
            )
            counts[f"{DOUBLES}{lanes}{'_masked' * is_masked}"] += count
            counts["VFMADD231PD" + f"_{register}f64" * has_iform] += count * is_fused
            truth += count * (1 + is_fused) * (dice.choice([0, 1, lanes]) if is_masked else lanes)
        functions.append((f"f{number}", counts))
        truths[f"f{number}"] = truth, has_iform and not any("masked" in key for key in counts)
    result = read(tmp_path, mix({"*total": 200}, functions=functions))
    least, most = totals(result, "FLOP"), totals(result, "FLOP (most)")
    for name, (truth, is_exact) in truths.items():
        assert least[name] <= truth <= most[name] and (least[name] == most[name] or not is_exact)


def test_sde_threads_functions_and_time(tmp_path):
    first = {DOUBLES + "1": 50, SINGLES + "4": 5, "*mem-read": 3, "*mem-read-576": 2}
    second = {DOUBLES + "2": 15, "*mem-write-8": 6}
    text = mix(first, second, functions=[("f(int, long) const", {DOUBLES + "1": 20, "*total": 4})])
    result = read(tmp_path, text.replace("\n", "\r\n"))
    assert totals(result, "FLOP") == {"program": 100, "f(int, long) const": 20, "[unlisted]": 80}
    assert totals(result, "Core bytes")["program"] == 1200
    assert "/my code/a" in result.stored("nodes")["module"]
    row = rated(tmp_path, tmp_path / "in", time="1e-8").rows("roofline")[0]
    assert (row["gflops"], row["bandwidth"]) == approx((10, 120))
    assert (row["level"], row["precision"], row["next_ceiling"]) == ("L1", "mixed", "L1")

    # A thread that prints its counts twice leaves only those of the run.
    again = "# STATS FOR TID 1\n" + section("dynamic-counts", second) + "# EMIT_GLOBAL"
    assert totals(read(tmp_path, text.replace("# EMIT_GLOBAL", again)), "FLOP")["program"] == 100


def test_sde_is_diagnosed_by_its_instructions(tmp_path):
    write_files(tmp_path, {"in": mix({"*mem-read-8": 5}, functions=[("f", {"*total": 4})])})
    result = run_steps(tmp_path / "out.h5", [tmp_path / "in"], [{"op": "diagnose"}])
    assert set(result.stored("diagnose")["metric"]) == {"Instructions"}


def test_sde_files_of_ranks_add_up(tmp_path):
    files = {
        f"in/{n}": mix({DOUBLES + "1": n, "*mem-read-8": 1}, {DOUBLES + "1": 1}) for n in (3, 5)
    }
    write_files(tmp_path, files)
    result = rated(tmp_path, tmp_path / "in", before=[{"op": "group", "reduce": "sum"}], time="2")
    assert result.rows("roofline")[0]["flops"] == 10


def text_table(*rows):
    rule, *lines = ["+-----+-----+", *("| " + " | ".join(map(str, row)) + " |" for row in rows)]
    return "\n".join([rule, lines[0], rule, *lines[1:], rule, "", ""])


THREADS = ["HWThread 0", "HWThread 8"]
TIMES = [["Region Info", *THREADS], ["RDTSC Runtime [s]", 2, 4], ["call count", 1, 1]]
EVENTS = [
    ["Event", "Counter", *THREADS],
    ["FP_ARITH_INST_RETIRED_SCALAR_DOUBLE", "PMC0", 1000, 0],
    ["FP_ARITH_INST_RETIRED_512B_PACKED_DOUBLE", "PMC1", "1.000000e+09", 500000000],
    ["CAS_COUNT_RD", "MBOX0C0", 10000001, "-"],
    ["CAS_COUNT_RD", "MBOX1C0", 20000000, 0],
]
METRICS = [["Metric", *THREADS], ["Memory data volume [GBytes]", 1.92, 0]]
SUMS = [["Event", "Counter", "Sum", "Min"], ["CAS_COUNT_RD STAT", "MBOX0C0", 7, 7]]
LIKWID_TEXT = "my output\n" + text_table(["a", "b"], [1, 2]) + "CPU name:\tOak 9\n"
LIKWID_TEXT += "Region a, b, Group 1: MEM_DP\n"
LIKWID_TEXT += "".join(text_table(*rows) for rows in (TIMES, EVENTS, SUMS, METRICS))
LIKWID_CSV = "".join(
    ",".join(map(str, row)) + ",,\n"
    for row in [
        *(["x", 1], ["STRUCT", "Info", 3], ["CPU name:", "Oak 9"]),
        *(["TABLE", "Region a, b", "Group 1 Raw", "MEM_DP", 4], *TIMES, *EVENTS),
        *(["TABLE", "Region a, b", "Group 1 Raw STAT", "MEM_DP", 1], *SUMS),
        *(["TABLE", "Region a, b", "Group 1 Metric", "MEM_DP", 1], *METRICS),
    ]
)


@pytest.mark.parametrize("text", [LIKWID_TEXT, LIKWID_CSV], ids=["text", "csv"])
def test_likwid_adds_work_and_takes_the_longest_thread(tmp_path, text):
    result = rated(tmp_path, write_files(tmp_path, {"in": text * 2}) / "in")
    assert [
        (row["node"], row["flops"], row["bytes"], row["time"], row["level"])
        for row in result.rows("roofline")
    ] == [(("a, b",), 12_000_001_000, 64 * 30_000_001, 4, "DRAM")] * 2
    assert result.stored("metadata")["CPU name"] == ["Oak 9"] * 2
    assert result.stored("perf")["thread"] == [0, 8, 0, 8]


def test_likwid_prints_what_its_events_do_not_tell(tmp_path):
    threads = ["oak:0:3", "oak:1:3"]
    events = [["Event", "Counter", *threads], ["DRAM_CHANNEL_0", "DFC0", 10**7, 0]]
    metrics = [["Metric", *threads], ["Runtime (RDTSC) [s]", 2, 3], ["SP [MFLOP/s]", 50, 100]]
    metrics += [["Memory data volume [GBytes]", 2.56, 0], ["L2 data volume [GBytes]", 20, 20]]
    write_files(tmp_path, {"in": "Group: 1\n" + text_table(*events) + text_table(*metrics)})
    result = rated(tmp_path, tmp_path / "in")
    (row,) = result.rows("roofline")
    assert (row["flops"], row["intensity_memory"], row["time"]) == approx((4e8, 0.4 / 2.56, 3))
    assert (row["precision"], row["roof"], row["node"]) == ("single", "L2", ("program",))
    assert result.stored("perf")["rank"] == [0, 1]


SURVEY = """sep=,

"Intel(R) Advisor
and a second line"

"ID","Function Call Sites and Loops","Self Time","Type","Self GFLOP","Self Elapsed Time",\
"Self Memory (GB)","Data Types","Module"
"1","[loop in f at f.c:3]","6.0s","Vectorized (Body; Remainder)","","0s","","","app"
"2","[child]-[loop in f at f.c:3]","4.0s","Vectorized (Body)","30.0","2.0s","60.0","Float32","app"
"3","[child]-[loop in f at f.c:3]","2.0s","Remainder","3.0","1.0s","6.0","Float32; Int32","app"
"","[child]-[loop in f at f.c:3]","0s","Remainder","< 0.001","n/a","","","app"
"4","copy(a, b)","0.5s","Function","","0.5s","8.0","","app"
"Total","","12.5s","","33.0","3.5s","74.0","",""
"""


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_advisor_loops_sum_their_parts(tmp_path, delimiter):
    text = SURVEY.replace('","', f'"{delimiter}"').replace("sep=,", f"sep={delimiter}")
    text = re.sub(r"(\d)\.(\d)", r"\1,\2", text) if delimiter == ";" else text
    result = rated(tmp_path, write_files(tmp_path, {"in": text}) / "in")
    rows = {row["node"][-1]: row for row in result.rows("roofline")}
    assert len(rows) == 4
    loop = rows["[loop in f at f.c:3]"]
    assert (loop["gflops"], loop["intensity"], loop["precision"]) == (11, 0.5, "single")
    assert (rows["copy(a, b)"]["bound"], rows["copy(a, b)"]["bandwidth"]) == ("no flops", 16)
    assert ("[loop in f at f.c:3]", "Remainder at f.c:3 #2") in result.paths()
    assert totals(result, "Self Time")["[loop in f at f.c:3]"] == 6


def test_vtune_rates_are_one_point(tmp_path):
    lines = ["Hierarchy Level,Metric Name,Metric Value", "0,Elapsed Time,2.0", "1,SP GFLOPS,1.0"]
    lines += ["1,DP GFLOPS,3.0", "1,CPI Rate,1.0", "0,Bandwidth Utilization,"]
    lines += [
        "0,Bandwidth Domain,Platform Maximum,Observed Maximum,Average",
        '0,"DRAM, GB/sec",9,9,8',
    ]
    (row,) = rated(tmp_path, write_files(tmp_path, {"in": "\n".join(lines)}) / "in").rows(
        "roofline"
    )
    assert (row["flops"], row["bytes"], row["time"], row["precision"]) == (8e9, 16e9, 2, "mixed")


MIX = mix({DOUBLES + "1": 50})


@pytest.mark.parametrize(
    "text, message",
    [
        (MIX[: MIX.index("# EMIT_GLOBAL")], "the counts of the whole run are missing"),
        (MIX[: MIX.rindex("*total")], r"no line \*total"),
        (MIX.replace(" 50", " 5O", 1), "in:6: .*no name and count"),
        (MIX * 2, "a second run starts here"),
        (LIKWID_TEXT[: LIKWID_TEXT.index("| CAS")], "a table has no end"),
        (LIKWID_TEXT.replace("| 1000 |", "| 1,000 |"), "'1,000' is no number"),
        (LIKWID_CSV[: LIKWID_CSV.index("CAS")], "a table lacks rows"),
        ("--\nLIKWID MICRO BENCHMARK\nTest: copy\n", "lacks its results"),
        (SURVEY[: SURVEY.index(',"8.0"')], "in:11: this row has 6 cells"),
        (SURVEY.replace("60.0", "6,000"), "in:8: '6,000' under 'Self Memory"),
        (SURVEY + "MPI rank:1\n", "in:13: the survey of another rank"),
        (SURVEY.replace(" Time", " Zeit"), "in:6: the header has no column 'Self Time'"),
    ],
    ids=range(12),
)
def test_damage_is_refused(tmp_path, text, message):
    file = write_files(tmp_path, {"in": text}) / "in"
    error = error_of("info", file, "--on-error", "fail")
    assert re.search(message, error), error


def test_mutilated_files_never_crash(tmp_path):
    dice, files = random.Random(5), {"whole": MIX}
    for number in range(800):
        text = [mix({}, functions=[("f", {"VFMADD1PD": 1})]), LIKWID_TEXT, LIKWID_CSV, SURVEY][
            number % 4
        ]
        for _ in range(3):
            start = dice.randrange(len(text))
            text = text[:start] + dice.choice(',|"\n#- 9') + text[start + dice.choice([0, 1, 12]) :]
        files[str(number)] = text
    result = aggregate(tmp_path / "out.h5", write_files(tmp_path / "in", files), status=3)
    causes = result.stored("rejected")["cause"]
    assert len(causes) > 100 and not [cause for cause in causes if "fault" in cause]


def test_only_these_formats_are_recognised(tmp_path):
    files = {"sde": MIX, "likwid": LIKWID_TEXT, "advisor": SURVEY}
    others = {
        "notes.md": "Run `likwid-perfctr`; see the Counter of\nGroup 1: FLOPS_DP\nfor more.\n",
        "table.txt": text_table(["Event", "Counter", "x"], ["a", "b", 1]),
        "script.py": 'names = ["ID", "Function Call Sites and Loops"]  # Mix output version\n',
    }
    folder = write_files(tmp_path / "in", files | others)
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(folder, "in")
    for source in folder, tmp_path / "all.tar":
        assert sorted(
            aggregate(tmp_path / "out.h5", source).stored("profiles")["format"]
        ) == sorted(files)


def expected(name):
    return read_csv(corpus("roofline/expected", name))


def test_corpus_sde(tmp_path):
    result = aggregate(tmp_path / "out.h5", corpus("roofline/sde"))
    sums = collections.defaultdict(collections.Counter)
    for row in result.rows("perf"):
        file, name = "sde/" + row["profile"].rpartition("/")[2], "".join(row["node"][1:])
        counts = {key: value for key, value in row.items() if isinstance(value, float)}
        for thread in str(row["thread"]), "all":
            sums[file, thread, name].update(counts)
    for line in expected("sde.csv"):
        own, single = sums[line["file"], line["tid"], line["function"]], int(line["sp_flop"])
        assert own["FLOP"] == own["FLOP (most)"] == single + int(line["dp_flop"])
        assert own["FLOP (single)"] == single
        for name in "Instructions", "Bytes read", "Bytes written":
            assert own[name] == int(line[name.lower().replace(" ", "_")])
        assert own["FLOP"] / (own["Core bytes"] or 1) == approx(float(line["flop_per_byte"] or 0))
    for name, flops in ("fma-without-iform", (8000, 8000)), ("avx512-masked", (16000, 17600)):
        own = sums[f"sde/constructed-{name}.txt", "all", ""]
        assert (own["FLOP"], own["FLOP (most)"]) == flops


def test_corpus_likwid(tmp_path):
    result = rated(tmp_path, corpus("roofline/likwid"))
    groups, files = result.stored("metadata")["likwid.group"], result.files()
    profiles, rows = result.stored("roofline")["profile"], {}
    for row, profile in zip(result.rows("roofline"), profiles, strict=True):
        rows[files[profile].rpartition("/")[2], groups[profile], row["node"][0]] = row
    assert len(rows) == len(expected("likwid.csv")) + len(expected("likwid-bench.csv"))
    for line in expected("likwid.csv"):
        row = rows[line["file"].removeprefix("likwid/"), line["group"], line["region"]]
        assert (row["flops"], row["time"]) == (float(line["flop"]), float(line["seconds_max"]))
        assert row["gflops"] * 1000 == approx(float(line["mflops"]), rel=1e-11)
        assert row["bytes"] == (float(line["dram_bytes"]) if line["dram_bytes"] else None)
    for line in expected("likwid-bench.csv"):
        name = line["file"].removeprefix("likwid/")
        row = rows[name, None, name[len("bench-") : -len(".txt")]]
        ours = [
            row[name] for name in ("time", "flops", "bytes", "gflops", "bandwidth", "intensity")
        ]
        assert ours == approx([float(value) for value in list(line.values())[1:]], rel=1e-5)


def test_corpus_advisor(tmp_path):
    rows = rated(tmp_path, corpus("roofline/advisor")).rows("roofline")
    for line in expected("advisor.csv"):
        loop = line["loop"].removeprefix("[child]-")
        assert [
            (row["time"], row["gflops"], row["intensity"])
            for row in rows
            if row["node"][0].startswith(loop)
            and len(row["node"]) == 1 + (loop != line["loop"])
            and row["flops"] == float(line["flop"])
        ] == [approx([float(line[name]) for name in ("elapsed_s", "gflops", "flop_per_l1_byte")])]


def test_corpus_vtune(tmp_path):
    (row,) = rated(tmp_path, corpus("vtune/summary/hpc-performance-2021.1.tab.csv")).rows(
        "roofline"
    )
    assert (row["gflops"], row["bandwidth"], row["time"]) == approx((2.456846, 5.941091, 1.790917))
    assert (round(row["intensity"], 4), row["precision"]) == (0.4135, "single")


def test_likwid_keeps_a_table_with_a_no_break_space_in_its_heading(tmp_path):
    (tmp_path / "plain").mkdir()
    result = read(tmp_path, LIKWID_TEXT.replace("Region Info", "Region\u00a0Info"))
    assert result.stored("perf") == read(tmp_path / "plain", LIKWID_TEXT).stored("perf")


@pytest.mark.parametrize("heading", ["Self Memory\uff08GB\uff09", "SELF\u00a0MEMORY  [GB]"])
def test_advisor_knows_a_heading_by_its_letters(tmp_path, heading):
    result = read(tmp_path, SURVEY.replace("Self Memory (GB)", heading))
    assert totals(result, "Core bytes")["copy(a, b)"] == 8e9


def test_likwid_adds_up_what_a_socket_measures(tmp_path):
    events = [["Event", "Counter", *THREADS], ["RETIRED_SSE_AVX_FLOPS_ALL", "PMC0", 10**8, 10**8]]
    metrics = [["Metric", *THREADS], ["Runtime (RDTSC) [s]", 1, 1], ["SP [MFLOP/s]", 100, 100]]
    metrics += [["Energy [J]", 90, 0], ["Memory bandwidth [MBytes/s]", 800, 0], ["CPI", 1, 2]]
    (row,) = read(tmp_path, "Group: 1\n" + text_table(*events) + text_table(*metrics)).rows("stats")
    names = ["Energy [J]", "Memory bandwidth [MBytes/s]", "CPI", "FLOP", "FLOP (single)"]
    assert [row[name + "_mean"] for name in names] == [90, 800, 1.5, 2e8, 2e8]
