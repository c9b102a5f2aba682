"""The JSON formats, folded stacks and plain CSV, on small files of our own making."""

import csv
import gzip
import io
import json
import math
import random
import re

import pytest
from support import DATA, aggregate, assert_identical, cali, error_of, run, write_files

MAIN, SOLVE, IO = ("main",), ("main", "solve"), ("main", "io")
OWN = {MAIN: 1, SOLVE: 6, IO: 2}
"""The exclusive values that each of FILES holds."""


def literal(name, values, *children):
    return {"frame": {"name": name, "type": "function"}, "metrics": values, "children": children}


def graph(children, **more):
    """`children` maps a name to the numbers of its children."""
    nodes = enumerate(children.items())
    return [{str(n): {"data": {"name": name}, "children": to, **more} for n, (name, to) in nodes}]


def thicket(runs):
    """`runs` maps a profile's id to the factor of its times."""
    return {
        "graph": graph({"main": [1, 2], "solve": [], "io": []}, parents=[]),
        "dataframe_indices": ["node", "profile"],
        "dataframe": [
            {"node": node, "profile": id, "nid": node, "name": "x", "time": time * factor}
            for node, time in enumerate(OWN.values())
            for id, factor in runs.items()
        ],
        "metadata": [{"profile": id, "factor": runs[id], "v": "1.10", "no": None} for id in runs],
        "profile_mapping": {str(id): f"{id}.cali" for id in runs},
    }


def speedscope(*profiles):
    return {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "shared": {"frames": [{"name": name} for name in ("main", "solve", "io")]},
        "profiles": profiles,
    }


def sampled(samples, weights, unit="seconds"):
    return {"type": "sampled", "unit": unit, "samples": samples, "weights": weights}


def evented(text):
    events = [{"type": e[0], "frame": int(e[1]), "at": int(e[3:])} for e in text.split()]
    return {"type": "evented", "unit": "milliseconds", "events": events}


def timed(name, own, total, *children, threads=(0,)):
    sides = {"inclusive": total, "exclusive": own}
    node = {side: {"entry": {"laps": 1, "repr_data": value}} for side, value in sides.items()}
    node |= {"hash": 2**64 - 1 if name else 0, "prefix": name, "tid": threads}
    return {"node": node, "children": children}


def python_frame(name, time, *children):
    return {"function": name, "file_path": "", "time": time, "children": children}


SPLIT = {
    "data": [[0, 1, 0], [0, 4, 1], [0, 2, 2], [0, 2, 1], [0, 0.5, None]],
    "columns": ["mpi.rank", "time", "path"],
    "column_metadata": [
        {"is_value": True},
        {"is_value": True, "attribute.unit": "sec"},
        {"is_value": False},
    ],
    "nodes": [
        {"label": "main", "column": "path"},
        {"label": "solve", "column": "path", "parent": 0},
        {"label": "io", "column": "path", "parent": 0},
    ],
    "version": "1.10",
}
TREE = timed("", -9, 0, timed("main", 1, 9, timed("solve", 6, 6), timed("io", 2, 2)))
DOCUMENTS = {
    "json-split": SPLIT,
    "hatchet-literal": [
        literal("main", {"time": 1}, literal("solve", {"time": 6}), literal("io", {"time": 2}))
    ],
    "hatchet-json": {
        "graph": graph({"io": [], "main": [2, 0], "solve": []}),
        "dataframe_indices": ["node"],
        "dataframe": [{"node": node, "time": time} for node, time in enumerate([2, 1, 6])],
    },
    "thicket-json": thicket({-(2**63) + 1: 1}),
    "speedscope": speedscope(sampled([[0, 1], [0], [0, 2], [0, 1]], [4, 1, 2, 2])),
    "timemory": {"timemory": {"WALL": {"type": "wall", "unit_repr": "sec", "mpi": [[TREE]]}}},
    "pyinstrument": {
        "root_frame": python_frame("main", 9, python_frame("solve", 6), python_frame("io", 2))
    },
}
FILES = {name: json.dumps(document, indent=1) for name, document in DOCUMENTS.items()} | {
    "folded": "main;solve 4\nmain 1\r\n\nmain;io 2\nmain;solve 2\n",
    "csv": "path,time [s],host\nmain,1,a\nmain > solve,6,a\nmain > io,2,a\n",
}
METRICS = {"speedscope": "weight", "timemory": "wall", "folded": "count"}


def read(folder, content, *words, **options):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    write_files(folder, {"input": text})
    return aggregate(folder / "r.h5", folder / "input", "--force", *words, **options)


def refusal(folder, content, *words):
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    file = write_files(folder, {"input": text}) / "input"
    return run("info", file, *words, status=1).stderr


@pytest.mark.parametrize("name", FILES)
def test_format_is_told_by_content(name, tmp_path):
    for content in (FILES[name], gzip.compress(b"\xef\xbb\xbf" + FILES[name].encode())):
        result, metric = read(tmp_path, content), METRICS.get(name, "time")
        assert result.stored("profiles")["format"] == [name]
        assert result.by_node(metric, "perf") == OWN
        assert result.fields("perf")[metric]["scope"] == "exclusive"
        if name in ("speedscope", "timemory", "folded", "pyinstrument"):
            assert result.by_node(f"{metric} (inc)", "perf") == OWN | {MAIN: 9}


def test_other_files_are_skipped(tmp_path):
    others = {
        "README": "# Runs\nSee main;solve for step 2\n",
        "note": "a;b 4\n",
        "todo.txt": "ask Ann;room 12\nbuy tea;shelf 3\nrerun;job 4711\n",
        "counts.txt": "apples 3\npears 4\n",
        "steps.log": "step 1; residual 0.5\nstep 2; residual 0.25\n",
        "clock.log": "12:00:01;INFO;iteration 1\n12:00:02;INFO;iteration 2\n",
        "values.log": "a;b energy = 1\na;b energy = 2\n",
        "video.json": '[{"frame": 1, "metrics": {"loss": 2}}]',
        "table.json": '{"data": [[1, 2]], "columns": ["a", "b"]}',
        "network.json": '{"graph": [{"a": {"data": 1}}], "x": {"root_frame": {}}}',
        "schema.json": '{"$schema": "http://json-schema.org/schema", "note": "speedscope"}',
        "flat.json": '{"timemory": {"wall": {"ranks": [{"graph": [{"prefix": "a"}]}]}}}',
        "timings.csv": FILES["csv"],
    }
    folder = write_files(tmp_path / "in", others | {"run.cali": cali({"main": 1.0})})
    result = aggregate(tmp_path / "r.h5", folder)
    assert (len(result.files()), result.provenance()["skipped"]) == (1, len(others))
    assert len(aggregate(tmp_path / "r.h5", folder, folder / "*.csv").files()) == 2


def test_a_short_file_is_folded_stacks_if_it_is_named_or_called_so(tmp_path):
    assert read(tmp_path, "a;b 4\n").by_node("count", "perf") == {("a",): 0, ("a", "b"): 4}
    folder = write_files(tmp_path / "in", dict.fromkeys(["note", "run.folded"], "a;b 4\n"))
    assert aggregate(tmp_path / "walk.h5", folder).files() == [str(folder / "run.folded")]
    assert "end in CR alone" in refusal(tmp_path, "a;b 4\ra;c 5\r")


def test_calipers_plain_json_is_refused_with_the_remedy(tmp_path):
    text = '[\n{"path":"main/solve","time":6.0}\n]\n'
    assert "cali-query -q 'select * format json-split'" in refusal(tmp_path, text)


@pytest.mark.parametrize("name", ["json-split", "hatchet-json", "hatchet-literal", "thicket-json"])
def test_exclusive_values_add_up_to_the_files_own_total(name, tmp_path):
    """The root says 10. Records repeat in json-split, and two parents share `io` in the rest."""
    times = [{"time": own, "time (inc)": total} for own, total in [(1, 10), (7, 9), (2, 2)]]
    shared = literal("io", times[2] | {"_hatchet_nid": 2})
    frame = {
        "graph": graph({"main": [1, 2], "solve": [2], "io": []}),
        "dataframe_indices": ["node"],
        "dataframe": [{"node": node, "profile": 7} | row for node, row in enumerate(times)],
    }
    document = {
        "json-split": SPLIT
        | {"columns": ["time (inc)", "time", "path"]}
        | {"data": [[10, 1, 0], [3, 3, 1], [2, 2, 2], [4, 4, 1]]},
        "hatchet-literal": [literal("main", times[0], literal("solve", times[1], shared), shared)],
        "hatchet-json": frame,
        "thicket-json": frame | {"dataframe_indices": ["node", "profile"]},
    }[name]
    result = read(tmp_path, document, "--input-format", name)
    assert sum(result.stored("perf")["time"]) == result.by_node("time (inc)", "perf")[MAIN] == 10


def long_document(name, times):
    """Long enough to be parsed in pieces. `times` has a value for `main` on each rank."""
    dice = random.Random(name)

    def noise():
        return "".join(
            dice.choices(['"', "\\", "]", "}", "[", "{", ", ", "é"], k=dice.randrange(40))
        )

    ranks = list(enumerate(times))
    if name == "json-split":
        columns = {"columns": ["mpi.rank", "time", "path", "remark"]}
        columns["column_metadata"] = [*SPLIT["column_metadata"], {"is_value": True}]
        return SPLIT | columns | {"data": [[rank, time, 0, noise()] for rank, time in ranks]}
    if name == "speedscope":
        return speedscope(*(sampled([[0]], [time]) | {"note": noise()} for time in times))
    if name == "timemory":
        trees = [[timed("main", time, time) | {"note": noise()}] for time in times]
        return {"timemory": {kind: {"type": kind, "mpi": trees} for kind in ("cpu", "wall")}}
    index = "rank" if name == "hatchet-json" else "profile"
    rows = [{"node": 1, index: n, "name": noise(), "time": t, "no": math.nan} for n, t in ranks]
    return {
        "graph": graph({"io": [], "main": []}),
        "dataframe": rows,
        "dataframe_indices": ["node", index],
    }


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", sorted({*DOCUMENTS} - {"hatchet-literal", "pyinstrument"}))
def test_long_documents_keep_every_value_and_place(name, indent, tmp_path):
    times = [*range(10_000, 12_000), 0.5, *range(20_000, 20_500)]  # A double comes late.
    text = json.dumps(long_document(name, times) | {"last": 31337}, indent=indent)
    result = read(tmp_path, text, "--input-format", name)
    assert result.stored("perf")[METRICS.get(name, "time")] == times

    def refused(old, new, cause):
        at = text.rindex(old)
        place = f"input:{text.count(chr(10), 0, at) + 1}: at byte {at}, {cause}"
        broken = text[:at] + new + text[at + len(old) :]
        assert place in refusal(tmp_path, broken, "--input-format", name)

    for old in ("11500", "20499", "31337"):
        refused(old, "1x", "'1x' is not valid JSON here")
    if name in ("speedscope", "timemory"):
        refused("20499", "true", "there is true or false where a number belongs")
    if name == "json-split":
        refused('"io"', "1234", "there is a number where a string belongs")
    assert "stops before" in refusal(tmp_path, text[: len(text) * 3 // 4], "--input-format", name)


def test_input_format_overrides_detection(tmp_path):
    assert "does not start like a profile" in refusal(tmp_path, "apples 3\n")
    assert read(tmp_path, "apples 3\n", "--input-format", "folded").by_node("count", "perf") == {
        ("apples",): 3
    }
    job = '[[input]]\npaths = ["input"]\n[read]\nformat = "%s"\n[output]\npath = "job.h5"\n'
    write_files(tmp_path, {"good.toml": job % "folded", "bad.toml": job % "foldet"})
    run("run", tmp_path / "good.toml")
    assert 'format = "folded"' in run("run", tmp_path / "good.toml", "--check").stdout
    assert re.search("bad.toml:4.*'folded'", error_of("run", tmp_path / "bad.toml", status=2))
    assert "'speedscope'" in error_of("info", tmp_path, "--input-format", "speedscop", status=2)


@pytest.mark.parametrize("name", FILES)
def test_cut_and_damaged_files_are_rejected_with_a_line_or_read(name, tmp_path):
    whole, dice = FILES[name].encode(), random.Random(name)
    files = {f"cut{size}": whole[:size] for size in range(1, len(whole))}
    words = [b"-1", b"1e400", b"9" * 19, b"null", b'"x"', b"[]", b"{}", b"1.5", b"NaN", b"inf"]
    values = [match.span() for match in re.finditer(rb'\d+|"[^"]*"', whole)]
    for number in range(300):
        at, (start, end) = dice.randrange(len(whole)), dice.choice(values)
        files[f"byte{number}"] = whole[:at] + dice.randbytes(1) + whole[at + 1 :]
        files[f"word{number}"] = whole[:start] + dice.choice(words) + whole[end:]
    folder = write_files(tmp_path / "in", files | {"whole": whole})
    result = aggregate(tmp_path / "r.h5", folder / "*", "--input-format", name, status=3)
    rejected = {row["path"]: row for row in result.rows("rejected")}
    assert {*rejected, *result.files()} == {str(path) for path in folder.iterdir()}
    assert [row for row in rejected.values() if not row["line"]] == []
    if name in DOCUMENTS:
        cut = [rejected[str(folder / file)]["cause"] for file in files if file.startswith("cut")]
        assert all("stops before its end" in cause for cause in cut)


def test_errors_name_the_line_and_byte(tmp_path):
    text = FILES["json-split"]
    for old, new, cause in [
        ('"parent": 0', '"parent": 7', "7 is not one of the 1 nodes before it"),
        ('"parent": 0', '"parent": 0x', "'0x' is not valid JSON here"),
        ('"label": "io"', '"label": 1234', "there is a number where a string belongs"),
    ]:
        at = text.index(old) + old.index(" ") + 1
        line = text.count("\n", 0, at) + 1
        assert f"input:{line}: at byte {at}, {cause}" in refusal(tmp_path, text.replace(old, new))
    assert "input:4: 'a;b' is not a stack" in refusal(tmp_path, "a;b 1\na 2\n\na;b")


def test_depth_is_limited_but_takes_no_recursion(tmp_path):
    def nested(depth):
        return (
            '[{"frame":{"name":"f"},"metrics":{"time":1},"children":' * depth + "[]" + "}]" * depth
        )

    assert "100000 nodes" in read(tmp_path, nested(100_000)).log.replace(",", "")
    assert "deeper than the limit of 100000" in refusal(tmp_path, nested(100_001))
    assert "deeper than the limit of 250000" in refusal(tmp_path, nested(125_001))
    assert "deeper than the limit of 100000" in refusal(tmp_path, "f;" * 100_000 + "f 1\n")


def test_mixed_archive_with_steps_ranks_and_update(tmp_path):
    texts = {name: FILES[name] for name in FILES if name != "csv"}
    folder = write_files(tmp_path / "in", texts | {"thicket-json": json.dumps(thicket({5: 1}))})
    first = aggregate(tmp_path / "updated.h5", folder, "--update")
    assert len(first.files()) == len(texts)
    # The ensemble's file gains a profile before the one that it had.
    more = {"thicket-json": json.dumps(thicket({4: 2, 5: 1})), "more.folded": "main;solve 0.1\n"}
    write_files(folder, more)
    updated = aggregate(tmp_path / "updated.h5", folder, "--update")
    assert len(updated.files()) == len(texts) + 2
    assert_identical(updated, aggregate(tmp_path / "ranks.h5", folder, ranks=3))
    job = '[[step]]\nop = "inclusive"\nmetrics = ["count"]\n[[step]]\nop = "flatten"\n'
    write_files(tmp_path, {"job.toml": job})
    run("run", tmp_path / "job.toml", folder, "-o", tmp_path / "job.h5")
    assert type(first)(tmp_path / "job.h5").by_node("count_sum")[("solve",)] == 6.1


def test_json_split_has_ranks_units_stacks_and_kernels(tmp_path):
    result = read(tmp_path, SPLIT)
    assert result.stored("unattributed")["time"] == [0.5]
    assert result.stored("perf")["rank"] == [0, 0, 0]
    assert result.stored("metadata") == {"version": ["1.10"]}
    assert result.fields("perf")["time"]["unit"] == "sec"

    columns = ["Avg time/rank", "path", "source.function#callpath.address", "cupti.kernel.name"]
    both = {
        "data": [[1, 0, 1, None], [2, 0, None, 2]],
        "columns": columns,
        "column_metadata": [{"is_value": name == columns[0]} for name in columns],
        "nodes": [{"label": n, "column": c} for n, c in zip("rsk", columns[1:], strict=True)],
    }
    result = read(tmp_path, both)
    assert result.by_node(columns[0], "perf") == {("s",): 1, ("r", "k"): 2}
    assert result.fields("perf")[columns[0]]["scope"] == "inclusive"
    regions = read(tmp_path, both, "--prefer-regions")
    assert regions.by_node(columns[0], "perf") == {("r",): 1, ("r", "k"): 2}


def test_thicket_has_a_profile_for_each_id(tmp_path):
    ids = [2**63 - 1, 2**63 - 2]  # The same as doubles.
    result = read(tmp_path, thicket({ids[0]: 1, ids[1]: 2**60}))
    assert result.stored("metadata") == {
        "factor": ["1", str(2**60)],
        "thicket.file": [f"{id}.cali" for id in ids],
        "thicket.profile": list(map(str, ids)),
        "v": ["1.10", "1.10"],
    }
    assert result.stored("perf")["time"] == [1, 2**60, 2, 2**61, 6, 6 * 2**60]
    assert "nid" not in result.fields("perf")


def test_shared_nodes_and_cycles_count_once(tmp_path):
    rows = [{"node": n, "rank": rank, "time": 2**n} for n in range(5) for rank in (0, 1)]
    document = {
        "graph": graph({"a": [1, 2], "b": [2], "c": [1], "x": [4], "y": [3]}),
        "dataframe_indices": ["node", "rank"],
        "dataframe": rows,
    }
    assert read(tmp_path, document, "--over-ranks", "sum").by_node("time_sum") == {
        ("a",): 2,
        ("a", "b"): 4,
        ("a", "c"): 8,
        ("x",): 16,
        ("x", "y"): 32,
    }
    shared = literal("c", {"time": 4, "_hatchet_nid": 2})
    roots = [literal(n, {"time": 1, "_hatchet_nid": id}, shared) for id, n in enumerate("ab")]
    assert read(tmp_path, roots).by_node("time", "perf") == {("a",): 1, ("a", "c"): 4, ("b",): 1}


def test_numbers_as_python_writes_them(tmp_path):
    values = {"NaN": math.nan, "high": math.inf, "low": -math.inf, "big": 2**64 - 1, "word": "NaN"}
    (row,) = read(tmp_path, [literal("Infinity", values)]).rows("perf")
    assert row["node"] == ("Infinity",)
    assert {key: row[key] for key in values if key in row} == {
        "high": math.inf,
        "low": -math.inf,
        "big": 2**64 - 1,
    }


def test_speedscope_profiles_are_threads(tmp_path):
    events = evented("O0@0 O1@500 C1@1500 C0@2000 O0@2250 C0@2500")
    result = read(tmp_path, speedscope(events, sampled([[0, 1], []], [3, 1])))
    rows = [(row["node"], row["thread"], row["weight"]) for row in result.rows("perf")]
    assert rows == [(MAIN, 0, 1.25), (MAIN, 1, 0), (SOLVE, 0, 1), (SOLVE, 1, 3)]
    assert result.stored("unattributed")["weight"] == [0.25, 1]
    for profile, cause in [
        (evented("O0@0 O1@1 C0@2"), "nor closes the last"),
        (evented("O0@5 C0@2"), "earlier than the one before"),
        (evented("O0@0"), "still open"),
        (sampled([[0], [1]], [1]), "has no weight"),
        (sampled([[3]], [1]), "3 is not one of the 3 frames"),
    ]:
        assert cause in refusal(tmp_path, speedscope(profile))


def test_pyinstrument_tells_functions_apart_by_file(tmp_path):
    def frame(file, time, *children):
        return {"identifier": f"<module>\0{file}\0{1}", "time": time, "children": children}

    tree = frame("a.py", 7, frame("b.py", 4), frame("c.py", 2))
    result = read(tmp_path, {"session": {"sample_count": 7}, "frame_tree": tree})
    assert result.stored("nodes")["file"] == ["a.py", "b.py", "c.py"]
    assert result.stored("perf")["time"] == [1, 4, 2]
    assert result.stored("metadata") == {"sample_count": ["7"]}


def test_random_stacks_match_a_plain_count(tmp_path):
    dice, own, total = random.Random(1), {}, {}
    stacks = [tuple(dice.choices(["a", "ab", "a b"], k=dice.randint(1, 5))) for _ in range(500)]
    samples = [(stack, dice.randrange(2**54)) for stack in [("a", "ab"), *stacks]]
    for stack, count in samples:
        own[stack] = own.get(stack, 0) + count
        for depth in range(1, len(stack) + 1):
            own.setdefault(stack[:depth], 0)
            total[stack[:depth]] = total.get(stack[:depth], 0) + count
    result = read(tmp_path, "".join(f"{';'.join(stack)} {count}\n" for stack, count in samples))
    assert (result.by_node("count", "perf"), result.by_node("count (inc)", "perf")) == (own, total)


def test_csv_has_profiles_ranks_units_and_metadata(tmp_path):
    text = (
        "Timings\n\nPath;Rank;time (ms);calls;compiler;meta:size\n"
        "main;0;1,5;1;gcc;64\nmain;1;2,5;1;gcc;64\nmain;0;4;N/A;clang;64\nmain;0;1;2;gcc;64\n"
    )
    result = read(tmp_path, text)
    assert result.stored("metadata") == {"compiler": ["gcc", "clang"], "size": ["64", "64"]}
    columns = result.stored("perf", ["profile", "rank", "time", "calls"])
    assert list(columns.values()) == [[0, 0, 1], [0, 1, 0], [2.5, 2.5, 4], [3, 1, None]]
    assert result.fields("perf")["time"]["unit"] == "ms"
    assert "input:3: in the column 't', '2x' is not" in refusal(tmp_path, "path,t\na,1\nb,2x\n")
    assert "input:2: in the column 't', '2 ms' is not" in refusal(tmp_path, "path,t,n\na,2 ms,1\n")
    assert "input:3: the row has no 'host'" in refusal(tmp_path, "path,t,host\na,1,x\nTotal,1,\n")
    summed = "profile,path,t\n1,,3\n1,a,1\n2,a,1\nTotal,,5\n"
    assert "input:5: no row of this run has a path" in refusal(tmp_path, summed)
    differing = "profile,path,t,host\n1,a,1,x\n1,b,1,y\n"
    assert "input:3: the metadata 'host' differs" in refusal(tmp_path, differing)


def test_csv_judges_a_column_by_all_its_cells(tmp_path):
    def column(*cells, other="1"):
        rows = "".join(f"a;{rank};{cell};{other}\n" for rank, cell in enumerate(cells))
        return "path;rank;t;u\n" + rows

    for cells, values in [
        (["1", "N/A", "", "-2", str(2**53 + 1)], [1, None, None, -2, 2**53 + 1]),
        (["1", "2.5", "1e3", "007"], [1, 2.5, 1000, 7]),
        (["1", "2.5", "1,000.5", "+3"], [1, 2.5, 1000.5, 3]),
        (["1", "1.234", "2,5"], [1, 1234, 2.5]),
        (["", "1.234"], [None, 1.234]),
    ]:
        assert read(tmp_path, column(*cells)).stored("perf")["t"] == values
    assert read(tmp_path, column("1,234", other="0.5")).stored("perf")["t"] == [1234]
    assert "ambiguous" in refusal(tmp_path, column("1.234", other="0,5"))
    assert "input:4: in the column 't', '5.x' is not" in refusal(tmp_path, column("1", "2", "5.x"))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_cells_are_what_python_wrote(quoting, tmp_path):
    dice, text = random.Random(2), io.StringIO()
    names = [
        f"a{''.join(dice.choices('xxxé ,;' + chr(34) + chr(10), k=n % 40))}{n}" for n in range(300)
    ]
    csv.writer(text, quoting=quoting).writerows(
        [("path", "t"), *zip(names, range(300), strict=True)]
    )
    assert read(tmp_path, text.getvalue()).by_node("t", "perf") == {
        (name,): n for n, name in enumerate(names)
    }


def test_csv_reads_back_the_perf_table(tmp_path):
    odd = {"=a,b": {"time": math.inf, "n": 2**63 + 1}, '=a,b > "c"\nd': {"time": 1e-300, "n": 1}}
    folder = write_files(tmp_path / "in", {"odd.cali": cali(odd), "split": FILES["json-split"]})
    result = aggregate(tmp_path / "all.h5", folder, DATA / "scaling")
    text = run("table", result.path, "--name", "perf", "--format", "csv").stdout
    back = read(tmp_path, text)
    names = back.stored("metadata")["csv.profile"]
    rows = back.rows("perf")
    for row, profile in zip(rows, back.stored("perf")["profile"], strict=True):
        row["profile"] = names[profile]
    rows.sort(key=lambda row: (row["node"], row["profile"]))
    assert rows == sorted(result.rows("perf"), key=lambda row: (row["node"], row["profile"]))
    scopes = [{n: f["scope"] for n, f in each.fields("perf").items()} for each in (result, back)]
    assert scopes[0] == scopes[1]


def split(columns, rows, nodes):
    described = [{"is_value": name not in ("path", "Function")} for name in columns]
    return {"data": rows, "columns": columns, "column_metadata": described, "nodes": nodes}


def test_json_split_shares_labels_between_columns(tmp_path):
    nodes = [{"label": "main", "column": "Function"}, {"label": "solve", "parent": 0}]
    result = read(tmp_path, split(["Function", "path", "count"], [[0, 0, 1], [0, 1, 6]], nodes))
    assert result.by_node("count", "perf") == {MAIN: 1, SOLVE: 6}


def test_an_alias_tells_how_threads_combine(tmp_path):
    wanted = {"Msg size (max)": 3, "Min time/visit": 1, "Avg written": 2, "Mem HWM": 3, "Sends": 4}
    rows = [[0, thread, *[value] * len(wanted)] for thread, value in enumerate([1, 3])]
    content = split(["path", "omp.thread.id", *wanted], rows, [{"label": "main"}])
    (row,) = read(tmp_path, content).rows("stats")
    assert {name: row[name + "_sum"] for name in wanted} == wanted


def test_joined_literals_keep_the_nodes_whose_ids_clash(tmp_path):
    roots = [literal(name, {"time": 2, "_hatchet_nid": 0}) for name in "ab"]
    assert read(tmp_path, roots).by_node("time", "perf") == {("a",): 2, ("b",): 2}


@pytest.mark.parametrize("root", ["505.mcf_r", 'process 12:"python -m app"'])
def test_roots_that_resemble_a_log(tmp_path, root):
    folder = write_files(tmp_path / "in", {"x": "".join(f"{root};f{n} 2\n" for n in range(3))})
    assert aggregate(tmp_path / "r.h5", folder).by_node("count (inc)", "perf")[(root,)] == 6


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("main;a 10 12\nmain;b 5 4\n", "every line has two counts"),
        ("path,time (min)\na,2\na,3\n", "may mean minutes or a minimum"),
        ("path,time,share\na,6,60%\nb,4,40%\n", "a unit goes in the heading"),
        ("path,time,calls\nmain,1,2\nmain > so", "input:3: the last row lacks cells"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, said):
    assert said in refusal(tmp_path, text)


def test_a_date_that_has_become_a_number_still_tells_runs_apart(tmp_path):
    result = read(tmp_path, "path,time,date\nmain,1,45300\nmain,3,45301\n")
    assert result.stored("metadata")["date"] == ["45300", "45301"]


def test_csv_keeps_every_column_of_numbers(tmp_path):
    assert read(tmp_path, "path,time,depth\nmain,1,500\n").by_node("depth", "perf") == {MAIN: 500}


def test_stacks_may_end_in_numbers_if_the_format_is_named(tmp_path):
    result = read(tmp_path, "v;level 0 12\nv;level 1 4\n", "--input-format", "folded")
    assert result.by_node("count", "perf")["v", "level 1"] == 4
