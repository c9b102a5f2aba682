"""The fuzzer's first inputs, from the writers of the tests and the examples of the manual."""

import bz2
import gzip
import json
import lzma
import random
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "tests/bench")]

import json_readers  # noqa: E402
import profiler_files  # noqa: E402
import test_counting_tools as counting  # noqa: E402
import test_json_formats  # noqa: E402
import test_profilers  # noqa: E402
import test_roofline  # noqa: E402
import test_vtune as vtune  # noqa: E402
from packing import tar, zipped  # noqa: E402
from support import Cali, cali  # noqa: E402


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def bundle(first, files):
    """One input that holds several files; see targets.hpp."""
    parts = (f"\n@@@ {name}\n".encode() + as_bytes(content) for name, content in files.items())
    return as_bytes(first) + b"".join(parts)


def contents(pattern):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


def sample():
    """The profiles on which steps run, with the names that the manual's examples use."""
    paths = ["main", "main > solve_pressure", "main > solve_pressure > MPI_Wait", "main > stream_a"]
    dice, profiles = random.Random(1), {}
    for run in range(10):
        stream = Cali()
        for metric in ("Total time", "Avg time/rank", "Max time/rank"):
            stream.declare(f"inclusive#{metric}", unit="sec", alias=metric)
        for rank in range(2 if run < 2 else 1):
            for place, path in enumerate(paths[: 3 + run % 2]):
                times = [name for name in stream.attributes if name.startswith("inclusive#")]
                values = {name: round(9 / 3**place + dice.random(), 3) for name in times}
                values |= {"mpi.rank": rank} | ({"calls": 2**62 // 4**run} if place else {})
                stream.record(path, values, {"cupti.kernel.name": "fill"} if place == 3 else {})
        stream.record((), {"calls": 1})
        stream.record("loop", {"block": 0, "calls": 1}, {"spot.channel": "timeseries"})
        keys = {"jobsize": 2 << run % 5, "launchdate": 1_700_000_000 + 86_400 * run}
        keys |= {"problem_size": 1e6 * (1 + run % 3), "application": "solver", "cluster": "alder"}
        keys |= {"build": ("baseline", "candidate")[run // 5], "tuning": "ab"[run % 2]}
        keys |= {"compiler": ["gcc", 12, "a" * 300, True][run % 4]} if run else {}
        profiles[f"run-{run}.cali"] = stream.finish(keys)
    return profiles | {"cut.cali": stream.finish()[:200]}


def profiles(scratch):
    small = json_readers.Profile.random(nodes=8, ranks=2)
    found = {name: [write(small)] for name, write in json_readers.WRITERS.items()}
    found["speedscope"].clear()  # That one is too long to be mutated well.
    for name, text in test_json_formats.FILES.items():
        found[name].append(text)
    evented = test_json_formats.evented("O0@0 O1@1 C1@7 C0@9")
    found["speedscope"].append(json.dumps(test_json_formats.speedscope(evented)))
    found["csv"].append("Runs\nname;profile;rank;time (ms);day\nmain;a;0;1,5;2024-01-02\n")

    more = {
        "cubex": {"order": ">", "packed": True},
        "tau": {"depth": 2},
        "pstats": {"version": 2},
        "hpctoolkit-xml": {"metric_files": False},
    }
    run = profiler_files.Run.made_up(nodes=6, ranks=2)
    for name, write in profiler_files.WRITERS.items():
        for number, options in enumerate([{}, *([more[name]] if name in more else [])]):
            path = scratch / f"{name}-{number}"
            write(run, path, **options)
            found.setdefault(name, []).extend(inputs_of(path))
    found["tau"].append(found["tau"][0].replace(b"@@@ ", b"@@@ MULTI__TIME/"))

    runs = list(sample().values())
    found["cali"] += [*runs[:2], bundle(runs[2], {"b": runs[10], "c": runs[3]})]
    found["cali"] += [min(contents(f"data/{shape}/*"), key=len) for shape in ("kernels", "scaling")]
    tiny = [cali({"a": 1.5, f"a > {name}": {"n": 2}}, {"key": name}) for name in "bbc"]
    found["cali"] += [bundle(tiny[0], {"b": tiny[1], "c": tiny[2]})]
    counts = {counting.DOUBLES + "1": 50, "mem-read-8": 3}
    found["sde"] = [counting.MIX, counting.mix(counts, counts, functions=[("solve", counts)])]
    found["likwid"] = [counting.LIKWID_TEXT, counting.LIKWID_CSV]
    found["advisor"] = [counting.SURVEY]
    found["vtune"] = [vtune.SUMMARY, vtune.TOP_DOWN, vtune.CALLSTACKS, vtune.pasted(vtune.SUMMARY)]
    found["vtune"] += [vtune.delimited(vtune.HOTSPOTS, ","), *contents("jobs/diagnosis/*-grid.*")]
    return found


def inputs_of(path):
    """A profile as inputs. A folder, and also a .cubex archive, becomes a bundle of its files."""
    if path.is_dir():
        files = (file for file in sorted(path.rglob("*")) if file.is_file())
        return [bundle("", {file.relative_to(path): file.read_bytes() for file in files})]
    if path.read_bytes()[257:262] != b"ustar":
        return [path.read_bytes()]
    with tarfile.open(path) as archive:
        members = {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}
    return [path.read_bytes(), bundle("", members)]


def containers():
    members = {"a.folded": b"main;solve 4\n", "é" * 60 + "/b.gz": gzip.compress(b"a 1\n", mtime=0)}
    plain = [tar(members), tar(members, tarfile.PAX_FORMAT), members["a.folded"]]
    plain = [
        content.rstrip(b"\0") + bytes(2048) if len(content) > 99 else content for content in plain
    ]
    packed = [zipped(members), zipped(members, zipfile.ZIP_STORED)]
    for content in plain[::2]:
        packed += [gzip.compress(content, mtime=0), lzma.compress(content, preset=0)]
        packed += [bz2.compress(content), subprocess.check_output(["zstd", "-c"], input=content)]
    return plain + packed


def quoted_in(page):
    """What a page of the manual shows as code within its lines."""
    text = (ROOT / "docs" / page).read_text()
    return [match[1].strip() for match in re.findall(r"(?<!`)(``?)([^`\n].*?)\1(?!`)", text)]


def literals_in(test):
    text = (ROOT / "tests" / test).read_text()
    return re.findall(r'R"\((.*?)\)"', text) + re.findall(r'"([^"\\\n]{4,})"', text)


def jobs():
    pages = b"".join(contents("docs/*.md")).decode()
    blocks = re.findall(r"```toml.*\n([^\0]*?)```", pages)
    beside = {
        "clusters.csv": (ROOT / "jobs/clusters.csv").read_text(),
        "ncu.csv": test_profilers.gpu_report(1),
        "roofline/birch.toml": test_roofline.MACHINE,
    }
    plain, attaching = [], []
    for block in (block for block in blocks if "[[step]]" in block):
        files = {name: text for name, text in beside.items() if name in block}
        (attaching if files else plain).append(bundle(block, files))
    by_path = "[[step]]\nop = 'attach_metadata'\nfile = 'a'\npath = 'file'"
    attaching.append(bundle(by_path, {"a": "file;x;day\nrun-1.cali;1,5;1 Nov 2023\n"}))

    results, coverage = (f"portability/{name}.csv" for name in ("results", "coverage"))
    tables = {name: (ROOT / "jobs" / name).read_text() for name in (results, coverage)}
    step = "[[step]]\nop = 'portability'\nfile = 'a'\nbetter = 'higher'\n"
    long = "application,platform,problem,fom,day,coverage_key\na,x,p,1,2024-01-02,k\na,y,p,2,,k\n"
    regions = '[{"file": "a.c", "regions": [[1, 9, 4]]}]'
    portability = [
        bundle(re.sub("#.*\n", "", (ROOT / "jobs/portability.toml").read_text()), tables),
        bundle(
            step + "wide = 'application'\npeak = {x = 9, y = 8}", {"a": "platform;a\nx;1,5\ny;X\n"}
        ),
        bundle(
            step + "problem = 'problem'\nrepeats = 'latest'\ndate = 'day'\ncoverage = 'c'",
            {"a": long, "c/k.json": regions},
        ),
    ]
    return {
        "job": [*blocks, *contents("jobs/*.toml")],
        "steps": plain,
        "attachments": attaching,
        "portability": portability,
        "rules": [
            *contents("jobs/diagnosis/*.toml"),
            *(one for one in blocks if "[[rule]]" in one),
        ],
    }


def machines():
    figures = {"gflops": {"data": [["FP64 GFLOPs", 3.5]]}, "gbytes": {"data": [["DRAM", 2]]}}
    about = {"metadata": {"CONFIG": {"ERT_PRECISION": ["FP32"]}}}
    nersc = "memroofs 9 2\nmem_roof_names 'L2' 'HBM'\ncomproofs 5\ncomp_roof_names 'FMA'\n"
    ert = json.dumps({"empirical": figures | about, "spec": figures})
    return [ert, nersc, test_roofline.MACHINE, *contents("jobs/roofline/*.toml")]


def seeds(scratch):
    """Target -> its inputs, as bytes."""
    found = profiles(scratch)
    texts = [as_bytes(one) for inputs in found.values() for one in inputs]
    dice = random.Random(1)
    found |= jobs() | {
        "detection": [text[:1500] for text in texts],
        "container": containers(),
        "files": containers() + texts,
        "csv-document": [*contents("jobs/**/*.csv"), *found["csv"], 'sep=|\na|b\n"1\n2"|N/A\n'],
        "json-document": [*found["json-split"], '[NaN, -Infinity, 1e999, "\\ud83d", {"a": [1]}]'],
        "date": literals_in("core/date_test.cpp"),
        "list": ["# runs\r\na\r\n\r\n  'a b'\n", '\ufeff"a"\n**/a*\n{a,b}[ ]?\nlost\n'],
        "machine": machines(),
        "expression": quoted_in("expressions.md") + literals_in("query/expression_test.cpp"),
        "query": quoted_in("queries.md") + literals_in("query/path_query_test.cpp"),
        "result": [dice.randbytes(1 + length % 12) for length in range(24)],
    }
    return {target: [as_bytes(one) for one in inputs] for target, inputs in found.items()}
