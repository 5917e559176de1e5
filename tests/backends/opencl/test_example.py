import pytest
from programs import BUILD, dump, run

HERE = BUILD / "tests/backends/opencl"


def test_the_example_records_its_op_through_the_shared_library(tmp_path):
    run(HERE / "opencl-example", tmp_path / "profile.db")
    [entry] = dump(tmp_path / "profile.db")
    assert (entry["backend"], entry["op"], entry["count"]) == ("opencl", "Pad", 10)
    assert entry["min_ns"] > 0


def test_the_example_with_its_own_table_gets_layers_and_runs_from_a_vendors_library(tmp_path):
    if not (HERE / "opencl-table").exists():
        pytest.skip("there is no C++ compiler")
    store = tmp_path / "profile.db"
    run(HERE / "opencl-table", store, HERE / "libvendor-opencl.so")
    layers = dump(store, "--by", "layer")
    assert {(row["layer"], row["count"]) for row in layers} == {
        ("body/relu", 10),
        ("head/tanh", 10),
    }
    assert all(row["median_ns"] > 0 for row in layers)
    assert [row["runs"] for row in dump(store, "--by", "workload")] == [10]


@pytest.mark.parametrize(
    "name",
    [
        "tools/exectime",
        "backends/opencl/libexectime-opencl.so",
        "tools/record/libexectime-record.so",
    ],
)
def test_nothing_links_the_loader(name):
    if not (BUILD / name).exists():
        pytest.skip("this build has no shared libraries")
    needed = run("/usr/bin/env", "readelf", "--dynamic", BUILD / name).stdout
    assert "libc.so" in needed and "libOpenCL" not in needed
