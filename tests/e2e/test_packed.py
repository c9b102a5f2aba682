"""Compressed files and archives give the values of the plain files, or are rejected."""

import bz2
import gzip
import lzma
import random
import subprocess
import tarfile
import zipfile

import pytest
from packing import tar, zipped
from support import DATA, aggregate, assert_identical, cali, write_files

FILES = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in DATA.rglob("*.cali")}
FILES = dict(sorted(FILES.items()))
SHUFFLED = dict(random.Random(1).sample(list(FILES.items()), len(FILES)))
FEW = {f"{n}.cali": cali({"main": float(n), f"main > f{n}": 0.5}, {"run": n}) for n in (1, 2, 3)}


def zstd(content):
    return subprocess.run(["zstd"], input=content, capture_output=True, check=True).stdout


def each(files, ending, compress):
    return {name + ending: compress(content) for name, content in files.items()}


def halves(files):
    items = list(files.items())
    return dict(items[::2]), dict(items[1::2])


PACKINGS = {
    "gz": lambda files: each(files, ".gz", gzip.compress),
    "zst": lambda files: each(files, ".zst", zstd),
    "tar": lambda files: {"all.tar": tar(files | {"notes.txt": b"hello", ".git/x.cali": b"?"})},
    "pax": lambda files: {"all.tar": tar(files, tarfile.PAX_FORMAT)},
    "tar.gz": lambda files: {"all.tgz": gzip.compress(tar(files))},
    "tar.zst": lambda files: {"all.tar.zst": zstd(tar(files))},
    "pzstd": lambda files: {"all": b"\x50\x2a\x4d\x18\4\0\0\0size" + zstd(tar(files))},
    "tar.xz": lambda files: {"all.tar.xz": lzma.compress(tar(files), preset=0)},
    "tar.bz2": lambda files: {"all.tar.bz2": bz2.compress(tar(files))},
    "zip": lambda files: {"all.zip": zipped(files)},
    "stored zip": lambda files: {"all.zip": zipped(files, zipfile.ZIP_STORED)},
    "tar of gz": lambda files: {"all.tar": tar(each(files, ".gz", gzip.compress))},
    "zip of zst": lambda files: {"all.zip": zipped(each(files, ".zst", zstd))},
    "joined tars": lambda files: {"all.tar": b"".join(map(tar, halves(files)))},
    "joined tar.gz": lambda files: {
        "all.tar.gz": b"".join(gzip.compress(tar(half)) for half in halves(files))
    },
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return aggregate(folder / "r.h5", write_files(folder / "in", FILES))


@pytest.mark.parametrize("packing", PACKINGS)
def test_the_values_of_the_plain_files(plain, tmp_path, packing):
    folder = write_files(tmp_path / "in", PACKINGS[packing](SHUFFLED))
    alone = aggregate(tmp_path / "1.h5", folder, "--threads", 1)
    assert_identical(alone, plain, ignore=["profiles"])
    assert alone.stored("profiles")["hash"] == plain.stored("profiles")["hash"]
    ranks = 3 if packing in ("gz", "tar", "tar.zst", "zip", "tar of gz", "joined tars") else 1
    assert_identical(aggregate(tmp_path / "n.h5", folder, "--threads", 3, ranks=ranks), alone)


@pytest.mark.parametrize("ranks", [1, 3])
def test_odd_members(tmp_path, ranks):
    names = ["../up.cali", "/root.cali", "./dot.cali", "é ü,=\n", "\udcff.cali", "long/" * 80 + "x"]
    names += ["twice.cali", "twice.cali", "a", "a/b"]
    members = [(name, cali({"main": 1.0}, {"run": run})) for run, name in enumerate(names)]
    others = [("._x.cali", b"\0\5\26\7"), ("empty.cali", b""), ("in.tar", tar(FEW)), members[0]]
    folder = write_files(tmp_path / "in", {"odd.tar": tar(members + others)})
    result = aggregate(tmp_path / "r.h5", folder, ranks=ranks, status=3, cwd=folder)
    found = zip(result.stored("profiles")["member"], result.stored("metadata")["run"], strict=True)
    assert sorted(found) == sorted((n.removeprefix("./"), str(run)) for run, n in enumerate(names))
    rejected = result.stored("rejected")
    assert rejected["path"] == [f"{folder}/odd.tar/empty.cali", f"{folder}/odd.tar/in.tar"]
    assert "archive inside another" in rejected["cause"][1]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in", "odd.tar", "r.h5"]


def test_what_promises_profiles_and_has_none_is_rejected(tmp_path):
    files = {
        "a.cali.gz": gzip.compress(b""),
        "b.cali.zst": zstd(b""),
        "c.cali.gz": b"",
        "d.tar": b"",
        "e.tar.gz": gzip.compress(b"?" * 2000),
        "f.zip": b"P",
        "g.cali.gz": gzip.compress(bytes(5000)),
    }
    harmless = {"job.out.gz": gzip.compress(b"done"), "job.err.gz": gzip.compress(b"")}
    folder = write_files(tmp_path / "in", FEW | files | harmless)
    result = aggregate(tmp_path / "r.h5", folder, status=3)
    assert result.stored("rejected")["path"] == [str(folder / name) for name in files]


@pytest.mark.parametrize("packing", ["gz", "zst", "tar", "tar.gz", "tar.zst", "zip", "tar of gz"])
def test_damage_is_never_silent(tmp_path, packing):
    """Every cut or flipped copy gives sound profiles only: all of them, or else a rejection."""
    sound = aggregate(tmp_path / "sound.h5", write_files(tmp_path / "sound", FEW))
    hashes = sound.stored("profiles")["hash"]
    name, content = next(iter(PACKINGS[packing](FEW).items()))
    expected = hashes[:1] if packing in ("gz", "zst") else hashes
    used = len(content.rstrip(b"\0"))
    cuts = {*range(0, used, 1 + used // 150), *range(0, used, 512), *range(used - 30, used)}
    copies = [content[:cut] for cut in sorted(cuts)]
    for at in range(0, used, 1 + used // 1000) if packing != "tar" else ():  # It has no checksum.
        copies.append(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
    files = {f"{number}/{name}": copy for number, copy in enumerate(copies)}
    folder = write_files(tmp_path / "in", files)
    result = aggregate(tmp_path / "r.h5", folder, tmp_path / "sound", "--threads", 3, status=3)

    def copy_of(path):
        return path.removeprefix(f"{folder}/").split("/")[0]

    found = {str(number): [] for number in range(len(copies))}
    for row in result.rows("profiles"):
        assert row["hash"] in hashes
        found.get(copy_of(row["path"]), []).append(row["hash"])
    rejected = set(map(copy_of, result.stored("rejected")["path"]))
    assert [n for n in found if n not in rejected and sorted(found[n]) != sorted(expected)] == []


def test_ranks_that_share_a_damaged_archive_agree(tmp_path):
    content = bytearray(zipped(FILES))
    last = content.rindex(b"PK\3\4")
    content[last + 30 + len(list(FILES)[-1])] |= 6  # No block of deflated data has this type.
    folder = write_files(tmp_path / "in", FEW | {"all.zip": bytes(content)})
    alone = aggregate(tmp_path / "1.h5", folder, status=3)
    assert len(alone.files()) == len(FEW)
    assert_identical(aggregate(tmp_path / "3.h5", folder, ranks=3, status=3), alone)


def test_bombs(tmp_path):
    start, zeros = FEW["1.cali"], bytes(16 << 20)
    header = tarfile.TarInfo("bomb.cali")
    header.size = len(start) + 20 * len(zeros)
    rest = bytes(-header.size % 512) + tar({"3.cali": FEW["3.cali"]})
    bombs = {
        "a.cali.zst": zstd(start) + zstd(zeros) * 1000,
        "b.tar.zst": zstd(header.tobuf() + start) + zstd(zeros) * 20 + zstd(rest),
        "c.log.zst": zstd(b"started") + zstd(zeros) * 1000,
    }
    folder = write_files(tmp_path / "in", bombs)
    result = aggregate(tmp_path / "r.h5", folder, status=3)
    assert result.stored("metadata")["run"] == ["3"]
    rejected = result.stored("rejected")
    assert rejected["path"] == [f"{folder}/a.cali.zst", f"{folder}/b.tar.zst/bomb.cali"]
    assert all("larger than the limit of 256 MiB" in cause for cause in rejected["cause"])
