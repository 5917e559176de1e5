"""Programs that call a vendor's library, with no loader between."""

import shutil
import sys
from pathlib import Path

import pytest
from programs import BUILD, dump, run
from recording import CLIENT, HERE, op_counts, record

VENDOR = BUILD / "tests/backends/opencl/libvendor-opencl.so"
LINKED = HERE / "vendor_client"
ON_POCL = {"EXECTIME_TEST_DEVICE": "Portable Computing Language"}


def test_a_linked_program_gives_what_it_would_through_a_loader(tmp_path):
    def entries(client):
        store = tmp_path / f"{client.name}.db"
        said = record(store, client, "open", "threads=20", "transfers", "svm", env=ON_POCL).stderr
        assert "warning" not in said
        fields = ["backend", "device", "op", "to", "size", "shape", "count"]
        return sorted([str(entry.get(field)) for field in fields] for entry in dump(store))

    assert len(direct := entries(LINKED)) >= 10
    assert direct == entries(CLIENT)


def test_a_linked_program_sees_its_queues_as_it_made_them(store):
    alone = run(LINKED, "open", "view", env=ON_POCL).stdout
    assert record(store, LINKED, "open", "view", env=ON_POCL).stdout == alone
    assert op_counts(store) == {"add": 6}


@pytest.mark.parametrize("vendor", [False, True], ids=["loader", "vendor"])
def test_a_front_for_another_library_has_nothing_counted_twice(store, tmp_path, vendor):
    behind = shutil.copy(VENDOR, tmp_path / "libOpenCL.so") if vendor else "libOpenCL.so.1"
    env = {**ON_POCL, "VENDOR_FRONT_FOR": str(behind)}
    alone = run(LINKED, "open", "view", env=env).stdout
    assert record(store, LINKED, "open", "view", env=env).stdout == alone
    assert op_counts(store) == {"add": 6}


@pytest.mark.parametrize("library", [VENDOR, "libOpenCL.so.1"], ids=["vendor", "loader"])
def test_a_program_that_uses_dlsym_is_seen(store, library):
    record(store, sys.executable, Path(__file__).parent / "ctypes_client.py", library)
    assert op_counts(store) == {"clEnqueueFillBuffer": 3}


def test_a_runtime_with_a_hooked_table_has_nothing_counted_twice(store, tmp_path):
    example, own = BUILD / "tests/backends/opencl/opencl-table", tmp_path / "own.db"
    if not example.exists():
        pytest.skip("there is no C++ compiler")
    record(store, example, own, VENDOR)
    assert op_counts(store) == {"clEnqueueFillBuffer": 1, "relu": 10, "tanh_": 10}
    assert dump(store, "--op", "relu")[0]["total_ns"] == dump(own, "--op", "Relu")[0]["total_ns"]


def test_a_program_without_opencl_does_not_find_the_modules_functions(store):
    script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'clCreateContext'))"
    assert record(store, sys.executable, "-c", script).stdout == "False\n"
