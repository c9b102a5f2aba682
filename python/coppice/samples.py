"""One value for each node and profile, combined as src/steps/samples.cpp does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .errors import unknown
from .store import ALL, Array, Field, Spans, StoredTable

AXES = ("rank", "thread", "step")
OVER_RANKS = ("mean", "sum", "min", "max")


@dataclass(frozen=True)
class Samples:
    """Sorted by node and profile. Missing values have no row."""

    node: Array
    profile: Array
    value: Array

    def __len__(self) -> int:
        return len(self.value)

    def where(self, rows: Array | slice) -> "Samples":
        return Samples(self.node[rows], self.profile[rows], self.value[rows])

    def at(self, node: int) -> "Samples":
        return self.where(slice(*np.searchsorted(self.node, np.array([node, node + 1], "i4"))))


def starts_of_runs(*keys: Array) -> Array:
    """Where any of the keys differs from the row before."""
    is_start = np.zeros(len(keys[0]), bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)


def _combined(values: Array, starts: Array, rule: str, weights: Array | None = None) -> Array:
    """One value for each run, with no missing ones among `values`."""
    sizes = np.diff(starts, append=len(values))
    if rule in ("first", "none"):
        return np.where((sizes == 1) | (rule == "first"), values[starts], np.nan)
    least, most = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    if rule in ("min", "max"):
        return least if rule == "min" else most
    # Unlike reduceat, bincount adds in order, and so rounds as the program does.
    run = np.repeat(np.arange(len(starts)), sizes)
    if rule == "sum":
        return np.bincount(run, values)
    total = np.bincount(run, values if weights is None else values * weights)
    return np.where(least == most, least, total / np.bincount(run, weights))


def _weights(perf: StoredTable, metric: Field, spans: Spans, rows: int) -> Array:
    for native in (f"weight of {metric.native}", metric.weight):
        for field in perf.fields:
            if field.scope and field.native == native:
                return perf.reals(field.name, spans)
    return np.full(rows, np.nan)


def read_samples(
    perf: StoredTable,
    metric: Field,
    nodes: Sequence[int] | Array | None,
    over_ranks: str,
    limits: tuple[int, int],
) -> Samples:
    """`limits` are the numbers of nodes and profiles. Integers beyond 2^53 are rounded first."""
    if over_ranks not in OVER_RANKS:
        raise unknown("way to combine ranks,", over_ranks, OVER_RANKS)
    spans = ALL if nodes is None else perf.spans_of(nodes)
    values = perf.reals(metric.name, spans)
    present: Array | slice = ~np.isnan(values) if np.isnan(values).any() else slice(None)
    node, profile = perf.codes("node", limits[0], spans), perf.codes("profile", limits[1], spans)
    samples = Samples(node, profile, values).where(present)
    if not any(perf.has(axis) for axis in AXES) or len(samples) == 0:
        return samples

    def reduce(rule: str, *more_keys: Array, weights: Array | None = None) -> Samples:
        starts = starts_of_runs(samples.node, samples.profile, *more_keys)
        if len(starts) == len(samples):
            return samples
        with np.errstate(all="ignore"):
            value = _combined(samples.value, starts, rule, weights)
        return Samples(samples.node[starts], samples.profile[starts], value).where(~np.isnan(value))

    ranks = [part[present] for part in perf.masked("rank", spans)] if perf.has("rank") else []
    is_weighed = metric.combine == "mean" and metric.weight
    weights = _weights(perf, metric, spans, len(values))[present] if is_weighed else None
    samples = reduce(metric.combine, *ranks, weights=weights)
    return reduce(over_ranks)
