"""The op `roofline`, machine files and `coppice machine`, against arithmetic done by hand."""

import json
import random
import re

import pytest
from analysis_support import on_one_and_three_ranks, run_steps, steps_file
from support import ROOT, Result, cali, corpus, error_of, read_csv, run, write_files

approx = pytest.approx
G = 1e9
MACHINE = """
[double]
FMA = 100
"no FMA" = 50
scalar = 10
[single]
FMA = 200
[memory]
DRAM = { roof = 20, "no prefetch" = 5 }
L1 = 400
"""
COUNTED = {"flops": "f", "bytes": "b"}


def rate(folder, profiles, machine=MACHINE, files=None, **keys):
    """The result of the step on some profiles, each given as the arguments of `cali`."""
    inputs = {f"in/{index}.cali": cali(*profile) for index, profile in enumerate(profiles)}
    write_files(folder, {"node.toml": machine, **inputs, **(files or {})})
    step = {"op": "roofline", "machine": "node.toml", **keys}
    return run_steps(folder / "out.h5", [folder / "in"], [step], "--force")


def by_name(result):
    return {row["node"][-1]: row for row in result.rows("roofline")}


def work(flops, bytes, seconds, **more):
    return {"f": flops * G, "b": bytes * G, "time": float(seconds), **more}


def assert_has(row, **expected):
    assert {name: row[name] for name in expected} == approx(expected, rel=1e-11)


def test_kernels_against_their_roofs(tmp_path):
    records = {
        "main": {"time": 1.0},
        "main > triad": work(2, 24, 2),
        "main > dense": work(300, 3, 10),
        "main > copy": work(0, 30, 10),
        "main > wait": {"time": 7.0},
    }
    result = rate(tmp_path, [(records,)], **COUNTED)
    rows = by_name(result)
    assert sorted(rows) == ["copy", "dense", "main", "triad"]
    assert_has(rows["triad"], intensity=1 / 12, gflops=1, bandwidth=12, attainable=20 / 12)
    assert_has(rows["triad"], fraction=0.6, bound="memory", saving=0.8, level="DRAM", note=None)
    assert_has(rows["triad"], roof="DRAM roof", next_ceiling="DRAM roof", above_roof=False)
    assert_has(rows["dense"], attainable=100, fraction=0.3, bound="compute", roof="FMA", saving=7)
    assert_has(rows["dense"], next_ceiling="no FMA", next_speedup=50 / 30, precision="double")
    assert_has(rows["copy"], bound="no flops", fraction=0.15, next_ceiling="DRAM no prefetch")
    assert_has(rows["main"], flops=302 * G, bytes=57 * G, time=30, machine="node")
    ridges = {
        (row["level"], row["ceiling"]): row["ridge"] for row in result.rows("roofline_ceilings")
    }
    assert ridges[("L1", "L1")] == 0.25 and ridges[("single", "FMA")] == 10


def test_levels_and_precisions(tmp_path):
    records = {"near": work(10, 1, 4, l1=800 * G, s=0.0), "mixed": work(100, 1, 4, l1=G, s=200 * G)}
    keys = {"flops": {"double": "f", "single": "s"}, "bytes": {"l1": "l1", "DRAM": "b"}}
    rows = by_name(rate(tmp_path, [(records,)], **keys))
    assert_has(rows["near"], level="L1", roof="L1", attainable=5, intensity=1 / 80, fraction=0.5)
    assert_has(rows["near"], intensity_l1=1 / 80, intensity_DRAM=10)
    assert_has(rows["mixed"], flops=300 * G, attainable=150, precision="mixed", fraction=0.5)
    rows = by_name(rate(tmp_path, [(records,)], precision="single", **COUNTED))
    assert_has(rows["mixed"], attainable=200, precision="single")


def test_a_point_above_the_roof_stays_there(tmp_path):
    records = {"cached": work(1, 60, 1), "fast": work(150, 1, 1), "close": work(1, 20.2, 1)}
    result = rate(tmp_path, [(records,)], **COUNTED)
    rows = by_name(result)
    assert_has(rows["cached"], fraction=3, above_roof=True, saving=0, next_ceiling=None)
    assert "fit in a cache" in rows["cached"]["note"] and "single" in rows["fast"]["note"]
    assert "a little low" in rows["close"]["note"] and "low" not in rows["cached"]["note"]
    assert "above the roof in 3 rows, first at 'cached'" in result.log
    plain = "double = 100\n[memory]\nDRAM = 20"
    keys = {"flops": {"single": "f"}, "bytes": {"core": "b"}}
    rows = by_name(rate(tmp_path, [(records,)], plain, **keys))
    assert "core's bytes" in rows["cached"]["note"]
    assert "no peak for this precision" in rows["fast"]["note"]


def test_work_adds_up_over_ranks_and_the_longest_time_counts(tmp_path):
    records = [("solve", work(10, 40, 1 + rank, **{"mpi.rank": rank})) for rank in range(4)]
    guessed = rate(tmp_path, [(records,)], **COUNTED)
    assert_has(by_name(guessed)["solve"], flops=40 * G, time=4, scale=1, fraction=2)
    assert "held against one machine" in guessed.log
    assert "more than one machine" in by_name(guessed)["solve"]["note"]
    for metadata, machine, keys, scale in [
        ({"numhosts": 2}, MACHINE, {}, 2),
        ({"numhosts": 2}, "ranks = 1" + MACHINE, {}, 4),
        ({"numhosts": 2, "gpus": 16}, "ranks = 1" + MACHINE, {"scale": "gpus / 2"}, 8),
    ]:
        result = rate(tmp_path, [(records, metadata)], machine, **COUNTED, **keys)
        assert_has(by_name(result)["solve"], scale=scale, attainable=5 * scale, gflops=10)
        assert "warning" not in result.log


def test_repetitions_of_kernels_on_ranks(tmp_path):
    def kernel(flops, repetitions, seconds):
        counts = {"Flops/Rep": flops * G, "Bytes/Rep": G, "Reps": float(repetitions)}
        return {**counts, "Max time/rank": seconds}

    records = {"all": kernel(9, 5, 4e3), "all > a": kernel(9, 2, 1e3), "all > b": kernel(1, 5, 2e3)}
    declared = {"Max time/rank": {"unit": "msec"}}
    rows = by_name(rate(tmp_path, [(records, {"jobsize": 3, "numhosts": 1}, declared)]))
    assert_has(rows["all"], flops=69 * G, bytes=21 * G)
    assert_has(rows["a"], flops=54 * G, time=1)


def test_scopes_and_times(tmp_path):
    profile = {"a": work(1, 1, 1), "a > b": work(2, 2, 2), "a > b > c": work(4, 4, 4)}, {"wall": 9}
    for scope, flops in {"inclusive": 1, "exclusive": 7, "kernels": 4}.items():
        rows = by_name(rate(tmp_path, [profile], scope=scope, time="time", **COUNTED))
        assert_has(rows["a"], flops=flops * G, time=7)
    result = rate(tmp_path, [profile], time="wall", **COUNTED)
    assert [row["time"] for row in result.rows("roofline")] == [9, None, None]
    assert_has(by_name(result)["c"], attainable=20, fraction=None, above_roof=None)
    assert "no positive time is known in 2 rows, first at 'b'" in result.log


def test_rows_that_cannot_be_rated_are_named(tmp_path):
    records = {"a": {"f": G, "time": 1.0}, "b": {"b": G, "time": 1.0}, "c": work(-1, 1, 1)}
    result = rate(tmp_path, [({**records, "d": work(1, 1, 0)},)], **COUNTED)
    assert [row["fraction"] for row in result.rows("roofline")] == [None] * 4
    for cause, node in ("no bytes", "a"), ("no flops", "b"), ("negative", "c"), ("time", "d"):
        assert re.search(f"{cause}.* in 1 row, first at '{node}'", result.log)


def test_random_ensembles_on_ranks_and_machines(tmp_path):
    dice, files, expected = random.Random(7), {}, {}
    machines = {"big": (100, 20), "small": (8, 4)}
    for name, (peak, bandwidth) in machines.items():
        files[f"{name}.toml"] = f"double = {peak}\nmemory.DRAM = {bandwidth}"
    for index in range(17):
        name, hosts, records = dice.choice(list(machines)), dice.randint(1, 3), []
        for node in dice.sample("abcdef", dice.randint(1, 4)):
            ranks = [[dice.uniform(0.1, 50) for _ in "fbt"] for _ in range(dice.randint(1, 3))]
            records += [(node, work(*own, **{"mpi.rank": at})) for at, own in enumerate(ranks)]
            flops, bytes, times = zip(*ranks, strict=True)
            peak, bandwidth = machines[name]
            roof = hosts * min(peak, bandwidth * sum(flops) / sum(bytes))
            expected[node, f"{index:02}"] = sum(flops) / max(times) / roof
        files[f"in/{index:02}.cali"] = cali(records, {"cluster": name, "numhosts": hosts})
    write_files(tmp_path, files)
    step = {"op": "roofline", "key": "cluster", "machine": {m: f"{m}.toml" for m in machines}}
    result = on_one_and_three_ranks(tmp_path, [tmp_path / "in"], [step | COUNTED])
    found = {
        (row["node"][0], row["profile"][-7:-5]): row["fraction"] for row in result.rows("roofline")
    }
    assert found == approx(expected, rel=1e-12) and list(found) == sorted(found)


@pytest.mark.parametrize(
    "keys, machine, message",
    [
        ({}, MACHINE, "no counts of flops or bytes"),
        ({"flops": "g"}, MACHINE, "unknown metric or key 'g'"),
        ({"flops": {"half": "f"}}, MACHINE, "not 'half'"),
        ({"bytes": {"DRAN": "b"}}, MACHINE, "unknown level of memory 'DRAN'.*DRAM"),
        ({"scale": "0", **COUNTED}, MACHINE, "no positive number for .*0.cali"),
        ({"key": "site"}, MACHINE, "for each value of that metadata key"),
        (
            {"key": "site", "machine": {"oak": "node.toml"}},
            MACHINE,
            "0.cali: unknown machine 'ash'",
        ),
        ({"machine": "absent.toml"}, MACHINE, "absent.toml: .*No such file"),
        ({"specified": True}, MACHINE, "only ERT's JSON"),
        ({}, "", "no GFLOP/s"),
        ({}, "double = 5", "no memory bandwidth"),
        ({}, "double = 5\n[memory]\nDRAM = '9 GB/s'", "node.toml:3: 'DRAM' is '9 GB/s'"),
        ({}, "double = 0\nmemory.DRAM = 1", "node.toml:1: .*positive"),
        ({}, "doubel = 5", "unknown key 'doubel'.*double"),
        ({}, "memroofs 1 2\nmem_roof_names 'L1'", "node.toml:2: memroofs has 2 numbers"),
        ({}, '{"empirical": {"gflops": {"data": [["a"]]}}}', "a name and a positive number"),
    ],
)
def test_mistakes_are_explained(tmp_path, keys, machine, message):
    write_files(
        tmp_path, {"node.toml": machine, "0.cali": cali({"a": work(1, 1, 1)}, {"site": "ash"})}
    )
    job = steps_file(tmp_path / "job.toml", [{"op": "roofline", "machine": "node.toml", **keys}])
    error = error_of("run", job, tmp_path / "0.cali", "-o", tmp_path / "out.h5", status=2)
    assert re.search(message, error), error


def ceilings(folder, machine, **keys):
    result = rate(folder, [({"a": work(1, 1, 1)},)], machine, **COUNTED, **keys)
    return result.rows("roofline_ceilings")


def test_files_of_other_tools(tmp_path):
    def figures(flops, bytes):
        return {"gflops": {"data": flops}, "gbytes": {"data": bytes}}

    def listed(machine, **keys):
        rows = ceilings(tmp_path, machine, **keys)
        return [(row["level"], row["ceiling"], row["rate"]) for row in rows]

    flops = [["FP16 GFLOPs", 9], ["FP32 GFLOPs", 7], ["FP64 GFLOPs", 3.5]]
    ert = {"empirical": figures(flops, [["DRAM", 2], ["L1", 8]])}
    ert["spec"] = figures([["GFLOPs", 4]], [["DRAM", 3]])
    assert listed(json.dumps(ert)) == [
        *(("double", "FP64 GFLOPs", 3.5), ("single", "FP32 GFLOPs", 7)),
        *(("L1", "L1", 8), ("DRAM", "DRAM", 2)),
    ]
    assert listed(json.dumps(ert), specified=True) == [("double", "GFLOPs", 4), ("DRAM", "DRAM", 3)]
    ert["empirical"]["metadata"] = {"CONFIG": {"ERT_PRECISION": ["FP32"]}}
    assert listed(json.dumps(ert), specified=True)[0] == ("single", "GFLOPs", 4)
    nersc = "# x\r\nmemroofs 9\t2\r\nmem_roof_names 'L 2''HBM'\r\ncomproofs 5 # peak\r\n"
    assert listed(nersc + "comp_roof_names 'a, b'\r\nAI 1") == [
        *(("double", "a, b", 5), ("L 2", "L 2", 9), ("HBM", "HBM", 2))
    ]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_measured_machine_is_a_machine_file(tmp_path, ranks):
    file = tmp_path / "measured.toml"
    run("machine", "-o", file, "--seconds", 0.1, "--threads", 1, ranks=ranks)
    assert f"on {ranks} thread" in file.read_text()
    rates = {(row["level"], row["ceiling"]) for row in ceilings(tmp_path, file.read_text())}
    assert rates >= {(each, kind) for each in ("double", "single") for kind in ("scalar", "vector")}
    assert ("DRAM", "DRAM") in rates and len(rates) == file.read_text().count(" = ")
    assert "exists" in error_of("machine", "-o", file, ranks=ranks)
    assert "instruction set" in error_of("machine", "--instructions", "mmx", status=2)


def test_the_ready_job(tmp_path):
    done = run("run", ROOT / "jobs/roofline.toml", "-o", tmp_path / "out.h5")
    rows = Result(tmp_path / "out.h5").rows("roofline")
    assert {row["bound"] for row in rows} == {"memory", "compute"}
    assert all(0 < row["fraction"] < 1 for row in rows) and "warning" not in done.stderr


def test_corpus_rajaperf(tmp_path):
    step = {"op": "roofline", "machine": str(corpus("roofline/nersc/data.txt"))}
    result = run_steps(tmp_path / "out.h5", [corpus("roofline/rajaperf")], [step])
    rows = {"/".join(row["node"]): row for row in result.rows("roofline")}
    expected = read_csv(corpus("roofline/expected/rajaperf-v100.csv"))
    assert len(rows) == len(expected) == 67
    names = {"flops": "flop", "bytes": "bytes", "time": "seconds", "intensity": "flop_per_byte"}
    names |= {"gflops": "gflops", "bandwidth": "gbytes_per_s", "attainable": "attainable_gflops"}
    for line in expected:
        numbers = {ours: float(line[theirs]) for ours, theirs in names.items()}
        fraction, bound = float(line["fraction_of_roof"]), line["bound"].replace("_", " ")
        assert_has(rows[line["path"]], **numbers, fraction=fraction, bound=bound)
        assert rows[line["path"]]["above_roof"] == (fraction > 1)


def test_corpus_ert_ridges(tmp_path):
    expected, tables = read_csv(corpus("roofline/expected/ert-ridges.csv")), {}
    for line in expected:
        key = line["file"], line["kind"] == "spec"
        if key not in tables:
            rows = ceilings(tmp_path, corpus("roofline", key[0]).read_text(), specified=key[1])
            tables[key] = {row["ceiling"]: row for row in rows}
        rows = list(tables[key].values())
        flat, slope = tables[key][line["compute_ceiling"]], tables[key][line["memory_level"]]
        ridge = approx(float(line["ridge_flop_per_byte"]), rel=1e-11)
        assert flat["rate"] / slope["rate"] == ridge
        assert flat is not rows[0] or slope["ridge"] == ridge
        assert slope is not rows[-1] or flat["ridge"] == ridge
        assert flat["level"] == ("single" if "skylake-sp" in key[0] else "double")
    assert len(expected) == 45


def test_corpus_hierarchical(tmp_path):
    text = corpus("roofline/nersc/data_hierarchical.txt").read_text()
    lines = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    expected, levels = (
        read_csv(corpus("roofline/expected/nersc-hierarchical.csv")),
        ("L1", "L2", "HBM"),
    )
    records = {}
    for at, line in enumerate(expected):
        flops = float(lines["FLOPS"][at]) * G
        bytes = {level: flops / float(lines[f"AI_{level}"][at]) for level in levels}
        records[line["label"]] = {"f": flops, "time": 1.0, **bytes}
    rows = by_name(rate(tmp_path, [(records,)], text, flops="f", bytes={x: x for x in levels}))
    for line in expected:
        row = rows[line["label"]]
        assert_has(row, attainable=float(line["attainable"]), roof=line["limited_by"])
        assert_has(row, fraction=float(line["fraction_of_attainable"]))
        for level, bandwidth in zip(levels, lines["memroofs"], strict=True):
            bound = float(line[f"{level.lower()}_bound"])
            assert row[f"intensity_{level}"] * float(bandwidth) == approx(bound, rel=1e-11)
