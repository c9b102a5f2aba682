"""What the program `coppice` runs to hand a command to this package.

It writes "ready" to descriptor 3, or else why this interpreter will not do, so that the program
can try another. Any Python 3 must be able to parse it.
"""

import os
import sys

PACKAGE = os.path.dirname(os.path.realpath(__file__))


def import_package() -> str:
    # The package's own modules must not hide others of the same names.
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != PACKAGE]
    if sys.hexversion < 0x030A0000:
        return "is older than 3.10"

    from importlib import import_module, util

    missing = [name for name in ("h5py", "matplotlib", "jinja2") if not util.find_spec(name)]
    if missing:
        return "lacks " + ", ".join(missing)
    # The folder above may hold the packages of another interpreter, so it stays off the path.
    spec = util.spec_from_file_location("coppice", os.path.join(PACKAGE, "__init__.py"))
    assert spec and spec.loader
    sys.modules["coppice"] = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["coppice"])
        import_module("coppice.cli")
    except Exception as error:  # Libraries that do not fit together fail in many ways.
        return "cannot import them: " + repr(error)
    return "ready"


if __name__ == "__main__":
    verdict = import_package()
    os.write(3, verdict.encode(errors="replace"))
    os.close(3)
    sys.exit(sys.modules["coppice.cli"].main(sys.argv[1:]) if verdict == "ready" else 1)
