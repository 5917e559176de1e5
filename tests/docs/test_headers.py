"""The public headers, and what the libraries export."""

import os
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


def test_no_struct_that_can_grow_ends_in_padding(tmp_path):
    """A later field there would read the garbage of a program built today."""
    headers = tmp_path / "headers.c"
    headers.write_text("".join(f"#include <exectime/{h.name}>\n" for h in built_headers()))
    command = [
        "/usr/bin/env",
        *os.environ["EXECTIME_CC"].split(),
        f"-I{INCLUDE}",
        "-idirafter/usr/include",
    ]
    text = run(*command, "-E", "-P", headers).stdout
    structs = re.findall(r"\{\s*size_t struct_size;([^}]*);\s*\} (\w+);", text)
    assert structs
    for fields, name in structs:
        last = re.search(r"\(\*(\w+)\)|(\w+)$", fields.split(";")[-1].strip())
        field = last[1] or last[2]
        end = f"__builtin_offsetof({name}, {field}) + sizeof((({name} *)0)->{field})"
        text += f'_Static_assert({end} == sizeof({name}), "{name}");\n'
    (tmp_path / "padding.i").write_text(text)
    run(*command, "-fsyntax-only", tmp_path / "padding.i")
