"""A result of every format version opens whole.

tests/results holds one for each version, written by that version from generated profiles, and never
changed. Each has sparse and per-rank metrics, a long text, members of a tar and a rejected file.
"""

import json
import shutil

import h5py
import pytest
from python_support import coppice
from support import DATA, ROOT, Result, aggregate, run

RESULTS = sorted((ROOT / "tests/results").glob("format-*.h5"))
ENSEMBLE = ("nodes", "profiles", "metadata", "perf", "unattributed", "rejected")
each_result = pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)


def version_of(path):
    with h5py.File(path) as file:
        return file.attrs["format_version"]


def test_there_is_one_of_each_version(tmp_path):
    newest = version_of(aggregate(tmp_path / "r.h5", DATA / "scaling").path)
    assert sorted(map(version_of, RESULTS)) == list(range(1, newest + 1))


@each_result
def test_every_table_prints_its_numbers(path):
    stored = Result(path)
    assert set(ENSEMBLE) < set(stored.tables())
    for table in stored.tables():
        rows = json.loads(run("table", path, "--name", table, "--format", "json").stdout)
        fields = stored.fields(table)
        for name, values in stored.stored(table).items():
            assert len(rows) == len(values)
            if fields[name]["type"] in ("double", "int", "uint"):
                assert [row[name] for row in rows] == values, (table, name)


@each_result
def test_an_update_keeps_all_of_it(path, tmp_path):
    shutil.copyfile(path, tmp_path / "r.h5")
    (tmp_path / "empty").mkdir()
    updated = aggregate(tmp_path / "r.h5", tmp_path / "empty", "--update")
    again = aggregate(tmp_path / "again.h5", path)
    for table in ENSEMBLE:
        assert again.stored(table) == Result(path).stored(table), table
        assert table == "rejected" or updated.stored(table) == Result(path).stored(table), table


@each_result
def test_python_loads_it(path):
    result, stored = coppice.load(path), Result(path).stored("perf", ["Total time"])
    wanted = sorted(value for value in stored["Total time"] if value is not None)
    assert sorted(result.perf["Total time"].dropna()) == wanted
    assert len(result.metadata) == len(Result(path).files())
