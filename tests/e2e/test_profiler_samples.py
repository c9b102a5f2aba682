"""Real files of HPCToolkit, Score-P, TAU, pprof, ncu and call graphs against expected values."""

import functools
import math
import re
from collections import defaultdict
from xml.etree import ElementTree

import numpy as np
import pytest
from support import aggregate, corpus, read_csv, run


def samples(folder):
    return sorted(corpus("formats", folder).glob("*.expected.csv"))


def load(tmp_path, expected):
    """The result of a sample, its performance rows and the rows expected."""
    stem = expected.name.removesuffix(".expected.csv")
    found = [path for path in expected.parent.iterdir() if path.name.split(".")[0] == stem]
    (source,) = set(found) - {expected}
    result = aggregate(tmp_path / f"{stem}.h5", source, "--stats", "sum")
    rows = [row | {"path": " > ".join(row["node"])} for row in result.rows("perf")]
    return result, rows, read_csv(expected)


def table(rows, column, axes=(), combine=math.fsum):
    """Path and axes -> value, without zeros. Rows that share these combine."""
    groups = defaultdict(list)
    for row in rows:
        if row.get(column) not in (None, "") and re.match(r"[-\d]", str(row[column])):
            place = (int(row[axis]) if row.get(axis) not in (None, "") else None for axis in axes)
            groups[(row["path"], *place)].append(float(row[column]))
    return {key: combine(terms) for key, terms in groups.items() if any(terms)}


def assert_same(rows, metric, expected, column, axes=(), combine=math.fsum):
    ours, theirs = table(rows, metric, axes, combine), table(expected, column, axes, combine)
    floor = 1e-13 * max(map(abs, theirs.values()), default=0)
    for key in {*ours, *theirs}:
        assert math.isclose(ours.get(key, 0), theirs.get(key, 0), rel_tol=1e-12, abs_tol=floor), (
            metric,
            key,
        )


def total(rows, column):
    return math.fsum(float(row.get(column) or 0) for row in rows)


THREADS = ("rank", "thread")


def test_hpctoolkit(tmp_path):
    for sample in samples("hpctoolkit-v4"):
        result, rows, expected = load(tmp_path, sample)
        whole = [row for row in expected if row["kind"] == "global"]
        expected = [row for row in expected if row["kind"] != "global"]
        outside = result.rows("unattributed") if "unattributed" in result.tables() else []
        for column in expected[0]:
            if match := re.fullmatch(r"(.*?)(?: \((sec|B)\))? \[(\w+)\]", column):
                name, unit, scope = match.groups()
                metric = f"{name} ({'inc' if scope == 'execution' else scope})"
                assert_same(rows, metric, expected, column, THREADS)
                assert result.fields("perf")[metric]["unit"] == (unit or "")
                if scope == "execution":
                    assert total(rows + outside, name) == pytest.approx(
                        total(whole, column), rel=1e-12
                    )


@functools.cache
def ids_with_one_path(folder):
    tree = ElementTree.parse(folder / "experiment.xml")
    names = {entry.get("i"): entry.get("n") for entry in tree.iterfind(".//SecHeader/*/*")}
    groups, pending = defaultdict(set), [(tree.find(".//SecCallPathProfileData"), (), "")]
    while pending:
        element, path, file = pending.pop()
        file = names.get(element.get("f"), file).split("/")[-1]
        if element.tag in ("PF", "L", "S"):
            path += (names.get(element.get("n")) or (element.tag, file, element.get("l")),)
            groups[path].add(int(element.get("i")))
        pending += [(child, path, file) for child in element]
    return {id: group for group in groups.values() for id in group}


def namesakes(folder, row):
    """What the other nodes with a row's path add to it, straight from the metric file."""
    (file,) = folder.glob(f"*-{int(row['rank']):06}-{int(row['thread']):03}-*.metric-db")
    others = ids_with_one_path(folder)[int(row["node_id"])] - {int(row["node_id"])}
    return np.fromfile(file, ">f8", offset=32).reshape(-1, 2)[[id - 1 for id in others]].sum(0)


def test_hpctoolkit_xml(tmp_path):
    for sample in samples("hpctoolkit-xml"):
        _, rows, expected = load(tmp_path, sample)
        for metric, column in [
            ("CPUTIME (inc)", "CPUTIME (usec) (I)"),
            ("CPUTIME (E)", "CPUTIME (usec) (E)"),
        ]:
            if expected[-1]["path"] == "<total>":
                assert total(rows, metric) == float(expected[-1][column])
                ours = table(rows, metric, THREADS)
                for row in expected[:-1]:
                    key = (row["path"], int(row["rank"]), int(row["thread"]))
                    others = namesakes(sample.parent / sample.name.split(".")[0], row)
                    assert ours.get(key, 0) == float(row[column]) + others[int("(E)" in column)]
            else:
                assert_same(rows, metric, expected, column, THREADS)
        roots = [row for row in rows if len(row["node"]) == 1]
        assert total(rows, "CPUTIME") == total(roots, "CPUTIME (inc)")
        assert min(row["CPUTIME"] or 0 for row in rows) == 0


def test_cubex(tmp_path):
    for sample in samples("cubex"):
        _, rows, expected = load(tmp_path, sample)
        roots = [row for row in rows if len(row["node"]) == 1]
        for column in expected[0]:
            if match := re.fullmatch(r"(.*) \[(.*)\]", column):
                name, is_inclusive = match[1], match[2] == "inclusive"
                combine = {"min_time": min, "max_time": max}.get(name, math.fsum)
                visited = [row for row in expected if combine is math.fsum or float(row[column])]
                assert_same(rows, name + " (inc)" * is_inclusive, visited, column, THREADS, combine)
                if is_inclusive:
                    assert total(rows, name) == pytest.approx(
                        total(roots, name + " (inc)"), rel=1e-12
                    )


def test_tau(tmp_path):
    for sample in samples("tau"):
        _, rows, expected = load(tmp_path, sample)
        expected = [row | {"path": row["path"].removesuffix(" [THROTTLED]")} for row in expected]
        flat = [row for row in expected if row["row"] == "flat"]
        paths = [row for row in expected if row["row"] != "flat"]
        by_timer = [row | {"path": row["node"][-1]} for row in rows]
        names = {"calls": ["calls", "samples taken"], "subrs": ["child calls"]}
        for column in expected[0]:
            if match := re.fullmatch(r"(.*) \[(.*)\]", column):
                ending = " (inc)" * (match[2] == "inclusive")
                names[column] = [match[1] + ending, f"{match[1]} sampled{ending}"]
        for column, metrics in names.items():
            for row in rows + by_timer:
                row["value"] = sum(row.get(metric) or 0 for metric in metrics)
            assert_same(by_timer, "value", flat, column, THREADS)
            assert_same(
                [row for row in rows if len(row["node"]) > 1], "value", paths, column, THREADS
            )
        roots = [row for row in rows if row["node"] == (".TAU application",)]
        assert total(rows, "TIME") == pytest.approx(total(roots, "TIME (inc)"), rel=1e-9)


def test_pprof(tmp_path):
    for sample in samples("pprof"):
        result, rows, expected = load(tmp_path, sample)
        for column in list(expected[0])[1:]:
            name, unit, scope = re.fullmatch(r"(.*)/(.*) \[(.*)\]", column).groups()
            assert_same(rows, name + " (inc)" * (scope == "inclusive"), expected, column)
            assert result.fields("perf")[name]["unit"] == unit


def test_ncu(tmp_path):
    for sample in samples("ncu"):
        _, rows, expected = load(tmp_path, sample)
        rows = [row | {"launch": row["step"]} for row in rows]
        for column in list(expected[0])[2:]:
            assert_same(rows, column.rpartition(" [")[0], expected, column, ["launch"])


def functions_and_calls(rows):
    calls = [row | {"path": " > ".join(row["node"][-2:])} for row in rows if len(row["node"]) > 1]
    return [row | {"path": row["node"][-1]} for row in rows], calls


def test_callgrind(tmp_path):
    for sample in samples("callgrind"):
        if sample.name.startswith("subposition"):
            # It has relative costs, which the format lacks; the expected count of -300 is one.
            source = sample.with_name("subposition-compression.callgrind")
            assert ":13: '*' stands for a cost" in run("info", source, status=1).stderr
            continue
        _, rows, expected = load(tmp_path, sample)
        for column in list(expected[0])[1:]:
            assert_same(functions_and_calls(rows)[0], column.split()[0], expected, column)


def test_pstats(tmp_path):
    metrics = {
        "calls": ("calls", "calls (call)"),
        "primitive_calls": ("primitive calls", "primitive calls (call)"),
        "time [exclusive]": ("time", "own time (call)"),
        "time [inclusive]": ("time (cumulative)", "time (call)"),
    }
    for sample in samples("pstats"):
        _, rows, expected = load(tmp_path, sample)
        for column, names in metrics.items():
            for ours, metric, kind in zip(
                functions_and_calls(rows), names, ["function", "edge"], strict=True
            ):
                assert_same(ours, metric, [row for row in expected if row["row"] == kind], column)
    old = aggregate(tmp_path / "old.h5", corpus("formats/pstats/cycle-py2.pstats"))
    assert any(path[-1].endswith("(recursive)") for path in old.paths())


def test_gprof2dot(tmp_path):
    for sample in samples("gprof2dot"):
        _, rows, expected = load(tmp_path, sample)
        names = {
            row["path"]: row["label"].split(" | ")[-1] for row in expected if row["row"] == "node"
        }
        nodes = [row | {"path": names[row["path"]]} for row in expected if row["row"] == "node"]
        edges = [
            row | {"path": " > ".join(names[id] for id in row["path"].split(" > "))}
            for row in expected
            if row["row"] == "edge"
        ]
        functions, calls = functions_and_calls(rows)
        assert_same(functions, "share", nodes, "percent [exclusive]")
        assert_same(functions, "share (cumulative)", nodes, "percent [inclusive]")
        assert_same(functions, "calls", nodes, "calls")
        assert_same(calls, "share (call)", edges, "percent [inclusive]")
        assert_same(calls, "calls (call)", edges, "calls")
