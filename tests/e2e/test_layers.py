"""The rules of docs/architecture.md on what each layer may include."""

import re

from support import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE)
HOMES = {
    "spdlog/": "core",
    "archive": "io",
    "toml++/": "io",
    "boost/math/": "stats",
    "Eigen/": "stats",
    "re2/": "query",
    "mpi.h": "parallel",
    "boost/archive/": "parallel",
    "boost/serialization/": "parallel",
    "hdf5.h": "store",
    "CLI/": "cli",
}


def includes(pattern):
    found = [
        (path, path.relative_to(top).parts[0], name)
        for top in (ROOT / "src", ROOT / "include/coppice")
        for path in top.glob("*/**/*.[ch]pp")
        for name in re.findall(pattern, path.read_text(), re.MULTILINE)
    ]
    assert found
    return found


def test_no_layer_includes_one_below_it():
    upward = [
        (path, other)
        for path, layer, other in includes(r'^#include "(?:coppice/)?(\w+)/')
        if LAYERS.index(other) > LAYERS.index(layer)
    ]
    assert upward == []


def test_each_library_stays_in_its_layer():
    strays = [
        (path, name)
        for path, layer, name in includes(r"^#include <(.*)>")
        if any(name.startswith(start) and layer != home for start, home in HOMES.items())
    ]
    assert strays == []
