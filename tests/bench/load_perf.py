"""Usage: load_perf.py plain|coppice RESULT.h5 TIMES. Loads the table `perf` so many times."""

import sys
from pathlib import Path

import h5py
import pandas

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import coppice.frames  # noqa: E402


def plain(path: str) -> object:
    with h5py.File(path) as file:
        columns = {name: file["perf"][name][:] for name in file["perf/_columns"]["dataset"]}
    return columns, pandas.MultiIndex.from_arrays([columns[b"node"], columns[b"profile"]])


def packaged(path: str) -> object:
    with coppice.load(path) as result:
        return result.perf


for _ in range(int(sys.argv[3])):
    {"plain": plain, "coppice": packaged}[sys.argv[1]](sys.argv[2])
