"""The man pages and the completion come from --help."""

import re
import shutil

import pytest
from programs import BUILD, SOURCE, WRAPPER, dump, run
from stores import write_network

COMMANDS = re.findall(r"^  ([a-z]+)  ", run("exectime", "--help").stdout, re.MULTILINE)
PROGRAMS = ["exectime-run"] if (BUILD / "tools/exectime-run").exists() else []
PAGES = BUILD / "tools/man/man1"
native_only = pytest.mark.skipif(bool(WRAPPER), reason="a cross build has no man pages")

if not any(BUILD.rglob("libexectime-opencl.*")):
    COMMANDS.remove("record")
every_command = pytest.mark.parametrize("command", [f"exectime {c}" for c in COMMANDS] + PROGRAMS)


def flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def own_flags(command):
    shown = run(*command.split(), "--help").stdout
    return flags(" ".join(re.findall(r"^  (-\S+(?: --\S+)?)", shown, re.MULTILINE)))


def complete(*words):
    script = """source "$1"; PATH=$2:$PATH; shift 2; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _exectime "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    completion = SOURCE / "tools/man/exectime.bash"
    tools = BUILD / "tools"
    return set(run("/bin/bash", "-c", script, "bash", completion, tools, *words).stdout.split())


@every_command
def test_help_has_an_example_and_version_a_number(command):
    assert f"Example:\n  {command}" in run(*command.split(), "--help").stdout
    assert re.search(r" \d+\.\d+\.\d+$", run(*command.split(), "--version").stdout)
    assert "--help" in run(*command.split(), "--no-such-flag", status=2).stderr


@native_only
@every_command
def test_the_man_page_has_each_flag_with_its_text(command):
    page = (PAGES / f"{command.replace(' ', '-')}.1").read_text().replace("\\-", "-")
    entries = re.findall(r"^\.TP\n(.*)\n\\&.+", page, re.MULTILINE)
    assert flags(" ".join(entries)) == own_flags(command) > {"--help"}
    assert f".EX\n\\&{command}".replace("exectime-dump", "exectime dump") in page


def test_a_question_mark_is_no_flag():
    assert "unrecognized option" in run("exectime-dump", "-?", status=2).stderr


@every_command
def test_completion_has_each_flag(command):
    assert complete(*command.split(), "--") == own_flags(command)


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
    manual = (SOURCE / "docs/commands/dump.md").read_text()
    for row in dump(write_network(tmp_path / "s.json")):
        assert [field for field in row if f"`{field}`" not in manual] == []


@native_only
@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_the_man_pages_are_well_formed():
    pages = sorted(PAGES.glob("*.1"))
    assert run("/usr/bin/env", "groff", "-man", "-Tutf8", "-ww", "-z", *pages).stderr == ""


@pytest.mark.parametrize("arguments", [[], ["querry"], ["querry", "--op", "Conv"]])
def test_a_missing_or_mistyped_command(arguments):
    assert "exectime --help" in run("exectime", *arguments, status=2).stderr


def test_a_program_taken_for_a_command_is_named():
    assert "use exectime-run" in run("exectime", "run", "x.db", status=2).stderr


def test_dump_is_a_command_and_a_program(tmp_path):
    store = write_network(tmp_path / "s.json")
    assert run("exectime", "dump", store).stdout == run("exectime-dump", store).stdout != ""


@native_only
def test_the_help_lists_only_what_is_installed(tmp_path):
    alone = shutil.copy(BUILD / "tools/exectime", tmp_path)
    shown = run(alone, "--help").stdout
    assert "\n  dump " in shown and "\n  profile " not in shown
    assert "not installed" in run(alone, "profile", "m.onnx", status=2).stderr
