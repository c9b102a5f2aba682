"""How each kind of Caliper record maps to the model, on files of our own making."""

import pytest
from support import Cali, aggregate, cali, write_files

APP = ("app",)
AVERAGE = "avg#inclusive#sum#time.duration"


@pytest.fixture
def read(tmp_path):
    def read(*streams, words=()):
        files = {f"{index}.cali": stream for index, stream in enumerate(streams)}
        return aggregate(tmp_path / "r.h5", write_files(tmp_path / "in", files), *words)

    return read


def test_ranks_threads_and_steps(read):
    places = [(1, 0, 5), (0, 1, 5), (0, 0, 6), (0, 0, 5)]
    axes = ("mpi.rank", "omp.thread.id", "timeseries.snapshot")
    records = [
        ("app", {**dict(zip(axes, place, strict=True)), "time": 2.0**index})
        for index, place in enumerate(places)
    ]
    result = read(cali(records))
    assert result.stored("perf", ["rank", "thread", "step", "time"]) == {
        "rank": [0, 0, 0, 1],
        "thread": [0, 0, 1, 0],
        "step": [5, 6, 5, 5],
        "time": [8, 4, 2, 1],
    }
    assert result.by_node("time_mean") == {APP: (14 + 1) / 2}


@pytest.mark.parametrize(
    ("name", "combined", "scope", "additive"),
    [
        ("sum#work", 8, "exclusive", "yes"),
        ("inclusive#work", 8, "inclusive", "yes"),
        ("min#work", 2, "exclusive", "no"),
        ("max#inclusive#work", 6, "inclusive", "no"),
        ("avg#work", 5, "exclusive", "no"),
        ("avg#sum#work", 8, "exclusive", "yes"),
        ("any#work", 2, "neither", "no"),
        ("variance#work", None, "neither", "no"),
        ("ratio#work/time", 4, "neither", "no"),
        ("Bytes/Rep", 4, "neither", "no"),
        ("memstat.vmrss", 6, "neither", "no"),
        ("mem.active", 6, "neither", "no"),
        ("rocm.starttime", 2, "neither", "no"),
        ("topdown.retiring", 4, "neither", "no"),
        ("topdown.retiring.slots", 8, "exclusive", "yes"),
    ],
)
def test_repeated_records_combine_by_the_name(read, name, combined, scope, additive):
    records = [
        ("app", {name: 2.0, "count": 1}),
        ("app", {name: 6.0, "count": 3}),
        ("z", {name: 1.0}),
    ]
    result = read(cali(records))
    field = result.fields("perf")[name]
    assert (result.stored("perf")[name][0], field["scope"], field["additive"]) == (
        combined,
        scope,
        additive,
    )


def test_the_parts_of_a_mean_over_ranks_add_up(read):
    """Four ranks spend 2 s computing, and one of them 8 s more on output."""
    stream, ranks = Cali(), AVERAGE.replace("avg#", "avg.count#")
    stream.declare(ranks, "uint", Cali.INLINE | Cali.HIDDEN)
    stream.record("app", {AVERAGE: 2.0, ranks: 4})
    stream.record("app", {AVERAGE: 8.0, ranks: 1}, {"io.region": "write"})
    assert read(stream.finish()).rows("perf", [AVERAGE]) == [{AVERAGE: 4}]


def test_the_threads_of_a_mean_over_ranks_add_up(read):
    records = [("app", {AVERAGE: 1.5 + thread, "omp.thread.id": thread}) for thread in (0, 1)]
    assert read(cali(records)).by_node(AVERAGE + "_mean") == {APP: 4}


def test_whole_and_fractional_values_of_one_metric_combine(read):
    result = read(cali([("app", {"n": 5}), ("app", {"n": 2.5})]))
    assert list(result.fields("perf")) == ["node", "profile", "n"]
    assert result.stored("perf")["n"] == [7.5]


def test_numbers_that_label_a_record_are_no_metrics(read):
    labels = ["min#aggregate.slot", "iteration#main", "mpi.msg.tag", "mpi.msg.dst", "cpuinfo.cpu"]
    result = read(cali({"app": {"time": 1.0, **dict.fromkeys(labels, 3)}}))
    assert list(result.fields("perf")) == ["node", "profile", "time"]


def test_gpu_work_is_a_leaf(read):
    stream = Cali()
    stream.record("app", {"time": 1.0})
    stream.record("app", {"time": 2.0}, {"cupti.activity.kind": "kernel", "cupti.kernel.name": "k"})
    stream.record("app", {"time": 3.0}, {"cupti.activity.kind": "memcpy"})
    stream.record("app", {"time": 4.0}, {"rocm.activity": "Dispatch", "rocm.kernel.name": "r"})
    result = read(stream.finish())
    assert result.stored("nodes")["name"] == ["app", "k", "memcpy", "r"]
    assert result.stored("nodes")["type"] == ["function", "kernel", "memcpy", "kernel"]
    assert result.stored("perf")["time"] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("words", "path"), [([], ("_start", "work")), (["--prefer-regions"], ("app", "phase"))]
)
def test_sampled_stacks(read, words, path):
    stream = Cali()
    stack = stream.chain(
        [("source.function#callpath.address", name) for name in ("_start", "work")]
    )
    stream.record("app > phase", {"count": 7})
    stream.lines[-1] = stream.lines[-1].replace("ref=", f"ref={stack}=")
    assert read(stream.finish(), words=words).by_node("count_sum") == {path: 7}


def test_a_spot_time_series_stays_out_of_the_tree(read):
    stream = Cali()
    stream.record("app > loop", {"time": 9.0}, {"spot.channel": "regionprofile"})
    for block in (10, 0):
        stream.record("loop", {"block": block, "time": block + 1.0}, {"spot.channel": "timeseries"})
    result = read(stream.finish())
    assert result.paths() == [APP, ("app", "loop")]
    assert result.stored("timeseries", ["loop", "step", "time"]) == {
        "loop": ["loop", "loop"],
        "step": [0, 10],
        "time": [1, 11],
    }


def test_one_quantity_under_the_names_of_three_versions(read):
    result = read(
        cali({"app": {"sum#time.duration": 2e6}}, {"cali.caliper.version": "2.0.1"}),
        cali({"app": {"sum#time.duration.ns": 3_000_000_000}}, {"cali.caliper.version": "2.12.0"}),
        cali({"app": {"sum#time.duration": 4.0}}, {"cali.caliper.version": "2.5.0"}),
    )
    columns = result.stored("perf")
    assert columns["sum#time.duration [sec]"] == [2, 3, None]
    assert columns["sum#time.duration [no unit]"] == [None, None, 4]


def test_joined_files_are_separate_profiles(read):
    result = read(cali({"app": 1.0}, {"run": 1}) + cali({"other": 2.0}, {"size": 2}))
    assert result.stored("profiles")["index"] == [0, 1]
    assert result.stored("metadata") == {"run": ["1", None], "size": [None, "2"]}
    assert result.stored("perf") == {"node": [0, 1], "profile": [0, 1], "time": [1, 2]}


def test_the_pointer_type_is_no_sign_of_caliper_1(read):
    result = read(b"__rec=node,id=11,attr=9,data=ptr\n" + cali({(): 2.0}))
    assert result.stored("unattributed")["time"] == [2]


def test_a_line_feed_as_written_before_version_2_11(read):
    stream = cali({("two\nlines",): 1.0}).replace(b"\\n", b"\\\n")
    assert read(stream, stream).by_node("time_count") == {("two\nlines",): 2}
