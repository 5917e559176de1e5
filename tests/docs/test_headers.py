"""The public headers, and what the libraries export."""

import re

import pytest
from programs import BUILD, SOURCE, run

INCLUDE = SOURCE / "libprofiler/include"
HEADERS = sorted(INCLUDE.glob("exectime/*.h"))
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
LANGUAGES = [["cc", "-std=c11", "-xc"], ["c++", "-std=c++17", "-xc++"]]


def built_headers():
    lacking = [
        name for name in ("opencl", "cuda") if not any(BUILD.glob(f"*/*/libexectime-{name}.*"))
    ]
    return [header for header in HEADERS if header.stem not in lacking]


@pytest.mark.parametrize("compiler", LANGUAGES, ids=["c11", "c++17"])
def test_each_header_compiles_alone(compiler):
    flags = [*WARNINGS, f"-I{INCLUDE}", "-DCL_TARGET_OPENCL_VERSION=120", "-fsyntax-only"]
    run("/usr/bin/env", *compiler, *flags, *built_headers())


@pytest.mark.parametrize("compiler", LANGUAGES, ids=["c11", "c++17"])
def test_a_disabled_executor_needs_no_library(compiler, tmp_path):
    source = SOURCE / "tests/docs/disabled_executor.c"
    flags = [*WARNINGS, f"-I{INCLUDE}", "-DEXECTIME_DISABLE"]
    run("/usr/bin/env", *compiler, *flags, source, "-o", tmp_path / "executor")
    run(tmp_path / "executor")


def test_the_libraries_export_what_the_headers_declare_and_nothing_else():
    libraries = [*BUILD.glob("libexectime.so"), *BUILD.glob("backends/*/libexectime-[oc]*.so")]
    if not libraries:
        pytest.skip("this build has no shared libraries")
    symbols = run("/usr/bin/env", "nm", "-D", "--defined-only", *libraries).stdout
    exported = set(re.findall(r"^\w+ [^A] (\w+)", symbols, re.MULTILINE))
    text = "".join(header.read_text() for header in built_headers())
    assert exported == set(re.findall(r"^EXECTIME_API [^(]*?(\w+)\(", text, re.MULTILINE))
