"""Keys from a CSV file, however it was saved."""

import pytest
from job_support import refusal, run_alike, run_job, step
from support import cali, write_files

CLEAN = """\
file,site,clock,firmware,id,memory,since,fast
a.cali,"Ames, IA",2.45,1.10,007,1024,2022-03-14,true
x/b.cali,Zürich,3.1,1.9,12,,2023-11-01,false
"""
KEYS = {
    "site": ["Ames, IA", "Zürich"],
    "clock": ["2.45", "3.1"],
    "firmware": ["1.10", "1.9"],
    "id": ["007", "12"],
    "memory": ["1024", None],
    "since": ["1647216000", "1698796800"],
    "fast": ["true", "false"],
}
SEMICOLONS = CLEAN.replace(",", ";").replace('"Ames; IA"', "Ames, IA")
HEADER, ROWS = CLEAN.split("\n", 1)


def dated(first, second):
    return CLEAN.replace("2022-03-14", first).replace("2023-11-01", second)


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "sep": "sep=!\n" + SEMICOLONS.replace(";", "!"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("x/b", ".\\x\\b"),
    "old mac": CLEAN.replace("\n", "\r").rstrip(),
    "titles": "Machines, March\n\n,,,\n" + CLEAN.replace("\n", ",,\n\n") + CLEAN.split("\n")[0],
    "header": HEADER.upper().replace(",", " , ") + "\n" + ROWS.replace("true", "TRUE"),
    "decimal commas": SEMICOLONS.replace(".45", ",45").replace("3.1", "3,1").replace(";1.", ";1,"),
    "thousands": CLEAN.replace("1024", '"1,024"').replace(",,", ",N/A,"),
    "month names": dated("14 Mar 2022", '"November 1, 2023"'),
    "points": dated("14.03.2022", "01.11.2023"),
    "day first": dated("14/03/2022", "01/11/2023"),
    "month first": dated("3/14/2022", "11/1/2023"),
}


@pytest.fixture
def attach(tmp_path):
    files = {
        "a.cali": cali({"m": 1.0}, {"ranks": 4, "version": "1.10", "scale": 2.5}),
        "x/b.cali": cali({"m": 1.0}, {"ranks": 16, "version": "1.1", "scale": 1.0}),
    }
    write_files(tmp_path / "in", files)

    def attach(content, *more, runner=run_job, **keys):
        write_files(tmp_path, {"keys.csv": content})
        return runner(tmp_path, "in", step("attach_metadata", file="keys.csv", **keys), *more)

    return attach


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_keys(attach, spelling):
    result = attach(SPELLINGS[spelling], path="file", keys=list(KEYS))
    assert result.stored("metadata", KEYS) == KEYS
    assert "warning" not in result.log


def test_versions_stay_apart_and_numbers_do_not(attach):
    text = "file,version,size\na.cali,2.10,2.0\nb.cali,2.1,2\n"
    result = attach(
        text, step("stats", by="version"), step("stats", name="s", by="size"), path="file"
    )
    assert result.stored("stats")["version"] == ["2.1", "2.10"]
    assert result.stored("s")["time_count"] == [2]


def test_rows_match_keys_by_value_and_text_by_text(attach):
    text = "Ranks,version,scale,x\n4.0,1.1,2.5,no\n4.0,1.10,2.50,yes\n16,1.1,1,too\n"
    result = attach(text, on=["ranks", "version", "scale"], runner=run_alike)
    assert result.stored("metadata")["x"] == ["yes", "too"]
    assert "1 row matched no profile: line 2" in result.log


def test_doubtful_matches_are_reported(attach):
    text = "file,ranks\nb.cali,8\nx/b.cali,8\nxb.cali,1\n"
    result = attach(text, path="file", runner=run_alike)
    assert result.stored("metadata")["ranks"] == ["4", "8"]
    for finding in (
        "repeated another: line 2",
        "no profile: line 4",
        "no row matched 1 of 2 profiles",
    ):
        assert finding in result.log
    assert "matched no profile" in attach(text, path="file", strict=True, runner=refusal)


def test_a_name_that_several_files_have_is_reported(attach, tmp_path):
    write_files(tmp_path, {"in/b.cali": cali({"m": 1.0})})
    assert "1 row matched several files: line 2" in attach("file,x\nb.cali,1\n", path="file").log


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,x\nb.cali,1\nx/b.cali,2\n", "lines 2 and 3 both match"),
        ("file,x\nb.cali,1\na.cali,1\nb.cali,2\n", "lines 2 and 4 both match"),
        ("file,x\nc.cali,1\n", "matches a profile"),
        ("fiel,x\na.cali,1\n", "keys.csv:1: unknown column 'file'; did you mean 'fiel'?"),
        ("file,x,x\na.cali,1,2\n", "two columns are called 'x'"),
        ("file,x\na.cali,1,5\n", "keys.csv:2: the row has 3 cells"),
        ('file,x\na.cali,"1\n', "keys.csv:2: a quote is never closed"),
        ("file;x\na.cali;1,234\n", "keys.csv:2: in the column 'x', '1,234' is ambiguous"),
        ("file,x\na.cali,01/02/2024\n", "'01/02/2024' is an ambiguous date"),
        ("file,x\na.cali,Zürich\n".encode("latin-1"), "keys.csv:2: 'Z\\xfcrich' is not UTF-8"),
        ("file,x\n", "it needs rows"),
        ("", "it has no header"),
    ],
)
def test_a_wrong_or_ambiguous_file_is_explained(attach, text, message):
    assert message in attach(text, path="file", runner=refusal)


def test_the_job_can_settle_what_is_ambiguous(attach):
    result = attach("file;x;day\na.cali;1,234;01/02/2024\n", path="file", decimal=",", text="day")
    assert result.rows("metadata", ["x", "day"])[0] == {"x": "1.234", "day": "01/02/2024"}
