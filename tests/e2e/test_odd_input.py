"""Input that the fuzzer, or files saved in other ways, once showed to be mishandled."""

import pytest
from job_support import refusal, step
from support import DATA, error_of, write_files

BUILDS = DATA / "builds/baseline"


def test_an_empty_file_that_is_said_to_be_caliper(tmp_path):
    empty = write_files(tmp_path, {"empty": ""}) / "empty"
    assert "no profile could be read" in error_of("info", empty, "--input-format", "cali")


MACHINE = "double.FMA = 1\nmemory.DRAM = 2\n"
NERSC = "memroofs 9\nmem_roof_names 'L2'\ncomproofs 5\ncomp_roof_names 'FMA'\n"
RULES = "[[rule]]\nfamily = 'a'\nclass = 'user'\nmodules = 'a'\n"
ROOFLINE = step("roofline", machine="saved", flops="1", bytes="1")


@pytest.mark.parametrize(
    ("naming", "text", "cause"),
    [
        (ROOFLINE, MACHINE.replace("\n", "\r"), "end in CR alone"),
        (ROOFLINE, NERSC.replace("\n", "\r"), "end in CR alone"),
        (ROOFLINE, MACHINE.replace(" 2", "\u00a02"), "saved:2: column 14: "),
        (step("diagnose", rules="saved"), RULES.replace("'a'", "‘a’"), "use straight quotes"),
        (step("diagnose", rules="saved"), f"```toml\n{RULES}```", "leave out the lines"),
    ],
)
def test_pasted_settings_are_explained(tmp_path, naming, text, cause):
    assert cause in refusal(write_files(tmp_path, {"saved": text}), BUILDS, naming)


def test_an_error_has_one_place(tmp_path):
    table = "application,platform,fom,coverage_key\na,x,1,k\n"
    write_files(tmp_path, {"t.csv": table, "c/other.json": "[]"})
    log = refusal(tmp_path, BUILDS, step("portability", file="t.csv", better="lower", coverage="c"))
    assert log.count(".toml:") == 1 and ".toml:7: there is no coverage for the key 'k'" in log
