"""The op portability, against exact arithmetic and the corpus, and the view that `run` prints."""

import csv
import io
import json
import random
from fractions import Fraction
from itertools import product

import pytest
from analysis_support import on_one_and_three_ranks, run_steps, steps_file
from pytest import approx
from support import (
    DATA,
    ROOT,
    Result,
    assert_identical,
    cali,
    corpus,
    error_of,
    read_csv,
    run,
    write_files,
)

OP = {"op": "portability"}
HEADER = "application,platform,fom\n"


def of_file(tmp_path, text, better="lower", **keys):
    write_files(tmp_path, {"results.csv": text})
    step = OP | {"file": "results.csv", "better": better} | keys
    return run_steps(tmp_path / "r.h5", [], [step])


def refusal(tmp_path, text, **keys):
    write_files(tmp_path, {"results.csv": text})
    job = steps_file(tmp_path / "job.toml", [OP | {"file": "results.csv"} | keys])
    return error_of("run", job, "-o", tmp_path / "r.h5", status=2)


def by_application(result, column="pp"):
    return {row["application"]: row[column] for row in result.rows("portability")}


def harmonic(values):
    return float(len(values) / sum(1 / value for value in values)) if all(values) else 0


def test_every_node_against_exact_arithmetic(tmp_path):
    dice, files, times = random.Random(3), {}, {}
    paths = ["main", "main > a", "main > b", "main > b > c"]
    for size, model, host, _ in product((1, 2), "xyz", "ABCD", range(2)):
        records = {path: float(dice.randint(1, 50)) for path in paths if dice.random() < 0.75}
        keys = {"size": size, "model": model, "host": host}
        files[f"{len(files):02}.cali"] = cali(records or {"other": 1.0}, keys)
        for path, time in (records or {"other": 1.0}).items():
            times.setdefault((path, str(size), model, host), []).append(Fraction(time))
    step = OP | {"problem": "size", "application": "model", "platform": "host", "repeats": "mean"}
    step["peak"] = {"A": 1, "B": 0.5, "C": 1, "D": 0.25}
    result = on_one_and_three_ranks(tmp_path, [write_files(tmp_path / "in", files)], [step])

    mean = {key: sum(values) / len(values) for key, values in times.items()}
    rows, cascade = result.rows("portability"), result.rows("portability_cascade")
    assert len(rows) == len({key[:3] for key in mean}) and len(cascade) == 4 * len(rows)
    for index, row in enumerate(rows):
        node, size, model = " > ".join(row["node"]), row["problem"], row["application"]
        own = {host: mean.get((node, size, model, host)) for host in "ABCD"}
        best = {h: min(mean.get((node, size, m, h), 99) for m in "xyz") for h in own}
        app = {host: best[host] / time if time else 0 for host, time in own.items()}
        arch = [Fraction(step["peak"][host]) / time if time else 0 for host, time in own.items()]
        assert (row["pp"], row["arch_pp"]) == approx((harmonic(app.values()), harmonic(arch)))
        assert row["pp_supported"] == approx(harmonic([each for each in app.values() if each]))
        assert (row["unsupported"] or "") == "; ".join(host for host in app if not app[host])
        order = sorted(app.values(), reverse=True)
        for rank, step_down in enumerate(cascade[4 * index : 4 * index + 4], 1):
            assert app[step_down["platform"]] == approx(order[rank - 1])
            assert step_down["pp_best"] == approx(harmonic(order[:rank]))


def test_architectural_efficiency_from_the_roofline(tmp_path):
    # 2 GFLOP on few bytes, against 10 GFLOP/s, need 0.2 s.
    times = {("x", "A"): 0.4, ("x", "B"): 0.8, ("y", "A"): 0.25, ("y", "B"): 1.0}
    files = {
        f"{model}{host}.cali": cali(
            {
                name: {"time": time * slow, "ops": 2e9, "moved": 8.0}
                for name, slow in (("f", 1), ("g", 2))
            },
            {"application": model, "platform": host},
        )
        for (model, host), time in times.items()
    }
    write_files(tmp_path, {"machine.toml": "[double]\nFMA = 10\n[memory]\nDRAM = 100\n"})
    roofline = {"op": "roofline", "machine": "machine.toml", "flops": "ops", "bytes": "moved"}
    steps = [roofline | {"time": "time"}, OP | {"roofline": "roofline", "fom": "time"}]
    result = on_one_and_three_ranks(tmp_path, [write_files(tmp_path / "in", files)], steps)
    assert result.columns("portability")["arch_pp"] == approx([1 / 3, 0.32, 1 / 6, 0.16])


def test_a_time_of_zero_names_its_node(tmp_path):
    files = {
        f"{host}.cali": cali({"a": 1.0, "b": time}, {"application": "x", "platform": host})
        for host, time in (("A", 0.0), ("B", 2.0))
    }
    result = on_one_and_three_ranks(tmp_path, [write_files(tmp_path / "in", files)], [OP])
    assert result.by_node("pp", "portability") == {("a",): 1}
    assert "'time' is not above 0 at 'b' in 'x' on 'A'" in result.log


@pytest.mark.parametrize("better", ["lower", "higher"])
def test_an_empty_result_is_unsupported_in_both_directions(tmp_path, better):
    [row] = of_file(tmp_path, HEADER + "a,X,2\na,Y,\n", better).rows("portability")
    assert (row["pp"], row["pp_supported"], row["unsupported"]) == (0, 1, "Y")


def test_equal_repeats_count_once(tmp_path):
    result = of_file(tmp_path, HEADER + "a,X,1\na,X,1\na,Y,4\nb,X,1\nb,Y,1\n")
    assert by_application(result) == {"a": 0.4, "b": 1}


@pytest.mark.parametrize(
    ("repeats", "fom"), [("best", 1), ("latest", 2), ("mean", 4), ("median", 2), ("sum", 12)]
)
def test_repeats(tmp_path, repeats, fom):
    text = "application,platform,fom,day\na,X,1,2024-01-02\na,X,2,2024-03-01\na,X,9,2024-02-01\n"
    date = {"date": "day"} if repeats == "latest" else {}
    result = of_file(tmp_path, text, repeats=repeats, **date)
    assert result.columns("portability_cascade")["fom"] == [fom]


def test_keys_are_tuples_of_text_and_may_serve_twice(tmp_path):
    text = "p,q,application,fom\nx-y,z,a,1\nx,y-z,a,2\n128,0.50,a,3\n"
    result = of_file(tmp_path, text, problem=["p", "q"], platform="q")
    assert result.columns("portability")["problem"] == ["128, 0.50", "x, y-z", "x-y, z"]


def test_wide_tables_either_way(tmp_path):
    down = of_file(tmp_path, "Device; a; b\nX; 1,5; 3\nY; x; 2\n", wide="application")
    rows = down.rows("portability_cascade")
    assert by_application(down) == {"a": 0, "b": approx(2 / 3)}
    across = of_file(tmp_path, "model,X,Y\na,1.5,-\nb,3,2\n", wide="platform")
    assert across.rows("portability_cascade") == rows


def test_a_wide_table_as_pasted(tmp_path):
    text = "a,Device,b,Remarks\n1,big\xa0X,2,checked\n4,Y,2,\n"
    result = of_file(tmp_path, f"```\n{text}```\n", wide="application")
    assert by_application(result) == approx({"a": 2 / 3, "b": 2 / 3})
    assert result.columns("portability_cascade")["platform"][0] == "big X"
    keys = {"wide": "application", "better": "lower"}
    assert "'Total' looks like a summary" in refusal(tmp_path, text + "5,Total,4,\n", **keys)


def test_a_column_with_units_is_not_taken_for_remarks(tmp_path):
    keys = {"wide": "application", "better": "lower"}
    assert "'1 s' is not a number" in refusal(tmp_path, "Device,a,b\nY,1 s,2\n", **keys)


def test_efficiency_above_one_is_reported(tmp_path):
    result = of_file(tmp_path, "application,platform,fom,top\na,X,104,100\n", "higher", peak="top")
    assert by_application(result, "arch_pp") == {"a": approx(1.04)}
    assert "above 1 in 1 row" in result.log


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        ("a,X,1\na,Y,0\n", {}, "results.csv:3: the figure of merit in the column 'fom' is 0"),
        ("a,X,-1\n", {}, "results.csv:2: the figure of merit in the column 'fom' is -1"),
        ("a,X,fast\n", {}, "'fast' is not a number"),
        ("a,X,1\n,Y,1\n", {}, "results.csv:3: this row names no application"),
        ("a,X,1\nb,x,1\n", {}, "results.csv:3: 'X' and 'x' differ only in case"),
        ("a,X,1\na,X,2\n", {}, "'a' on 'X' has 2 results that differ"),
        ("a,X,1\n", {"platforms": ["Z"]}, "unknown platform 'Z'"),
        ("a,X,1\n", {"peak": {"Y": 1}}, "no peak is given for the platform 'X'"),
    ],
)
def test_wrong_tables_are_explained(tmp_path, rows, keys, message):
    assert message in refusal(tmp_path, HEADER + rows, better="lower", **keys)


def test_the_direction_is_never_assumed(tmp_path):
    assert "say which figures of merit are better" in refusal(tmp_path, HEADER + "a,X,1\n")


def used(lines, id="1"):
    return [{"file": "f.c", "id": id, "used_lines": lines, "unused_lines": [99]}]


@pytest.mark.parametrize(
    ("platforms", "divergence"),
    [
        ([("X", used([1, 2, 3])), ("Y", used([2, 3, 4]))], 0.5),
        ([("X", used([1])), ("Y", [])], 1),
        ([("X", []), ("Y", used([]))], 0),
        ([("X", used([1]))], 0),
        ([("X", used([1])), ("X", used([1])), ("Y", used([2]))], 1),
        ([("X", used([1])), ("Y", used([1], id="2"))], 1),
        ([("X", [{"file": "f.c", "id": "1", "lines": [[1, 3], 9]}]), ("Y", used([3]))], 0.75),
        (
            [
                ("X", [{"file": "hash", "regions": [[1, 9, 6], [10, 12, 2]]}]),
                ("Y", [{"file": "hash", "path": "f.c", "regions": [[1, 9, 6]]}]),
            ],
            0.25,
        ),
    ],
)
def test_divergence(tmp_path, platforms, divergence):
    sets = {f"k{index}": json.dumps(files) for index, (_, files) in enumerate(platforms)}
    write_files(tmp_path / "sets", {key + ".json": text for key, text in sets.items()})
    table = io.StringIO()
    csv.writer(table).writerows([("coverage_key", "coverage"), *sets.items()])
    write_files(tmp_path, {"sets.csv": table.getvalue()})
    rows = "".join(f"a,{name},1,k{index}\n" for index, (name, _) in enumerate(platforms))
    for source in ("sets", "sets.csv"):
        result = of_file(tmp_path, HEADER[:-1] + ",coverage_key\n" + rows, coverage=source)
        assert by_application(result, "divergence") == {"a": divergence}


def test_the_ready_jobs_and_what_run_prints(tmp_path):
    printed = {}
    for job in ("portability", "diagnosis"):
        results = [Result(tmp_path / f"{job}{ranks}.h5") for ranks in (1, 3)]
        words = ("run", ROOT / f"jobs/{job}.toml", "-o")
        printed[job] = run(*words, results[0].path).stdout
        assert run(*words, results[1].path, ranks=3).stdout == printed[job]
        assert_identical(*results)
        assert run(*words, results[0].path, "--quiet").stdout == ""
    kokkos = harmonic([38.5 / 45.9, 52.1 / 58.7, 10.1 / 11.6, 13.2 / 14, 62.4 / 81.3])
    assert f" {kokkos:.4g} " in printed["portability"].splitlines()[3]
    assert "  - 72.2% of CPU time is in runtime libraries" in printed["diagnosis"]


def test_the_view_stays_small(tmp_path):
    steps = [{"op": "pivot", "metrics": "Total time"}, {"op": "hot_path"}, {"op": "diagnose"}]
    job = steps_file(tmp_path / "job.toml", steps)
    lines = run("run", job, DATA, "-o", tmp_path / "r.h5").stdout.splitlines()
    assert max(map(len, lines)) <= 100 and len(lines) < 70
    assert "diagnose: 8 of 54 rows" in "".join(lines)


def corpus_steps():
    """The start of the names of the expected files, with {} for their kind, and the step."""
    stream = {"file": "babelstream/performance.csv", "problem": "name"}
    stream |= {"application": "language", "platform": "arch"}
    for better in ("higher", "lower"):
        yield f"babelstream/expected/{{}}-{better}.csv", stream | {"better": better}
    for name in ("babelstream", "cloverleaf", "tealeaf", "babelstream_peak", "synthetic"):
        wide = {"file": f"bristol/{name}.csv", "wide": "application"}
        long = {"file": f"bristol/long/{name}.csv"}
        if name in ("babelstream_peak", "synthetic"):
            wide, long = wide | {"peak": 100}, long | {"fom": "arch eff", "peak": 1}
        for keys in (wide, long):
            better = "lower" if name.endswith("leaf") else "higher"
            yield f"bristol/expected/{name}-{{}}.csv", keys | {"better": better}
    two = {"file": "bristol/long/cloverleaf.csv", "platforms": ["P100", "K20"]}
    yield "bristol/expected/cloverleaf-{}-P100-K20.csv", two
    dated = {"file": "examples/dated.csv"}
    yield "examples/expected/dated-{}-best.csv", dated | {"repeats": "best"}
    yield "examples/expected/dated-{}-latest.csv", dated | {"repeats": "latest", "date": "date"}
    keys = {"application": "implementation", "platform": "machine"}
    sizes = {"file": "examples/projection.csv", "problem": ["size", "precision"]}
    yield "examples/expected/projection-{}.csv", keys | sizes
    parts = keys | {"file": "examples/components.csv"}
    yield "examples/expected/components-{}.csv", parts | {"problem": "component"}
    yield "examples/expected/components-summed-{}.csv", parts | {"repeats": "sum"}


@pytest.mark.parametrize(("names", "keys"), list(corpus_steps()))
def test_corpus(tmp_path, names, keys):
    step = OP | {"better": "lower"} | keys | {"file": str(corpus("p3", keys["file"]))}
    result = run_steps(tmp_path / "r.h5", [], [step])
    prefix, kind = ("arch_", "arch") if "peak" in keys else ("", "app")
    overall, cascade = result.rows("portability"), result.rows("portability_cascade")
    is_one_problem = len({row["problem"] for row in overall}) == 1

    def expected(table):
        path = corpus("p3") / names.format(table)
        return read_csv(path) if path.exists() else []

    def only(rows, want, *columns):
        [row] = [
            row
            for row in rows
            if (is_one_problem or row["problem"].replace(", ", "-") == want["problem"])
            and all(row[name] == want[name] for name in columns)
        ]
        return row

    assert expected("pp") or expected("efficiency")
    assert len(expected("pp")) in (0, len(overall))
    for want in expected("pp"):
        found = only(overall, want, "application")[prefix + "pp"]
        assert found == approx(float(want[kind + " pp"]), abs=1e-12)
    for want in expected("efficiency"):
        row = only(cascade, want, "application", "platform")
        assert row["efficiency"] == approx(float(want["app eff"] or 0), abs=1e-12)
        assert row["fom"] == (float(want["fom"]) if want["fom"] else None)
    assert len(expected("cascade")) in (0, sum(row["rank"] is not None for row in cascade))
    for want in expected("cascade"):
        # The order of ties is not defined.
        place = {prefix + "rank": int(want["rank"])}
        row = only(cascade, want | place, "application", *place)
        assert want["tied"] == "1" or row["platform"] == want["platform"]
        assert (row[prefix + "efficiency"], row[prefix + "pp_best"]) == approx(
            (float(want[kind + " eff"]), float(want["pp of first rank platforms"])), abs=1e-12
        )


@pytest.mark.parametrize("schema", ["", "-schema-0.1.0", "-schema-0.3.0"])
def test_corpus_divergence(tmp_path, schema):
    folder = corpus("p3/babelstream")
    step = OP | next(corpus_steps())[1] | {"file": str(folder / "performance.csv")}
    step["coverage"] = str(folder / f"coverage{schema}.csv")
    rows = run_steps(tmp_path / "r.h5", [], [step]).rows("portability")
    chart = read_csv(folder / "expected/navchart-higher.csv")
    for row, want, point in zip(
        rows, read_csv(folder / "expected/divergence.csv"), chart, strict=True
    ):
        column = "independent, " + (schema[1:].replace("-", " ") or "all rows")
        assert (row["divergence"], row["convergence"], row["pp"]) == approx(
            (float(want[column]), float(point["convergence"]), float(point["app pp"])), abs=1e-12
        )
