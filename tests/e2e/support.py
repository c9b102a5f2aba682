"""What the end-to-end tests share. Results are read with h5py alone, as docs/result.md says."""

import csv
import math
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "data"
COPPICE = os.environ.get("COPPICE", str(ROOT / "build/bin/coppice"))
MPIEXEC = os.environ.get("MPIEXEC", "mpirun")

# Lets Open MPI run as root and oversubscribed, and skips its search for network hardware.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def run(*words, ranks=1, status=0, env=None, wrapper=(), **options):
    """Runs coppice, under the launcher if `ranks` > 1, and checks its exit status unless None.

    `wrapper` is a command that starts each rank. Output is decoded strictly, so each call also
    checks that it is valid UTF-8.
    """
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        [*launcher, *wrapper, COPPICE, *map(str, words)],
        stderr=subprocess.PIPE,
        env={**os.environ, **LOCAL_MPI, **(env or {})},
        timeout=120,
        **options,
    )
    done.stdout, done.stderr = (done.stdout or b"").decode(), done.stderr.decode()
    assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stderr}"
    return done


def aggregate(output, *words, **options):
    """Runs `coppice aggregate WORDS -o OUTPUT`. The Result has standard error as `log`."""
    done = run("aggregate", *words, "-o", output, **options)
    return Result(output, done.stderr)


def error_of(*words, status=1, **options):
    """The message of a run that must fail with exactly one."""
    log = run(*words, status=status, **options).stderr
    errors = [line for line in log.splitlines() if line.startswith("coppice: error: ")]
    assert len(errors) == 1, log
    return errors[0]


def _text(raw):
    return raw.decode(errors="surrogateescape")


class Result:
    """A result file. A node is given as its tuple of names, a profile as its file's path."""

    def __init__(self, path, log=""):
        self.path, self.log = Path(path), log

    def tables(self):
        with h5py.File(self.path) as file:
            return [name for name in file if "_columns" in file[name]]

    def fields(self, table):
        """Column name -> its row of `_columns`: dataset, type, unit, native, scope and so on."""
        with h5py.File(self.path) as file:
            schema = file[table]["_columns"][:]
        rows = [{key: _text(row[key]) for key in schema.dtype.names} for row in schema]
        return {row["name"]: row for row in rows}

    def stored(self, table, names=None):
        """Column name -> list, with None for missing. Nodes and profiles stay ids."""
        fields = self.fields(table)
        with h5py.File(self.path) as file:
            return {name: _column(file[table], fields[name]) for name in names or fields}

    def paths(self):
        nodes = self.stored("nodes", ["parent", "name"])
        paths = []
        for parent, name in zip(nodes["parent"], nodes["name"], strict=True):
            paths.append((*(() if parent is None else paths[parent]), name))
        return paths

    def files(self):
        return self.stored("profiles", ["path"])["path"]

    def columns(self, table, names=None):
        """As `stored`, with nodes and profiles resolved."""
        columns, fields = self.stored(table, names), self.fields(table)
        for name, ids in columns.items():
            if resolve := {"node": self.paths, "profile": self.files}.get(fields[name]["type"]):
                known = resolve()
                columns[name] = [None if id is None else known[id] for id in ids]
        return columns

    def rows(self, table, names=None):
        columns = self.columns(table, names)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def frame(self, table):
        import pandas  # Slow to import, and few tests need it.

        return pandas.DataFrame(self.columns(table))

    def by_node(self, column, table="stats"):
        """Node -> value, for a table with one row a node; missing values are left out."""
        rows = self.rows(table, ["node", column])
        assert len({row["node"] for row in rows}) == len(rows)
        return {row["node"]: row[column] for row in rows if row[column] is not None}

    def provenance(self):
        with h5py.File(self.path) as file:
            return dict(file["provenance"].attrs)


def _column(group, field):
    dataset, kind = field["dataset"], field["type"]
    values = group[dataset][:].tolist()
    assert len(values) == group.attrs["rows"]
    if kind == "double":
        return [None if math.isnan(value) else value for value in values]
    if kind in ("int", "uint"):
        present = group.get("_present/" + dataset)
        if present is None:
            return values
        return [value if flag else None for value, flag in zip(values, present[:], strict=True)]
    if kind == "text":
        words = [_text(word) for word in group["_dictionary"][dataset][:]]
        return [words[code] if code >= 0 else None for code in values]
    return [None if value < 0 else bool(value) if kind == "bool" else value for value in values]


def _bits(values):
    array = np.asarray(values)
    return array.dtype, array.shape, array.tolist() if array.dtype.hasobject else array.tobytes()


def _contents(path, ignored):
    contents = {}

    def note(name, item):
        if name.split("/")[0] not in ignored:
            contents[name] = _bits(item[()]) if isinstance(item, h5py.Dataset) else None
            contents.update({f"{name}@{key}": _bits(value) for key, value in item.attrs.items()})

    with h5py.File(path) as file:
        note("", file)
        file.visititems(note)
    return contents


def assert_identical(first, second, ignore=()):
    """Two Results agree outside /provenance and the ignored tables, by h5diff and bit for bit."""
    ignored = ["provenance", *ignore]
    left, right = _contents(first.path, ignored), _contents(second.path, ignored)
    assert [
        name for name in sorted({*left, *right}) if left.get(name, 0) != right.get(name, 0)
    ] == []
    excluded = [word for name in ignored for word in ("--exclude-path", "/" + name)]
    diff = subprocess.run(["h5diff", *excluded, first.path, second.path], capture_output=True)
    assert diff.returncode == 0, diff.stdout


def corpus(*parts):
    """A path in the corpus of other people's files; skips the test where that is absent."""
    path = ROOT.parent.joinpath("shared/corpus", *parts)
    if not path.exists():
        pytest.skip(f"no corpus at {path}")
    return path.resolve()


def names_of(path):
    """The node that a text such as 'main > io' stands for."""
    return tuple(path.split(" > "))


def read_csv(path):
    with open(path, newline="", encoding="utf-8", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


class Cali:
    """Writes a .cali stream, record by record. Attributes are declared on first use."""

    TYPES = {"int": 1, "uint": 2, "string": 3, "addr": 4, "double": 5, "bool": 6}
    INLINE, HIDDEN, NESTED, GLOBAL = 1, 128, 256, 512

    def __init__(self):
        self.lines, self.attributes, self.nodes = [], {}, {}

    @staticmethod
    def escaped(value):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        for special in "\\,=":
            text = text.replace(special, "\\" + special)
        return text.replace("\n", "\\n")

    def node(self, attribute, value, parent=None):
        key = (attribute, self.escaped(value), parent)
        if key not in self.nodes:
            id = self.nodes[key] = 12 + len(self.nodes)
            link = "" if parent is None else f",parent={parent}"
            self.lines.append(f"__rec=node,id={id},attr={attribute},data={key[1]}{link}")
        return self.nodes[key]

    def declare(self, name, type="double", properties=INLINE, unit=None, alias=None):
        """Returns the attribute's id; a second declaration of a name changes nothing."""
        if name not in self.attributes:
            parent = self.TYPES[type]
            for key, value in (("attribute.unit", unit), ("attribute.alias", alias)):
                if value is not None:
                    parent = self.node(self.declare(key, "string", 64), value, parent)
            self.attributes[name] = self.node(8, name, self.node(10, properties, parent))
        return self.attributes[name]

    def _attribute(self, name, value, properties):
        kinds = {bool: "bool", int: "int", float: "double", str: "string"}
        kind = "uint" if type(value) is int and value >= 2**63 else kinds[type(value)]
        return self.declare(name, kind, properties)

    def chain(self, pairs, properties=0, parent=None):
        for name, value in pairs:
            parent = self.node(self._attribute(name, value, properties), value, parent)
        return parent

    def record(self, path, values, context=None):
        """One measurement. `path` is a tuple of regions, or one string of them joined by ' > '."""
        names = names_of(path) if isinstance(path, str) else path
        end = self.chain([("region", name) for name in names], self.NESTED)
        end = self.chain((context or {}).items(), parent=end)
        ids = [self._attribute(name, value, self.INLINE) for name, value in values.items()]
        line = "__rec=ctx" + ("" if end is None else f",ref={end}")
        if values:
            data = "=".join(map(self.escaped, values.values()))
            line += f",attr={'='.join(map(str, ids))},data={data}"
        self.lines.append(line)

    def finish(self, metadata=None):
        """Adds the globals record and returns the stream's bytes."""
        end = self.chain((metadata or {"program": "test"}).items(), self.GLOBAL)
        self.lines.append(f"__rec=globals,ref={end}")
        return "".join(line + "\n" for line in self.lines).encode(errors="surrogateescape")


def cali(records, metadata=None, declare=None):
    """The bytes of a profile, such as cali({"main": 3.0, "main > io": {"bytes": 7}}, {"run": 1}).

    `records` is a dict, or a list of pairs, from path to values; a bare number is `time` in
    seconds. `declare` maps a metric to arguments of Cali.declare.
    """
    stream = Cali()
    for name, arguments in {"time": {"unit": "sec"}, **(declare or {})}.items():
        stream.declare(name, **arguments)
    for path, values in records.items() if isinstance(records, dict) else records:
        stream.record(path, values if isinstance(values, dict) else {"time": values})
    return stream.finish(metadata)


def write_files(folder, files):
    """Writes relative name -> bytes or text below a folder, and returns the folder."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)
