"""HPCToolkit, Score-P, TAU, pprof, Nsight Compute and call graphs, on files of our own making."""

import gzip
import os
import pstats
import random
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter

import pytest
from analysis_support import on_one_and_three_ranks, run_steps, steps_file
from support import ROOT, Cali, aggregate, assert_identical, error_of, run, write_files

sys.path.append(str(ROOT / "tests/bench"))
import profiler_files as files  # noqa: E402

RUN = files.Run.made_up(nodes=12, ranks=3)
PATHS = [tuple(RUN.names[node] for node in path) for path in RUN.paths]
PARALLEL = {
    "hpctoolkit": files.hpctoolkit,
    "hpctoolkit-xml": files.hpctoolkit_xml,
    "cubex": files.cubex,
    "cubex, big-endian and packed": lambda run, path: files.cubex(run, path, ">", packed=True),
    "tau": lambda run, path: files.tau(run, path, "time_TIME"),
}


def read(tmp_path, writer, made=RUN):
    writer(made, tmp_path / "profile")
    return aggregate(tmp_path / "result.h5", tmp_path / "profile")


def values(result, metric, *axes):
    rows = result.rows("perf", ["node", metric, *axes])
    keyed = {(row["node"], *(row[axis] for axis in axes)): row[metric] for row in rows}
    return {key if axes else key[0]: value for key, value in keyed.items() if value is not None}


def by_rank(table):
    return {
        (path, rank): row[node] for rank, row in enumerate(table) for node, path in enumerate(PATHS)
    }


def by_name(result, metric):
    sums = Counter()
    for row in result.rows("perf", ["node", metric]):
        sums[row["node"][-1]] += row[metric] or 0
    return sums


@pytest.mark.parametrize("name", PARALLEL)
def test_ranks_units_and_scopes(tmp_path, name):
    result = read(tmp_path, PARALLEL[name])
    metric = "time_TIME" if name == "tau" else "time"
    assert values(result, metric, "rank") == by_rank(RUN.own)
    assert values(result, metric + " (inc)", "rank") == by_rank(RUN.total)
    fields = result.fields("perf")
    assert (fields[metric]["unit"], fields[metric]["scope"]) == ("usec", "exclusive")
    assert fields[metric + " (inc)"]["scope"] == "inclusive"
    assert result.columns("metadata")["ranks"] == ["3"]
    assert set(result.columns("perf")["thread"]) == {0}
    if name.startswith("cubex"):
        assert values(result, "visits", "rank") == by_rank(RUN.own)
        assert result.columns("metadata")["Creator"] == ["a & b"]


def test_experiment_without_metric_files_gives_its_sums(tmp_path):
    result = read(tmp_path, lambda run, path: files.hpctoolkit_xml(run, path, metric_files=False))
    assert values(result, "time") == dict(
        zip(PATHS, map(sum, zip(*RUN.own, strict=True)), strict=True)
    )


def test_tau_metrics_in_folders_are_one_profile(tmp_path):
    other = files.Run(RUN.parents, RUN.names, RUN.own[::-1])
    files.tau(RUN, tmp_path / "in/MULTI__TIME")
    files.tau(other, tmp_path / "in/MULTI__PAPI_FP_OPS", "PAPI_FP_OPS")
    result = aggregate(tmp_path / "result.h5", tmp_path / "in")
    assert len(result.files()) == 1
    assert values(result, "TIME", "rank") == by_rank(RUN.own)
    assert values(result, "PAPI_FP_OPS", "rank") == by_rank(other.own)
    assert result.fields("perf")["PAPI_FP_OPS"]["unit"] == ""
    assert set(result.columns("perf")["calls"]) == {1}


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        ("one/profile.0.0.0", "'profile.0.0.0' is missing"),
        ("one/profile.1.0.0", "'profile.1.0.0' is missing"),
        ("two/MULTI__A/profile.2.0.0", "'MULTI__A/profile.2.0.0' is missing"),
        ("xml/*-000001-*", "a .metric-db file is missing"),
        ("xml/*-000002-*", "a .metric-db file is missing"),
    ],
)
def test_a_folder_that_lacks_a_ranks_file_is_rejected(tmp_path, lost, said):
    for folder in ("one", "two/MULTI__A", "two/MULTI__B"):
        files.tau(RUN, tmp_path / "in" / folder, folder[-1])
    files.hpctoolkit_xml(RUN, tmp_path / "in/xml")
    next((tmp_path / "in").glob(lost)).unlink()
    (row,) = aggregate(tmp_path / "result.h5", tmp_path / "in", status=3).rows("rejected")
    assert (row["path"], said in row["cause"]) == (str(tmp_path / "in" / lost[:3]), True)


def test_hpctoolkit_may_have_measured_only_some_ranks(tmp_path):
    files.hpctoolkit_xml(RUN, tmp_path / "in")
    (last,) = (tmp_path / "in").glob("*-000002-*")
    last.rename(str(last).replace("-000002-", "-000007-"))
    metadata = aggregate(tmp_path / "result.h5", tmp_path / "in").columns("metadata")
    assert (metadata["ranks"], metadata["coppice.missing_ranks"]) == (["3"], ["5"])
    xml = tmp_path / "in/experiment.xml"
    xml.write_text(xml.read_text().replace(":Sum", ":Mean"))  # Nothing then vouches for the gap.
    assert "it lacks 5 ranks" in run("info", tmp_path / "in", status=1).stderr


@pytest.mark.parametrize(("depth", "said"), [(1, "flat"), (2, "cut")])
def test_tau_without_whole_paths_counts_each_cost_once(tmp_path, depth, said):
    result = read(tmp_path, lambda run, path: files.tau(run, path, depth=depth))
    assert by_name(result, "TIME") == dict(
        zip(RUN.names, map(sum, zip(*RUN.own, strict=True)), strict=True)
    )
    assert said in result.columns("metadata")["coppice.tree"][0]
    roots = {path[0] for path in result.paths()}
    assert roots == (set(RUN.names) if depth == 1 else {"main", "..."})


def test_pprof_packed_or_bare(tmp_path):
    result = read(tmp_path, files.pprof)
    assert values(result, "time") == dict(zip(PATHS, RUN.own[0], strict=True))
    assert values(result, "time (inc)") == dict(zip(PATHS, RUN.total[0], strict=True))
    without_stack = (tmp_path / "profile").read_bytes() + files.message((2, files.message((2, 7))))
    outside = aggregate(tmp_path / "outside.h5", write_files(tmp_path / "in", {"p": without_stack}))
    assert outside.columns("unattributed")["time"] == [7]
    write_files(tmp_path, {"cpu.gz": gzip.compress((tmp_path / "profile").read_bytes())})
    packed = aggregate(tmp_path / "packed.h5", tmp_path / "cpu.gz")
    assert_identical(result, packed, ignore=["profiles"])


@pytest.mark.parametrize(("name", "metric"), [("callgrind", "time"), ("gprof2dot", "share")])
def test_a_call_graph_that_is_a_tree_stays_one(tmp_path, name, metric):
    result = read(tmp_path, files.WRITERS[name])
    assert values(result, metric) == dict(zip(PATHS, RUN.own[0], strict=True))
    assert by_name(result, metric).total() == RUN.total[0][0]
    assert values(result, metric + " (call)") == dict(zip(PATHS[1:], RUN.total[0][1:], strict=True))
    assert "call graph" in result.columns("metadata")["coppice.tree"][0]


@pytest.mark.parametrize("version", range(5))
def test_pstats_in_every_form_of_marshal(tmp_path, version):
    result = read(tmp_path, lambda run, path: files.pstats(run, path, version))
    own = {
        f"solver.py:1({name})": one / 1e6 for name, one in zip(RUN.names, RUN.own[0], strict=True)
    }
    assert by_name(result, "time") == own


@pytest.mark.parametrize("seed", range(3))
def test_any_call_graph_has_each_function_and_call_once(tmp_path, seed):
    dice = random.Random(seed)
    own = {f"f{index}": dice.randrange(2**55) for index in range(30)}
    calls = {
        (dice.choice([*own]), dice.choice([*own])): dice.randrange(1, 99)
        for _ in range(8 * 5**seed)
    }
    text = "events: Ir\n" + "".join(f"fn={name}\n1 {cost}\n" for name, cost in own.items())
    text += "".join(f"fn={a}\ncfn={b}\ncalls=1 1\n1 {cost}\n" for (a, b), cost in calls.items())
    result = read(tmp_path, lambda _, path: path.write_text(text))
    rows = result.rows("perf", ["node", "Ir", "Ir (call)"])
    assert sorted((row["node"][-1], row["Ir"]) for row in rows if row["Ir"]) == sorted(own.items())
    found = [(row["node"][-2:], row["Ir (call)"]) for row in rows if len(row["node"]) > 1]
    assert sorted(found) == sorted(calls.items())


def test_a_function_stands_below_its_heaviest_call(tmp_path):
    calls = [("sum", "sum", 5), ("b", "sum", 70), ("a", "sum", 10), ("a", "b", 75), ("b", "a", 2)]
    text = "events: Ir\nfn=sum\n1 80\nfn=b\n1 4\nfn=a\n1 3\n"
    text += "".join(f"fn={a}\ncfn={b}\ncalls=1 1\n1 {cost}\n" for a, b, cost in calls)
    result = read(tmp_path, lambda _, path: path.write_text(text))
    assert values(result, "Ir") == {("a",): 3, ("a", "b"): 4, ("a", "b", "sum"): 80}


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_what_valgrind_writes(tmp_path):
    options = ["--cache-sim=yes", "--dump-instr=yes", "--collect-jumps=yes", "--combine-dumps=yes"]
    output = tmp_path / "callgrind.out"
    command = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={output}", *options]
    subprocess.run([*command, "--dump-every-bb=9000", "true"], check=True, capture_output=True)
    text = output.read_text()
    parts = [map(int, line.split()) for line in re.findall("(?m)^totals:(.*)", text)]
    totals = dict(
        zip(
            re.search("(?m)^events:(.*)", text)[1].split(),
            map(sum, zip(*parts, strict=True)),
            strict=True,
        )
    )
    result = aggregate(tmp_path / "result.h5", output)
    assert len(parts) > 1
    assert {event: by_name(result, event).total() for event in totals} == totals
    assert len({path[0] for path in result.paths()}) == 1, "each call reaches its function"


def test_cachegrind_ends_with_its_summary(tmp_path):
    output = tmp_path / "cachegrind.out"
    command = ["valgrind", "--tool=cachegrind", "--cache-sim=yes"]
    subprocess.run(
        [*command, f"--cachegrind-out-file={output}", "true"], check=True, capture_output=True
    )
    *lines, summary = output.read_text().splitlines(keepends=True)
    assert by_name(aggregate(tmp_path / "r.h5", output), "Ir").total() == int(summary.split()[1])
    output.write_text("".join(lines[: len(lines) // 2]))
    assert "'summary:' is missing" in error_of("info", output)


def test_callgrind_keeps_static_functions_of_two_files_apart(tmp_path):
    text = "creator: callgrind-3.19.0\nevents: Ir\n"
    for name, cost in [("a", 10), ("b", 1000)]:
        text += f"fl={name}.c\nfn={name}\ncfn=init\ncalls=1 1\n1 {cost}\nfn=init\n1 {cost}\n"
    result = read(tmp_path, lambda _, path: path.write_text(text + "totals: 1010\n"))
    assert values(result, "Ir") == {("a", "init"): 10, ("b", "init"): 1000}


@pytest.mark.parametrize("module", ["cProfile", "profile"])
def test_what_python_writes(tmp_path, module):
    source = "def even(n): return n == 0 or odd(n - 1)\ndef odd(n): return even(n - 1)\neven(40)\n"
    script = f"import {module}; {module}.run({source!r}, 'out')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    result = aggregate(tmp_path / "result.h5", tmp_path / "out")
    stats = pstats.Stats(str(tmp_path / "out"))
    assert by_name(result, "time").total() == pytest.approx(stats.total_tt, rel=1e-12)
    truth = stats.stats
    for index, metric in enumerate(["primitive calls", "calls", "time", "time (cumulative)"]):
        assert by_name(result, metric) == {
            "{}:{}({})".format(*key): row[index] for key, row in truth.items()
        }


def test_ncu_launches_are_steps_in_plain_units(tmp_path):
    def metrics(unit, duration, rate_unit, rate):
        return [
            ("SOL", "Duration", unit, duration),
            ("SOL", "Rate", rate_unit, rate),
            ("SOL", "Cache", "", "None"),
        ]

    first, second = (
        metrics("us", "1,500.5", "Gbyte/second", "2"),
        metrics("msecond", "2", "byte/s", "4"),
    )
    text = (
        "starting\n" + files.ncu_text([("k(int, int)", first), ("k(int, int)", second)]) + "done\n"
    )
    result = read(tmp_path, lambda _, path: path.write_text(text))
    kernel = ("k(int, int)",)
    assert values(result, "SOL/Duration", "step") == {(kernel, 0): 1500500, (kernel, 1): 2e6}
    assert result.by_node("SOL/Duration_sum") == {kernel: 3500500}
    assert result.by_node("SOL/Rate_sum") == {kernel: 1e9 + 2}
    assert result.fields("perf")["SOL/Rate"]["unit"] == "byte/sec"
    for unit, german in [("us", "1.500,5"), ("us", "12.319.469"), ("ns", "8.992")]:
        write_files(tmp_path, {"german": text.replace('"us","1,500.5"', f'"{unit}","{german}"')})
        assert "LC_ALL" in run("info", tmp_path / "german", status=1).stderr


def test_ncu_keeps_the_tables_of_a_section_apart(tmp_path):
    rows = [("Memory", table, "Sectors", "", n) for table, n in [("Loads", "1"), ("Stores", "3")]]
    text = files.ncu_text([("k", rows)]).replace('"Metric Name', '"Body Item Label","Metric Name')
    (row,) = read(tmp_path, lambda _, path: path.write_text(text)).rows("perf")
    assert (row["Memory/Loads/Sectors"], row["Memory/Stores/Sectors"]) == (1, 3)


def test_ncu_raw_pages_one_after_another(tmp_path):
    page = '"ID","Process ID","Kernel Name","dram__bytes.sum"\n"","","","Kbyte"\n"0","1","k","{}"\n'
    result = read(tmp_path, lambda _, path: path.write_text(page.format(3) + page.format(5)))
    assert result.columns("perf")["dram__bytes.sum"] == [3000, 5000]
    assert len(result.files()) == 2


KERNELS = {  # As Caliper and as Nsight Compute spell them.
    "void ns::each<128ul, ns::run()::{lambda(long)#1}>(long, ns::run()::{lambda(long)#1})": (
        "void each<(unsigned long)128, run()::[lambda(long) (instance 1)]>(long, T2)"
    ),
    "void ns::each<256ul, true>(long)": "void ns::each<256, (bool)1>(long)",
    "copy(float const*)": "copy(const float *)",
    "copy(double const*)": "copy(const double *)",
    "void fill<int>(int*)": "fill",
    "void axpy<double>(double*)": "void axpy<float>(T1 *)",
}


def gpu_profile(report):
    stream = Cali()
    stream.record("fill", {"time": 1.0})
    for name in KERNELS:
        stream.record("main", {"time": 1.0}, {"cupti.kernel.name": name})
    return stream.finish({"report": report})


def gpu_report(factor):
    launches = [
        (
            name,
            [
                (
                    "Command line profiler metrics",
                    "dram__bytes.sum",
                    "byte",
                    str(factor * index + extra),
                )
            ],
        )
        for extra in (0, 2)
        for index, name in enumerate(KERNELS.values())
    ]
    return files.ncu_text(launches)


def test_attach_ncu(tmp_path):
    for index in (1, 2):
        write_files(
            tmp_path,
            {f"{index}.cali": gpu_profile(f"{index}.csv"), f"{index}.csv": gpu_report(10 * index)},
        )
    inputs = sorted(tmp_path.glob("*.cali"))
    result = on_one_and_three_ranks(tmp_path, inputs, [{"op": "attach_ncu", "key": "report"}])
    matched = [("main", name) for name in KERNELS][:-1]
    assert values(result, "dram__bytes.sum", "profile") == {
        (node, str(path)): 10 * int(path.stem) * index + 1
        for path in inputs
        for index, node in enumerate(matched)
    }
    assert "axpy<double>" in result.log
    step = {"op": "attach_ncu", "file": "1.csv", "metrics": ["launches"], "prefix": "ncu "}
    result = run_steps(tmp_path / "file.h5", inputs, [step])
    assert values(result, "ncu launches") == dict.fromkeys(matched, 2)
    for wrong, said in [
        ({"metrics": ["lanches"]}, "launches"),
        ({"file": "1.cali"}, "no kernel launch"),
    ]:
        job = steps_file(tmp_path / "wrong.toml", [step | wrong])
        assert said in error_of("run", job, *inputs, "-o", tmp_path / "wrong.h5", status=2)


@pytest.fixture
def mixed(tmp_path):
    (tmp_path / "in").mkdir()
    for name, writer in files.WRITERS.items():
        writer(RUN, tmp_path / "in" / name)
    return tmp_path / "in"


def test_a_mixed_archive_on_any_ranks(tmp_path, mixed):
    steps = [{"op": "inclusive", "metrics": ["TIME"]}, {"op": "reduce_ranks"}, {"op": "stats"}]
    result = on_one_and_three_ranks(tmp_path, [mixed, mixed / "tau"], steps)
    assert result.columns("profiles")["format"] == sorted(files.WRITERS)


def test_update_sees_changes_within_folders(tmp_path, mixed):
    def check(*words):
        updated = aggregate(tmp_path / "kept.h5", mixed, "--update", *words)
        assert_identical(updated, aggregate(tmp_path / "fresh.h5", mixed, "--force"))
        return updated

    check()
    database = mixed / "hpctoolkit/meta.db"
    content, status = database.read_bytes(), database.stat()
    database.write_bytes(content[:-1] + b"?")  # Unnoticed only if it is not read again.
    os.utime(database, ns=(status.st_atime_ns, status.st_mtime_ns))
    aggregate(tmp_path / "kept.h5", mixed, "--update")
    database.write_bytes(content)
    shutil.copy(mixed / "tau/profile.0.0.0", mixed / "tau/profile.3.0.0")
    shutil.rmtree(mixed / "hpctoolkit-xml")
    assert "4" in check("--prune").columns("metadata")["ranks"]


def test_files_of_a_folder_profile_are_refused_on_their_own(tmp_path, mixed):
    assert "name the folder" in error_of("info", mixed / "hpctoolkit/meta.db")
    with tarfile.open(tmp_path / "runs.tar", "w") as archive:
        archive.add(mixed / "tau", "tau")
    assert "name the folder" in run("info", tmp_path / "runs.tar", status=1).stderr


def test_lookalikes_are_no_profiles(tmp_path):
    others = {
        "README.md": 'ncu prints\n\n"ID","Process ID","Kernel Name"\n\nevents: Ir\nfn=main\n',
        "config.yaml": "name: solver\nevents: push\nsteps: 3\n",
        "graph.dot": 'digraph {\n\ta [label="50% done"];\n}\n',
        "a/experiment.xml": "<experiment/>",
        "b/meta.db": "SQLite format 3\0",
        "b/profile.db": "SQLite format 3\0",
        "c/profile.1.2.3": "export PATH\n",
        "c/MULTI__notes": "none\n",
        "blank.log": "\n\n\nstarted.\n",
        "model.pb": files.message((1, 7), (2, b"tool"), (7, b"graph")),
        **{f"noise{seed}": random.Random(seed).randbytes(300) for seed in range(200)},
    }
    write_files(tmp_path / "in", others)
    files.cubex(RUN, tmp_path / "profile.cubex")
    with tarfile.open(tmp_path / "in/runs.tar", "w") as archive:
        archive.add(tmp_path / "profile.cubex", "profile.cubex")
    assert aggregate(tmp_path / "result.h5", tmp_path / "in").columns("profiles")["format"] == [
        "cubex"
    ]


def damaged(content, dice):
    """Prefixes, then copies with a few bytes changed."""
    for _ in range(int(os.environ.get("COPPICE_MUTATIONS", 40))):
        yield (
            "cut",
            content[
                : dice.randrange(min(600, len(content) // 2), len(content.rstrip(b"\0\n")) - 15)
            ],
        )
        changed = bytearray(content)
        for _ in range(dice.randint(1, 3)):
            changed[dice.randrange(len(content))] = dice.choice(
                [0, 255, *b'019"\n', dice.randrange(256)]
            )
        yield "changed", changed


@pytest.mark.parametrize("name", files.WRITERS)
def test_damage_is_rejected_with_its_place_or_is_harmless(tmp_path, name):
    whole, dice, cut = tmp_path / "whole", random.Random(name), set()
    files.WRITERS[name](RUN, whole)
    parts = sorted(whole.iterdir()) if whole.is_dir() else [whole]
    (tmp_path / "in").mkdir()
    for part in parts:
        for index, (kind, content) in enumerate(damaged(part.read_bytes(), dice)):
            copy = tmp_path / f"in/{part.name}-{index}"
            if whole.is_dir():
                shutil.copytree(whole, copy)
            (copy / part.name if whole.is_dir() else copy).write_bytes(content)
            # ncu has no end mark, so a cut between two rows cannot show.
            if kind == "cut" and not (name == "ncu" and content.endswith(b"\n")):
                cut.add(str(copy))
    result = aggregate(tmp_path / "result.h5", whole, tmp_path / "in", status=3)
    assert cut.isdisjoint(result.files())
    rejected = [row for row in result.rows("rejected") if row["path"] in cut]
    assert len(rejected) == len(cut)
    assert [
        row
        for row in rejected
        if not (row["line"] or re.search(r"at byte \d|:\d+: ", row["cause"]))
    ] == []


def test_a_result_of_an_unchanged_tau_folder_may_be_replaced(tmp_path):
    files.tau(RUN, tmp_path / "tau")
    write_files(tmp_path / "tau", {f"{letter}{n}": "x" for letter in "az" for n in range(10)})
    aggregate(tmp_path / "r.h5", tmp_path / "tau")
    other = write_files(tmp_path / "other", {"t.csv": "path,time\nmain,1\n"}) / "t.csv"
    assert aggregate(tmp_path / "r.h5", other).files() == [str(other)]


def test_a_tau_folder_that_gains_its_last_rank_counts_once(tmp_path):
    files.tau(RUN, folder := tmp_path / "tau")
    last = (folder / "profile.2.0.0").rename(tmp_path / "last")
    aggregate(tmp_path / "r.h5", folder, "--update")
    shutil.copy(last, folder / "profile.2.0.0")
    assert aggregate(tmp_path / "r.h5", folder, "--update").stored("metadata")["ranks"] == ["3"]
    for file in folder.iterdir():  # Another run of the same size, copied with its older times.
        file.write_text(file.read_text().replace(RUN.names[1], RUN.names[1].upper()))
        os.utime(file, (1e9, 1e9))
    assert len(aggregate(tmp_path / "r.h5", folder, "--update").files()) == 2


def test_overlapping_inclusive_times_are_counted_once(tmp_path):
    rows = '"main" 1 1 3 10 0 GROUP="TAU_USER"\n"solve" 1 0 7 7 0 GROUP="TAU_USER"\n'
    text = "2 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls\n"
    folder = write_files(tmp_path / "tau", {"profile.0.0.0": text + rows + "0 aggregates\n"})
    (row,) = run_steps(tmp_path / "r.h5", [folder], [{"op": "diagnose"}]).rows("diagnose")
    assert row["total"] == pytest.approx(10e-6)
    run("export", folder, "--format", "folded", "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "main 3\nsolve 7\n"
