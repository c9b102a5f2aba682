"""The call tree. Nodes are numbered in preorder, so a subtree is a range of ids."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from .errors import UsageError, unknown
from .store import Array, StoredTable
from .text import listed, printable, quoted, shortened

SEPARATOR = " > "
LONGEST_PATH = 1000
DEEPEST_INDENTED = 40

Node = str | int
"""A path, the end of a path, a name or an id."""


class CallTree:
    def __init__(self, nodes: StoredTable) -> None:
        self.parent = nodes.codes("parent", nodes.rows)
        """-1 for a root."""
        if (self.parent >= np.arange(nodes.rows)).any():
            raise nodes.damaged("its nodes are not a tree")
        self.depth = nodes.raw("depth")
        self.names: list[str] = nodes.texts("name").tolist()

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def paths(self) -> list[str]:
        """A unique label for each node. Where its path is not one, ` #ID` follows."""
        whole: list[str] = []
        is_cut: list[bool] = []
        for parent, name in zip(self.parent.tolist(), self.names, strict=True):
            path = name if parent < 0 else whole[parent] + SEPARATOR + name
            # Whole paths would take memory in proportion to the square of the depth.
            is_cut.append(len(path) > LONGEST_PATH)
            whole.append(path[:200] + "…" + path[201 - LONGEST_PATH :] if is_cut[-1] else path)
        uses = Counter(whole)
        taken = set(whole)
        for node, path in enumerate(whole):
            if is_cut[node] or uses[path] > 1:
                while whole[node] in taken:
                    whole[node] += f" #{node}"
                taken.add(whole[node])
        return whole

    @cached_property
    def ids(self) -> dict[str, int]:
        return {path: node for node, path in enumerate(self.paths)}

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        """For each name, the first few paths that end in it."""
        paths: dict[str, list[str]] = {}
        for name, path in zip(self.names, self.paths, strict=True):
            if len(paths.setdefault(name, [])) < 50:
                paths[name].append(path)
        return paths

    def subtree(self, node: int) -> range:
        later = np.flatnonzero(self.depth[node + 1 :] <= self.depth[node])
        return range(node, node + 1 + int(later[0]) if len(later) else len(self))

    def generations(self) -> list[Array]:
        """The nodes at each depth, from the roots down."""
        order = np.argsort(self.depth, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.depth[order])) + 1)

    def greatest_below(self, values: Array) -> Array:
        """For each node, the greatest value in its subtree."""
        values = values.copy()
        for nodes in reversed(self.generations()[1:]):
            np.maximum.at(values, self.parent[nodes], values[nodes])
        return values

    def matches(self, node: Node) -> list[int]:
        """The node with this id or path, or else all whose path ends so."""
        if not isinstance(node, str):
            if not 0 <= node < len(self):
                raise UsageError(f"there is no node {node}; the ids end at {len(self) - 1}")
            return [int(node)]
        if node in self.ids:
            return [self.ids[node]]
        found = [
            at
            for at, (name, path) in enumerate(zip(self.names, self.paths, strict=True))
            if name == node or path.endswith(SEPARATOR + node)
        ]
        if not found:
            raise unknown("node", node, self.paths if SEPARATOR in node else self.names)
        return found

    def find(self, node: Node) -> int:
        found = self.matches(node)
        if len(found) > 1:
            paths = listed([self.paths[each] for each in found], 6)
            raise UsageError(f"several nodes are called {quoted(str(node))}; say which: {paths}")
        return found[0]

    def find_all(self, nodes: Node | Iterable[Node]) -> list[int]:
        return list(dict.fromkeys(at for node in several(nodes) for at in self.matches(node)))

    def short(self, paths: Sequence[str], most: int = 48) -> list[str]:
        """Labels for a figure: as much of the end of each path as tells it from the others."""
        distinct = list(dict.fromkeys(paths))
        labels: dict[str, str] = {}
        for path in distinct:
            chain, size = path.split(SEPARATOR), 0
            rivals = {*distinct, *self._namesakes.get(chain[-1], ())} - {path}
            while size == 0 or (rivals and size < len(chain)):
                size += 1
                end = SEPARATOR + SEPARATOR.join(chain[-size:])
                rivals = {each for each in rivals if (SEPARATOR + each).endswith(end)}
            # The node's own name matters most; its ancestors get the room that it leaves.
            label = shortened(chain[-1], most if size == 1 else most - 4)
            if size > 1:
                above = shortened(SEPARATOR.join(chain[-size:-1]), most - 3 - len(label))
                label = above + SEPARATOR + label
            if label in labels.values():
                label += f" #{self.ids.get(path, len(labels))}"
            labels[path] = label
        return [labels[path] for path in paths]

    def labels(self, nodes: Iterable[int], most: int = 48) -> list[str]:
        return self.short([self.paths[node] for node in nodes], most)

    def outline(self, deepest: int | None) -> Iterator[tuple[int, str]]:
        """Each node down to a depth, with its name behind the lines that lead to it."""
        parents = self.parent.tolist()
        last_child = {parent: node for node, parent in enumerate(parents)}
        has_more = [False] * (DEEPEST_INDENTED + 1)
        for node, depth in enumerate(self.depth.tolist()):
            if deepest is not None and depth > deepest:
                continue
            level = min(depth, DEEPEST_INDENTED)
            has_more[level] = last_child[parents[node]] != node
            lines = "".join("│  " if more else "   " for more in has_more[1:level])
            lines += "" if depth == 0 else "├─ " if has_more[level] else "└─ "
            lines += f"[{depth}] " if depth > DEEPEST_INDENTED else ""
            yield node, lines + printable(self.names[node])


def several(nodes: Node | Iterable[Node]) -> list[Node]:
    return list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
