"""Runs libFuzzer on each target, from our own seeds. Fails if any run finds a fault."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import sample, seeds
from support import write_files

LIMITS = ["-malloc_limit_mb=1024", "-rss_limit_mb=2048", "-max_len=16384"]
# The program has its own timeout, which counts only time on the processor.
UNTIMED = ["-timeout=0", "-report_slow_units=9999"]


def fuzz(program, target, folder, seconds, flags):
    """Gives the seconds on the processor, the executions, and the log if there is a finding."""
    corpus, findings = folder / "corpus" / target, folder / "findings"
    findings.mkdir(exist_ok=True)
    words = [program, f"--target={target}", corpus, f"-artifact_prefix={findings}/{target}-"]
    # With so many edges, libFuzzer's entropic schedule takes a third of the time.
    words += [*LIMITS, *UNTIMED, "-entropic=0", "-print_funcs=0", *flags]
    before = sum(os.times()[2:4])
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as fast:
        done = subprocess.run(
            ["sh", "-c", f'ulimit -S -t {seconds} && exec "$@" -print_final_stats=1', "sh", *words],
            env={**os.environ, "TMPDIR": fast, "COPPICE_FUZZ_SAMPLE": str(folder / "sample")},
            cwd=fast,
            stderr=subprocess.PIPE,
        )
    log = done.stderr.decode(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", log)
    report = re.sub(r"(?m)^(#\d+\t|INFO: ).*\n", "", log) if done.returncode else None
    return sum(os.times()[2:4]) - before, int(runs[1]) if runs else 0, report


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("program", type=lambda path: Path(path).resolve(), help=argparse.SUPPRESS)
    parser.add_argument("targets", nargs="*", help="all, unless some are named")
    parser.add_argument("--seconds", type=int, default=300, help="processor time for each target")
    parser.add_argument("--folder", type=Path, help="keeps the corpus and the findings")
    parser.add_argument("--quick", action="store_true", help="a short run from the seeds alone")
    options = parser.parse_intermixed_args()
    known = subprocess.check_output([options.program], text=True).split()
    if unknown := {*options.targets} - {*known}:
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(known)}")

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        kept = (options.folder or options.program.parents[1] / "fuzzing").resolve()
        folder = Path(scratch) if options.quick else kept
        inputs = seeds(Path(scratch))
        write_files(folder / "sample", sample())
        for target in options.targets or known:
            named = {hashlib.sha1(one).hexdigest(): one for one in inputs[target]}
            write_files(folder / "corpus" / target, named)
            limits = (1, ["-seed=1"]) if options.quick else (options.seconds, [])
            seconds, runs, report = fuzz(options.program, target, folder, *limits)
            print(f"{target:16} {seconds:7.1f} s {runs:10} runs", flush=True)
            if report is not None or runs < len(named):
                print(report or "It did not get through its seeds.", flush=True)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
