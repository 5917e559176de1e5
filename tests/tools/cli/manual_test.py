"""The man pages, the completion and the manual agree with --help."""

import re
import shutil

import pytest
from programs import BUILD, SOURCE, dump, run
from stores import write_network

COMMANDS = re.findall(r"^  ([a-z]+)  ", run("exectime", "--help").stdout, re.MULTILINE)
PROGRAMS = [name for name in ("exectime-dump", "exectime-run") if (BUILD / "tools" / name).exists()]
COMMON = {"--help", "--usage", "--version"}

if not any(BUILD.rglob("libexectime-opencl.*")):
    COMMANDS.remove("record")
every_command = pytest.mark.parametrize("command", [f"exectime {c}" for c in COMMANDS] + PROGRAMS)


def flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def manual(command):
    return (SOURCE / f"docs/commands/{re.split('[ -]', command)[1]}.md").read_text()


def own_flags(command):
    return flags(run(*command.split(), "--usage").stdout) - COMMON


def complete(*words):
    script = """source "$1"; PATH=$2:$PATH; shift 2; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _exectime "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    completion = SOURCE / "tools/completion/exectime.bash"
    tools = BUILD / "tools"
    return set(run("/bin/bash", "-c", script, "bash", completion, tools, *words).stdout.split())


@every_command
def test_help_has_an_example_and_version_a_number(command):
    assert f"Example:\n  {command}" in run(*command.split(), "--help").stdout
    assert re.search(r" \d+\.\d+\.\d+$", run(*command.split(), "--version").stdout)
    assert "--help" in run(*command.split(), "--no-such-flag", status=2).stderr


@every_command
def test_the_man_page_has_each_flag(command):
    page = (SOURCE / f"tools/man/{command.replace(' ', '-')}.1").read_text().replace("\\-", "-")
    section = re.split(r"\n\.S[SH] ", page.split(".SH OPTIONS")[1])[0]
    assert flags(section) - COMMON == own_flags(command)


@every_command
def test_the_manual_has_each_flag(command):
    synopsis = manual(command).split("```")[1]
    assert flags(synopsis) == own_flags(command)


@every_command
def test_completion_has_each_flag(command):
    assert complete(*command.split(), "--") == own_flags(command) | COMMON


def test_completion_of_commands_and_values():
    assert complete("exectime", "") == {*COMMANDS, "record"}
    assert complete(BUILD / "tools/exectime-dump", "--format", "") >= {
        "table",
        "csv",
        "json",
        "onert",
    }
    assert complete("exectime", "plan", "--executor", "=", "p") == {"parallel"}
    assert "printf" in complete("exectime", "record", "s.db", "--", "print")
    assert not complete("exectime", "record", "s.db", "--", "ls", "--")
    assert not complete("exectime", "diff", "")


def test_the_manual_has_each_field_of_a_dump(tmp_path):
    for row in dump(write_network(tmp_path / "s.json")):
        assert [field for field in row if f"`{field}`" not in manual("exectime-dump")] == []


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_the_man_pages_are_well_formed():
    pages = sorted((SOURCE / "tools/man").glob("*.1"))
    assert run("/usr/bin/env", "groff", "-man", "-Tutf8", "-ww", "-z", *pages).stderr == ""


@pytest.mark.parametrize("arguments", [[], ["querry"], ["querry", "--op", "Conv"]])
def test_a_missing_or_mistyped_command(arguments):
    assert "exectime --help" in run("exectime", *arguments, status=2).stderr


@pytest.mark.parametrize("name", ["dump", "run"])
def test_a_program_taken_for_a_command_is_named(name):
    assert f"use exectime-{name}" in run("exectime", name, "x.db", status=2).stderr
