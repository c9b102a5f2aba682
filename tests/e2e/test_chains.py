"""Random chains of steps on random ensembles, against a plain model of what each step means."""

import math
import random
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from job_support import refusal, run_job, step
from support import aggregate, assert_identical, cali, write_files

AXES = {"rank": "mpi.rank", "thread": "omp.thread.id", "step": "loop.start_iteration"}


@dataclass
class Kind:
    inclusive: bool = False
    additive: bool = True
    rule: object = sum
    """How threads and time steps combine."""


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def combined(rows, rule_of):
    """One row from several; `rule_of` gives the function for a metric."""
    values = grouped(pair for row in rows for pair in row.items())
    return {metric: rule_of(metric)(values[metric]) for metric in values}


def ancestors(node):
    return [node[:depth] for depth in range(1, len(node))]


def is_below(node, other):
    return other in ancestors(node)


class Model:
    """`rows` maps (node, profile, rank, thread, step) to the values that exist. The methods that
    are named after ops draw its options, apply it and return the step."""

    def __init__(self, dice):
        self.dice, self.rows, self.keys, self.tables = dice, {}, {}, {}
        self.kinds = {
            "time": Kind(),
            "calls": Kind(),
            "inclusive#work": Kind(inclusive=True),
            "max#size": Kind(additive=False, rule=max),
        }
        nodes = {tuple(dice.choices("abc", k=dice.randint(1, 4))) for _ in range(9)}
        nodes = sorted(nodes.union(*map(ancestors, nodes)))
        has_axes = dice.random() < 0.7
        for profile in (f"p{number}.cali" for number in range(dice.randint(2, 5))):
            self.keys[profile] = {"size": dice.randint(1, 3)}
            axes = [dice.choice([[None], [0, 2], [1]]) if has_axes else [None] for _ in AXES]
            lanes = [(r, t, s) for r in axes[0] for t in axes[1] for s in axes[2]]
            for node in nodes:
                for lane in lanes:
                    if dice.random() < 0.7 or node == nodes[0]:
                        key = (node, profile, *lane)
                        self.rows[key] = self.some_values()

    def some_values(self):
        values = {"time": self.dice.randint(0, 800) / 8}
        for metric, least in (("calls", 2**53), ("inclusive#work", 0), ("max#size", 0)):
            if self.dice.random() < 0.8:
                values[metric] = least + self.dice.randint(0, 999)
        return values

    def write(self, folder):
        records = defaultdict(list)
        for (node, profile, *lane), values in self.rows.items():
            axes = {
                name: at for name, at in zip(AXES.values(), lane, strict=True) if at is not None
            }
            records[profile].append((node, {**axes, **values}))
        return write_files(folder, {name: cali(records[name], self.keys[name]) for name in records})

    def nodes(self):
        nodes = {key[0] for key in self.rows}
        return nodes.union(*map(ancestors, nodes))

    def has(self, metric):
        return any(metric in values for values in self.rows.values())

    def move(self, new_node):
        arrivals = grouped(
            ((new_node(node), *lane), (node, values))
            for (node, *lane), values in self.rows.items()
            if new_node(node)
        )
        self.rows = {key: {} for key in arrivals}
        for key, rows in arrivals.items():
            for metric, kind in self.kinds.items():
                at = {node: values[metric] for node, values in rows if metric in values}
                if kind.inclusive:
                    at = {n: v for n, v in at.items() if not any(is_below(n, o) for o in at)}
                if at and (kind.additive or len(at) == 1):
                    self.rows[key][metric] = sum(at.values())

    def keep(self, kept, squash=True):
        def new_node(node):
            chain = [*ancestors(node), node]
            return node in kept and tuple(n[-1] for n in chain if n in kept or not squash)

        self.move(new_node)

    def per_profile(self, over_ranks=statistics.fmean):
        ranks = grouped((key[:3], values) for key, values in self.rows.items())
        profiles = grouped(
            (key[:2], combined(rows, lambda metric: self.kinds[metric].rule))
            for key, rows in ranks.items()
        )
        return {key: combined(rows, lambda _: over_ranks) for key, rows in profiles.items()}

    def filter(self):
        size = self.dice.choice(list(self.keys.values()))["size"]
        self.keys = {name: keys for name, keys in self.keys.items() if keys["size"] >= size}
        self.rows = {key: values for key, values in self.rows.items() if key[1] in self.keys}
        return step("filter", where=f"size >= {size}")

    def set_metadata(self):
        self.keys = {name: {"size": keys["size"] % 2} for name, keys in self.keys.items()}
        return step("set_metadata", key="size", expression="size % 2")

    def query(self):
        name, limit = self.dice.choice("abc"), self.dice.randint(0, 30)
        mode, squash = self.dice.choice([all, any]), self.dice.random() < 0.7
        times = grouped((key[0], row.get("time", -1) > limit) for key, row in self.rows.items())
        kept = set()
        for end in (node for node in times if mode(times[node])):
            for start in (node for node in ancestors(end) if node[-1] == name):
                kept |= {end[:depth] for depth in range(len(start), len(end) + 1)}
        self.keep(kept, squash)
        match = f'MATCH (p)->("*")->(q) WHERE p."name" = "{name}" AND q."time" > {limit}'
        return step("query", match=match, mode=mode.__name__, squash=squash, recompute=False)

    def filter_nodes(self):
        name, depth = self.dice.choice("abc"), self.dice.randint(0, 3)
        self.keep({node for node in self.nodes() if node[-1] != name or len(node) - 1 == depth})
        return step("filter_nodes", where=f"name != '{name}' or depth == {depth}", recompute=False)

    def intersect(self):
        visitors = grouped((n, key[1]) for key in self.rows for n in [*ancestors(key[0]), key[0]])
        self.keep({node for node in visitors if set(visitors[node]) == set(self.keys)})
        return step("intersect", recompute=False)

    def rename_nodes(self):
        old, new = self.dice.sample("abc", 2)
        self.move(lambda node: tuple(name.replace(old, new) for name in node))
        return step("rename_nodes", pattern=old, replacement=new)

    def reroot(self):
        name = self.dice.choice(sorted({node[-1] for node in self.nodes()}))
        if self.dice.random() < 0.4:
            self.move(lambda node: (name, *node))
            return step("reroot", add=name)
        self.keep({node for node in self.nodes() if name in node})
        return step("reroot", at=name)

    def flatten(self):
        self.move(lambda node: node[-1:])
        return step("flatten")

    def derive(self):
        name = f"new{len(self.kinds)}"
        self.kinds[name] = Kind()
        for (node, profile, *lane), values in self.rows.items():
            parent = self.rows.get((node[:-1], profile, *lane), {}).get("time", 1)
            if "time" in values:
                values[name] = values["time"] * self.keys[profile]["size"] + parent
        expression = "time * size + coalesce(parent(time), 1)"
        return step("derive", columns={name: expression}, scope="exclusive")

    def inclusive(self):
        source = self.dice.choice(["time", "calls"])
        name = source + " (inc)"
        if name in self.kinds or not self.has(source) or not self.kinds[source].additive:
            return None
        self.kinds[name] = Kind(inclusive=True)
        for (node, *lane), values in list(self.rows.items()):
            for above in [*ancestors(node), node]:
                row = self.rows.setdefault((above, *lane), {})
                if source in values:
                    row[name] = row.get(name, 0) + values[source]
        return step("inclusive", metrics=source)

    def exclusive(self):
        source, name = "inclusive#work", "inclusive#work (exc)"
        if name in self.kinds or not self.has(source):
            return None
        self.kinds[name] = Kind()
        rows = {key: values for key, values in self.rows.items() if source in values}
        for (node, *lane), values in sorted(rows.items(), key=lambda row: row[0][0]):
            values[name] = values[source]
            if above := [n for n in ancestors(node) if (n, *lane) in rows]:
                nearest = (above[-1], *lane)
                rows[nearest][name] -= values[source]
        return step("exclusive", metrics=source)

    def reduce_ranks(self):
        if all(key[2] is None for key in self.rows) or not self.has("time"):
            return None
        self.kinds["time (max)"] = Kind(additive=False, rule=max)
        greatest = self.per_profile(max)
        of_node = grouped((key[:2], key[2]) for key in self.rows)
        of_profile = grouped((key[1], key[2]) for key in self.rows)
        if any({*ranks} < {*of_profile[profile]} for (_, profile), ranks in of_node.items()):
            self.kinds["ranks with the node"] = Kind(additive=False, rule=max)
            for key, row in self.rows.items():
                row["ranks with the node"] = len({*of_node[key[:2]]})
        self.rows = {(*key, None, None, None): row for key, row in self.per_profile().items()}
        for key, row in self.rows.items():
            if "time" in row:
                row["time (max)"] = greatest[key[:2]]["time"]
        return step("reduce_ranks", metrics="time", functions="max")

    def group(self):
        sizes = sorted({keys["size"] for keys in self.keys.values()})
        names = {size: f"group {sizes.index(size) + 1} size={size}" for size in sizes}
        members = grouped(
            ((node, names[self.keys[profile]["size"]], None, None, None), row)
            for (node, profile), row in self.per_profile(sum).items()
        )
        self.rows = {key: combined(rows, lambda _: sum) for key, rows in members.items()}
        self.keys = {name: {"size": size} for size, name in names.items()}
        return step("group", by="size", reduce="sum", over_ranks="sum")

    def join(self):
        if not self.has("time"):
            return None
        name = f"join{len(self.tables)}"
        samples = grouped(
            ((" > ".join(node), f"{self.keys[profile]['size']}|time"), row["time"])
            for (node, profile), row in self.per_profile().items()
            if "time" in row
        )
        self.tables[name] = {key: statistics.median(values) for key, values in samples.items()}
        return step("join", name=name, by="size", metrics="time", reduce="median")


OPS = [
    "filter",
    "set_metadata",
    "query",
    "filter_nodes",
    "intersect",
    "rename_nodes",
    "reroot",
    "flatten",
    "derive",
    "inclusive",
    "exclusive",
    "reduce_ranks",
    "group",
    "join",
]


def rows_of(result):
    return {
        (row["node"], Path(row["profile"]).name, *(row.get(axis) for axis in AXES)): {
            name: value
            for name, value in row.items()
            if value is not None and name not in ("node", "profile", *AXES)
        }
        for row in result.rows("perf")
    }


def assert_same_values(found, wanted):
    """Integers exactly. Doubles near 2^53 carry the rounding of each sum."""
    assert found.keys() == wanted.keys()
    for name, value in found.items():
        if isinstance(wanted[name], int):
            assert value == wanted[name], name
        else:
            assert math.isclose(value, wanted[name], rel_tol=1e-12, abs_tol=1e-9), name


@pytest.mark.parametrize("seed", range(60))
def test_a_chain_gives_what_the_model_does(tmp_path, seed):
    dice = random.Random(seed)
    model = Model(dice)
    archive, steps = model.write(tmp_path / "in"), []
    for op in dice.choices(OPS, k=dice.randint(2, 7)):
        if model.rows and (made := getattr(model, op)()):
            steps.append(made)
    if not model.rows:
        assert "so nothing is written" in refusal(tmp_path, archive, *steps)
        return

    result = run_job(tmp_path, archive, *steps)
    found = rows_of(result)
    assert found.keys() == model.rows.keys()
    assert result.paths() == sorted(model.nodes())
    for key, values in model.rows.items():
        assert_same_values(found[key], values)
    times = grouped(
        (key[0], row["time"]) for key, row in model.per_profile().items() if "time" in row
    )
    assert_same_values(result.by_node("time_mean"), {n: statistics.fmean(times[n]) for n in times})
    for name, wanted in model.tables.items():
        cells = {
            (row.get("path") or " > ".join(row["node"]), column): value
            for row in result.rows(name)
            for column, value in row.items()
            if "|" in column and value is not None
        }
        assert_same_values(cells, wanted)

    if seed % 2 == 0:
        assert_identical(result, aggregate(tmp_path / "again.h5", result.path), ignore=model.tables)
    if seed % 5 == 0:
        assert_identical(result, run_job(tmp_path, archive, *steps, ranks=2 + seed % 4))


@pytest.mark.parametrize("seed", range(10))
def test_squash_conserves_the_exclusive_totals_of_kept_nodes(tmp_path, seed):
    dice = random.Random(seed)
    model = Model(dice)
    nodes = sorted({key[0] for key in model.rows})
    kept = dice.sample(nodes, dice.randint(1, len(nodes)))
    where = "path in [" + ", ".join(f"'{' > '.join(node)}'" for node in kept) + "]"
    result = run_job(tmp_path, model.write(tmp_path / "in"), step("filter_nodes", where=where))

    def totals(rows):
        lanes = grouped((key[1:], values) for key, values in rows)
        sums = {lane: combined(values, lambda _: sum) for lane, values in lanes.items()}
        return {lane: (row["time"], row.get("calls")) for lane, row in sums.items()}

    assert totals(rows_of(result).items()) == totals(
        r for r in model.rows.items() if r[0][0] in kept
    )
