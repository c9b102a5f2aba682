"""A result does not depend on ranks, threads or the order of arguments."""

from support import aggregate, assert_identical, cali, write_files


def test_more_ranks_than_files(tmp_path):
    files = {"a.cali": cali({"main": 3.0, "main > io": 1.0}), "b.cali": cali({"main": 5.0})}
    archive = write_files(tmp_path / "in", files)
    result = aggregate(tmp_path / "five.h5", archive, ranks=5)
    assert result.provenance()["ranks"] == 5
    assert result.by_node("time_mean") == {("main",): 4.0, ("main", "io"): 1.0}
    assert_identical(result, aggregate(tmp_path / "one.h5", archive))
