"""pages.py FOLDER PROGRAM...: makes a man page from the --help of each program and command."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path


def escape(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def body(text: str) -> Iterator[str]:
    """A help has headings, indented entries of a term and its text, and paragraphs."""
    section = "DESCRIPTION"
    for block in re.findall(r"^\S.*:$|^  \S.*(?:\n   +.*)*|^\S.*(?:\n\S.*)*", text, re.M):
        heading = re.fullmatch(r"([\w ]+):", block)
        if heading:
            section = heading[1].upper()
            yield f".SH {section}"
        elif not block.startswith(" "):
            yield ".PP" if section in ("DESCRIPTION", "NOTES") else f".SH {(section := 'NOTES')}"
            yield escape(" ".join(block.split()))
        elif section.startswith("EXAMPLE"):
            yield from (".EX", *map(escape, textwrap.dedent(block).splitlines()), ".EE")
        else:
            if section == "DESCRIPTION":
                yield f".SH {(section := 'OPTIONS')}"
            term, *words = re.split(r"\s\s+", block.strip())
            yield from (".TP", rf"\fB{escape(term)}\fR", escape(" ".join(words)))


def page(name: str, text: str, related: list[str]) -> Iterator[str]:
    usage, rest = re.split(r"\n+(?=\S)", text, maxsplit=1)
    summary = re.split(r"\.\s", " ".join(rest.split("\n\n")[0].split()) + " ")[0]
    yield f'.TH {name.upper()} 1 "" exectime "User Commands"\n.nh\n.ad l'
    yield f".SH NAME\n{name} \\- {escape(summary)}"
    yield f".SH SYNOPSIS\n{escape(' '.join(usage.split()[1:]))}"
    yield ".SH DESCRIPTION"
    yield from body(rest)
    yield ".SH SEE ALSO\n" + escape(", ".join(f"{other}(1)" for other in related))


def read_helps(name: str, *call: str) -> Iterator[tuple[str, str]]:
    environment = {**os.environ, "EXECTIME_PYTHON": sys.executable, "COLUMNS": "200"}
    shown = subprocess.run(
        [*call, "--help"], stdout=subprocess.PIPE, text=True, env=environment, check=False
    )
    if shown.returncode:
        # exectime-llama does not start on a build machine that lacks the GPU's driver.
        print(f"{name} gets no man page, since its --help failed", file=sys.stderr)
        return
    yield name, shown.stdout
    if name == "exectime":
        for command in re.findall(r"^  ([a-z]+)  ", shown.stdout, re.M):
            yield from read_helps(f"exectime-{command}", *call, command)


def main(folder: Path, programs: list[Path]) -> None:
    # In reverse, so that the page of `exectime dump` replaces that of exectime-dump.
    helps = dict(
        found for path in programs[::-1] for found in read_helps(path.name, str(path.resolve()))
    )
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in helps.items():
        related = sorted(set(helps) - {name}) if name == "exectime" else ["exectime"]
        (folder / f"{name}.1").write_text("\n".join(page(name, text, related)) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(Path, sys.argv[2:])])
