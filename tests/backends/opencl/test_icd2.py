"""The device tests and `exectime record` again, under a loader and a driver that speak ICD 2.0."""

import os
from pathlib import Path

import pytest
from programs import BUILD, dump, run


@pytest.fixture
def icd2(tmp_path):
    if "EXECTIME_ICD2_PREFIX" not in os.environ:
        pytest.skip("set EXECTIME_ICD2_PREFIX to a prefix with ocl-icd 2.3.4 and PoCL 7.1")
    prefix = Path(os.environ["EXECTIME_ICD2_PREFIX"])
    # Only the loader is taken from there, not the prefix's other libraries.
    (tmp_path / "libOpenCL.so.1").symlink_to(prefix / "lib/libOpenCL.so.1")
    return {
        "LD_LIBRARY_PATH": str(tmp_path),
        "OCL_ICD_VENDORS": str(prefix / "etc/OpenCL/vendors"),
        "EXECTIME_TEST_DEVICE": "Portable Computing Language",
        "EXECTIME_EXPECT_ICD2": "1",
    }


def test_the_timer(icd2):
    assert "Failures: 0, Errors: 0" in run(BUILD / "tests/opencl-device-test", env=icd2).stdout


def test_record(icd2, tmp_path):
    store = tmp_path / "profile.db"
    client = BUILD / "tests/tools/record/client"
    run("exectime", "record", store, "--", client, "open", "kernels=7", "finish", env=icd2)
    assert [entry["count"] for entry in dump(store) if entry.get("op") == "add"] == [7]


def test_unified_shared_memory_has_its_size(icd2, tmp_path):
    store = tmp_path / "profile.db"
    client = BUILD / "tests/tools/record/client"
    said = run("exectime", "record", store, "--", client, "open", "usm", env=icd2).stderr
    assert [entry["size"] for entry in dump(store)] == [1024 + 4096 - 512]
    assert "warning" not in said
