"""exectime.hpp."""

import pytest
from programs import BUILD, SOURCE, dump, run


def test_an_exception_cancels_its_op_and_run(tmp_path):
    result = run(BUILD / "tests/docs/runtime", tmp_path / "s.db")
    assert result.stdout.count("a negative input") == 2
    assert {(row["op"], row["shape"], row["count"]) for row in dump(tmp_path / "s.db")} == {
        (op, "float[1,1024]->float[1,1024]", 8) for op in ("Mul", "Sqrt")
    }


def test_an_error_is_an_exception(tmp_path):
    assert "folder" in run(BUILD / "tests/docs/runtime", tmp_path / "no/s.db", status=2).stderr


def test_scopes_work_with_exceptions_off():
    calls = "float16[2,3]-> op_cancel op_end run_end op_cancel run_cancel "
    assert run(BUILD / "tests/docs/scopes").stdout == calls


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
def test_disabled_scopes_need_no_library(tmp_path, standard):
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-DEXECTIME_DISABLE"]
    sources = [f"-I{SOURCE}/libprofiler/include", SOURCE / "tests/docs/scopes.cpp"]
    run("/usr/bin/env", "c++", f"-std={standard}", *flags, *sources, "-o", tmp_path / "off")
    run(tmp_path / "off")
