"""Runs clang-tidy on many files, in parallel and in a fraction of the usual time.

Most of clang-tidy's time goes to the same library headers for each file. So files of one folder
are joined into one text and checked together; joined, not included, as some checks look only at
the main file. If that reports anything, be it a finding or a clash of two files' private names,
the files concerned are checked again alone. Only what a file shows alone is printed.
"""

import argparse
import bisect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
BATCH_SIZE = 12
# The compiler judges warnings; clang may not know its flags.
EXTRA_FLAGS = ["--extra-arg=-w", "--extra-arg=-ferror-limit=0"]


@dataclass(frozen=True)
class Batch:
    files: tuple[Path, ...]
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    findings: str = ""
    retries: tuple[Batch, ...] = ()


def compile_flags(build: Path) -> dict[Path, tuple[str, ...]]:
    """For each source, its compiler's arguments up to the names of the output and the input."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def plan(files: list[Path], build: Path) -> list[Batch]:
    """Groups files by folder and flags, largest group first. One that sets macros stays alone."""
    flags = compile_flags(build)
    groups = defaultdict(list)
    batches = []
    for file in files:
        if file in flags and not re.search(rb"^\s*#\s*(define|undef)", file.read_bytes(), re.M):
            groups[file.parent, flags[file]].append(file)
        else:
            batches.append(Batch((file,)))
    for (folder, common), members in groups.items():
        count = -(-len(members) // BATCH_SIZE)
        for first in range(count):
            batches.append(Batch(tuple(members[first::count]), (*common, f"-iquote{folder}")))
    return sorted(batches, key=lambda batch: -len(batch.files))


def tidy(tool: str, build: Path, arguments: list[str]) -> str:
    """What clang-tidy reports; empty only if it passes."""
    command = [tool, "--quiet", f"--config-file={CONFIG}", *EXTRA_FLAGS, *arguments]
    run = subprocess.run(command, cwd=build, capture_output=True, errors="replace", check=False)
    return f"{run.stdout}{run.stderr}\n" if run.returncode != 0 else ""


def check(tool: str, build: Path, batch: Batch) -> Outcome:
    if len(batch.files) == 1:
        return Outcome(tidy(tool, build, ["-p", str(build), str(batch.files[0])]))

    texts = [file.read_bytes() + b"\n" for file in batch.files]
    with tempfile.NamedTemporaryFile(suffix=".cpp") as joined:
        Path(joined.name).write_bytes(b"".join(texts))
        report = tidy(tool, build, [joined.name, "--", *batch.flags])
    if not report:
        return Outcome()

    last_lines = list(itertools.accumulate(text.count(b"\n") for text in texts))
    lines = re.findall(rf"^{re.escape(joined.name)}:(\d+):\d+: error", report, re.M)
    blamed = {batch.files[bisect.bisect_left(last_lines, int(line))] for line in lines}
    suspects = blamed or set(batch.files)
    retries = [Batch((file,)) for file in batch.files if file in suspects]
    if rest := tuple(file for file in batch.files if file not in suspects):
        retries.append(replace(batch, files=rest))
    return Outcome(retries=tuple(retries))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="clang-tidy")
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    build = options.build.resolve()
    batches = plan([file.resolve() for file in options.files], build)

    reports: set[str] = set()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        running = {pool.submit(check, options.tool, build, batch) for batch in batches}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for outcome in (future.result() for future in done):
                running |= {pool.submit(check, options.tool, build, b) for b in outcome.retries}
                if outcome.findings and outcome.findings not in reports:
                    reports.add(outcome.findings)
                    print(outcome.findings, end="", flush=True)
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
