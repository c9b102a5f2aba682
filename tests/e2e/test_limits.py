"""Input past each limit of docs/commands.md is refused under a cap on memory and processor time."""

import gzip
import json
import marshal
import os
import sys

import pytest
from job_support import step, write_job
from packing import tar
from support import DATA, ROOT, Cali, aggregate, cali, error_of, run, write_files

sys.path.append(str(ROOT / "tests/bench"))
import profiler_files as files  # noqa: E402

KIB, MIB, GIB = 2**10, 2**20, 2**30
SMALL = cali({"main": 1.0})
BUILDS = DATA / "builds/baseline"


def capped(mebibytes=768):
    return {"wrapper": ["prlimit", f"--as={mebibytes * MIB}", "--cpu=20", "--core=0"]}


def sparse(start, size):
    """A writer of a file whose rest takes no space."""

    def write(path):
        path.write_bytes(start)
        os.truncate(path, size)

    return write


def edited(writer, name, change, made=None):
    """A writer of a folder, one of whose files is changed."""

    def write(path):
        writer(made or files.Run.made_up(3, 1), path)
        (path / name).write_bytes(change((path / name).read_bytes()))

    return write


def nested_values():
    stream = Cali()
    stream.record("main", {"time": 1.0})
    end = stream.chain([("key", f"{n:999}") for n in range(70)], Cali.GLOBAL)
    return "\n".join([*stream.lines, f"__rec=globals,ref={end}\n"])


def thicket(indices):
    graph = [{"1": {"data": {"frame": {"name": "a"}, "_hatchet_nid": 1}, "children": []}}]
    return json.dumps({"graph": graph, "dataframe_indices": indices, "dataframe": []})


def score_p(nodes, threads, metrics):
    """Only the description is large, for zeros take no space."""
    metric = '<metric id="{0}" type="EXCLUSIVE"><uniq_name>m{0}</uniq_name>'
    metric += "<dtype>DOUBLE</dtype></metric>"
    call = '<region id="{0}"><name>f{0}</name></region><cnode id="{0}" calleeId="{0}"/>'
    thread = '<location Id="{0}"><rank>{0}</rank></location>'
    listed = [
        "".join(map(form.format, range(count)))
        for form, count in [(metric, metrics), (call, nodes), (thread, threads)]
    ]
    anchor = (
        "<cube><metrics>{}</metrics><program>{}</program><system><systemtreenode><locationgroup>"
        "<rank>0</rank>{}</locationgroup></systemtreenode></system></cube>"
    ).format(*listed)
    values = {"data": b"CUBEX.DATA", "index": b"CUBEX.INDEX\1\0\0\0\0\0\1\0\0\0\0"}
    members = {f"{n}.{kind}": content for n in range(metrics) for kind, content in values.items()}
    return tar(members | {"anchor.xml": anchor.encode()})


def pprof(types=1, inlined=1, stacks=()):
    line = (4, files.message((1, 1)))
    parts = [(1, files.message((1, n + 3), (2, 0))) for n in range(types)]
    parts += [(2, files.message((1, b"".join(map(files.varint, one))), (2, 1))) for one in stacks]
    parts += [(4, files.message((1, 1), *[line] * inlined)), (5, files.message((1, 1), (2, 1)))]
    parts += [(4, files.message((1, n), (3, n))) for n in range(2, 300)]
    return files.message(*parts, *((6, name.encode()) for name in ["", *map(str, range(99))]))


def many_series(xml):
    metrics = (f'<MetricDB i="{n}" n="m{n}" t="inclusive" db-id="{n}"/>' for n in range(4097))
    return xml.replace(b"</MetricDBTable>", "".join([*metrics, "</MetricDBTable>"]).encode())


def wide(columns):
    return ",".join(["path", *(f"m{n}" for n in range(columns))]) + "\na" + ",1" * columns + "\n"


def bomb(start, mebibytes):
    return gzip.compress(start) + gzip.compress(b" " * 8 * MIB) * (mebibytes // 8)


LONG_NAME = files.Run([-1, 0], ["main", "f" * (64 * KIB + 1)], [[1, 1]])
# The message, the format, and what gives the content or, if it takes a path, writes it.
PROFILES = [
    ("limit of 16 GiB", "cali", sparse(SMALL, 16 * GIB + 1)),
    ("limit of 4 GiB for the format csv", "csv", sparse(b"path,time\n", 4 * GIB)),
    ("limit of 4 GiB for the format speedscope", "speedscope", sparse(b"{", 4 * GIB)),
    ("limit of 256 MiB", "cali", lambda: bomb(SMALL, 1024)),
    ("limit of 100000 frames", "folded", lambda: "f;" * 5_000_000 + "f 1\n"),
    ("limit of 4096 bytes", "cali", lambda: cali({"main": {"m" * 4097: 1}})),
    ("limit of 4096 bytes", "cali", lambda: cali({"main": 1.0}, {"k" * 4097: 1})),
    (
        "limit of 67108864 bytes",
        "cali",
        lambda: SMALL + b"__rec=node,data=" + b"x" * 64 * MIB + b"\n",
    ),
    ("limit of 65536 bytes", "cali", nested_values),
    ("limit of 250000", "hatchet-literal", lambda: "[" * 5_000_000 + "]" * 5_000_000),
    ("limit of 100 indices", "thicket-json", lambda: thicket(["node", *map(str, range(101))])),
    ("limit of 10000 columns", "csv", lambda: wide(10_001)),
    ("limit of 4,096 metrics", None, edited(files.hpctoolkit_xml, "experiment.xml", many_series)),
    ("within 65536 bytes", None, edited(files.hpctoolkit, "meta.db", bytes, LONG_NAME)),
    ("limit of 2 billion values", "cubex", lambda: score_p(50_000, 50_000, 1)),
    ("100 million for one thread", "cubex", lambda: score_p(100_000, 1, 1001)),
    ("anchor.xml: unpacked", "cubex", lambda: tar({"anchor.xml": bomb(b"<cube>", 1024)})),
    ("limit of 64 metrics", "pprof", lambda: pprof(types=65)),
    ("limit of 1000 frames", "pprof", lambda: pprof(inlined=1001)),
    (
        "limit of 20000000 call paths",
        "pprof",
        lambda: pprof(inlined=1000, stacks=([1] * 99 + [n] for n in range(2, 300))),
    ),
    (
        "limit of 20,000 metrics",
        "ncu",
        lambda: files.ncu_text([("f", [("s", f"m{n}", "", "1") for n in range(20_001)])]),
    ),
    ("limit of 64 events", "callgrind", lambda: "events: " + " ".join(f"e{n}" for n in range(65))),
    (
        "limit of 4096 bytes",
        "pstats",
        lambda: marshal.dumps({("a", 1, "f" * 4097): (1, 1, 1, 1, {})}),
    ),
]


def put(path, source):
    if source.__code__.co_argcount:
        source(path)
    else:
        write_files(path.parent, {path.name: source()})
    return path


@pytest.fixture
def place(tmp_path):
    """A path for a large file, which is not kept."""
    yield (path := tmp_path / "input")
    if path.is_file():
        path.unlink()


@pytest.mark.parametrize(
    ("message", "format", "source"), PROFILES, ids=[one[0] for one in PROFILES]
)
def test_a_profile_past_a_limit(place, message, format, source):
    forced = ["--input-format", format] if format else []
    cap = capped(2048) if "call paths" in message else capped()  # That many are read first.
    assert message in error_of("info", put(place, source), *forced, "--threads", 1, **cap)


def test_braces_past_their_limit():
    assert "limit of 100000 choices" in error_of("info", "{a,b}" * 60, **capped())
    assert "no file matches" in error_of("info", "{" + "a{1,2}," * 60 + "b}", **capped())


def doubling(count):
    return "[set]\nv0 = 'x'\n" + "".join(f"v{n + 1} = '${{v{n}}}${{v{n}}}'\n" for n in range(count))


DOTS = "a." * 1999 + "a"
JOBS = [
    ("limit of 16777216 bytes", lambda: "#" * (16 * MIB + 1)),
    ("filled in are longer than the limit of 16 MiB", lambda: doubling(60)),
    ("limit of 1000 steps", lambda: "[[step]]\nop = 'flatten'\n" * 1001),
    ("limit of 200000 keys and items", lambda: "a = [" + "1," * 8_000_000 + "]"),
    ("limit of 200000 keys and items", lambda: "".join(f"{n}.a = 1\n" for n in range(1_000_000))),
    ("limit of 32", lambda: "a = " + "[" * 33 + "]" * 33),
    ("limit of 32", lambda: "[" + "a." * 1_000_000 + "a]"),
    ("limit of 32", lambda: "'='." + "a." * 1_000_000 + "a = 1"),
    (
        "limit of 32",
        lambda: "a = ['''x'''', \"\\\"\", " + f"{{ {DOTS} = " * 30 + "1" + " }" * 30 + "]",
    ),
]


@pytest.mark.parametrize(("message", "source"), JOBS, ids=[one[0] for one in JOBS])
def test_a_job_file_past_a_limit(place, message, source):
    assert message in error_of("run", put(place, source), "--check", status=2, **capped())


def test_a_job_file_near_its_limits(place):
    """Dots in texts, comments and numbers are no keys, and a long line costs no more than any."""
    numbers = ", ".join(f"{n}.50" for n in range(1, 150_000))
    lines = [f"# {DOTS}", "[[input]]", f"paths = [\n'{DOTS}']", "[[step]]", "op = 'set_metadata'"]
    lines += ["key = 'é'", f"map = {{ 'größe' = [{numbers}] }}", "[[step]]\nop = 'flatten'\n" * 999]
    place.write_text("\n".join(lines), encoding="utf-8")
    assert numbers in run("run", place, "--check", **capped()).stdout


def ceilings(count):
    return "memory.DRAM = 1\n" + "".join(f"double.c{n} = 1\n" for n in range(count - 1))


ROOFLINE = step("roofline", machine="input", flops="1", bytes="1")
ATTACH = step("attach_metadata", file="input", on="jobsize")
NAMED_FILES = [
    ("limit of 16777216 bytes", ROOFLINE, lambda: "#" * (16 * MIB + 1)),
    ("limit of 200 ceilings", ROOFLINE, lambda: ceilings(201)),
    ("limit of 32", ROOFLINE, lambda: f"a = {{ {DOTS} = 1 }}"),
    ("limit of 1048576 bytes", step("diagnose", rules="input"), lambda: "#" * (MIB + 1)),
    ("limit of 268435456 bytes", ATTACH, lambda: b"\n" * (256 * MIB + 1)),
    (
        "limit of 50000000 cells",
        ATTACH,
        lambda: wide(9999).replace("path", "jobsize") + "a\n" * 5000,
    ),
    ("limit of 100,000 cells", ATTACH, lambda: "jobsize,a\n1,2\n" + "1," * 5_000_000),
]


@pytest.mark.parametrize(
    ("message", "naming", "source"), NAMED_FILES, ids=[one[0] for one in NAMED_FILES]
)
def test_a_named_file_past_a_limit(place, message, naming, source):
    job = write_job(put(place, source).parent, BUILDS, [naming])
    assert message in error_of("run", job, "-o", job.with_suffix(".h5"), status=2, **capped(1024))


def where(text):
    return step("filter", where=text)


def query(text):
    return step("query", match=text)


GROWING = "replace(" * 9 + "'xxxxxxxxxx'" + ", 'x', 'xxxxxxxxxx')" * 9
LANGUAGES = {
    "limit of 1048576 bytes": where("true" + " " * MIB),
    "more than 5000 terms": where(f"coalesce({'1, ' * 5000} 1) > 0"),
    "more than 200 levels": where("(" * 500_000),
    "more than 200 levels deep": where("jobsize + " * 201 + "1 > 0"),
    "limit of 16777216 bytes": where(GROWING + " == 'x'"),
    "longer than the limit of 1048576": query("MATCH (p)" + " " * MIB),
    "more than 1000 steps": query("MATCH (4000000000)"),
    "more than 1000 tests": query("MATCH (p) WHERE p IS LEAF" + " OR p IS LEAF" * 1000),
    "nest more than 20 deep": query("{" * 500_000),
}


@pytest.mark.parametrize("message", LANGUAGES)
def test_an_expression_or_query_past_a_limit(tmp_path, message):
    job = write_job(tmp_path, BUILDS, [LANGUAGES[message]])
    assert message in error_of("run", job, "-o", tmp_path / "r.h5", status=2, **capped())


def lone_nodes(count):
    """Few values, of which a table by node and profile would be nearly empty."""
    return "profile,path,a\n" + "".join(f"{n},f{n},1\n" for n in range(count))


def lone_results(count):
    return "application,platform,fom\n" + "".join(f"a{n},p{n},1\n" for n in range(count))


TABLES = {
    "the limit is 1,000,000": (
        step("pivot", metrics=[f"m{n}" for n in range(1001)]),
        lambda: wide(1001) + "".join(f"{n}{',1' * 1001}\n" for n in range(1000)),
    ),
    "the limit is 250000000": (step("cluster", of="profiles"), lambda: lone_nodes(16_000)),
    "limit of 1 GiB": (step("pivot"), lambda: cali({("x" * 3000,) * n: 1.0 for n in (1, 1000)})),
    "limit of 50,000,000 rows": (
        step("portability", file="input", better="lower"),
        lambda: lone_results(7100),
    ),
}


@pytest.mark.parametrize("message", TABLES)
def test_a_table_past_a_limit(place, message):
    making, source = TABLES[message]
    job = write_job(place.parent, BUILDS if "file" in making else put(place, source), [making])
    put(place, source)
    words = ["run", job, "-o", job.with_suffix(".h5"), "--threads", 1]
    assert message in error_of(*words, status=2, **capped())


def test_coverage_takes_no_memory_for_each_line(tmp_path):
    ranges = {"x": [[1, 3 * 10**9]], "y": [[10**9 + 1, 2 * 10**9], [7 + 10**9, 4 * 10**9]]}
    entries = {f"c/{key}.json": [{"file": "a", "id": "1", "lines": ranges[key]}] for key in "xy"}
    write_files(tmp_path, {name: json.dumps(entry) for name, entry in entries.items()})
    write_files(tmp_path, {"t.csv": "application,platform,fom,coverage_key\na,x,1,x\na,y,1,y\n"})
    study = step("portability", file="t.csv", better="lower", coverage="c")
    run("run", write_job(tmp_path, BUILDS, [study]), "-o", tmp_path / "r.h5", **capped())
    table = run("table", tmp_path / "r.h5", "--name", "portability", "--format", "json").stdout
    assert [row["divergence"] for row in json.loads(table)] == [0.5]


def test_xml_may_nest_to_any_depth(place):
    nest = b"<a>" * 1_000_000 + b"</a>" * 1_000_000 + b"<Header "
    deep = edited(
        files.hpctoolkit_xml, "experiment.xml", lambda xml: xml.replace(b"<Header ", nest)
    )
    assert "1 profile, 3 nodes" in run("info", put(place, deep), "--threads", 1, **capped()).stdout


@pytest.mark.parametrize("threads", [1, 2, 64])
def test_running_out_of_memory(tmp_path, threads):
    """Under each lower cap the memory runs out in an earlier phase."""
    run("generate", tmp_path / "in", "--profiles", 8, "--nodes", 20_000)
    output = aggregate(tmp_path / "r.h5", BUILDS).path
    before, failures = output.read_bytes(), 0
    for cap in range(96, 4096, 12):
        words = ["aggregate", tmp_path / "in", "-o", output, "--threads", threads]
        done = run(*words, status=None, **capped(cap))
        if done.returncode == 0:
            break
        assert done.returncode == 1 and "error: out of memory" in done.stderr, (cap, done.stderr)
        assert output.read_bytes() == before and len([*tmp_path.iterdir()]) == 2
        failures += 1
    assert failures > 0 and done.returncode == 0
