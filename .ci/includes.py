"""Checks that includes follow docs/architecture.md: one direction, and no circles."""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PARTS = ["analysis", "importers", "observer", "scheduler"]
LIBRARY = [*PARTS, "store", "backends", "libprofiler"]

# What the files under a folder may include, besides that folder and the public headers. The first
# that matches counts.
ALLOWED: dict[str, list[str]] = {
    "libprofiler": [],
    "backends": ["libprofiler"],
    "store": ["libprofiler"],
    **{part: ["store", "libprofiler"] for part in PARTS},
    # These two check and time the devices themselves.
    "tools/commands/doctor": ["tools", "backends", "libprofiler"],
    "tools/record": ["tools/cli", *LIBRARY],
    "tools/bench": ["tools/cli", *LIBRARY],
    "tools/cli": ["libprofiler/base"],
    "tools": ["libprofiler/base"],
    "examples": ["tools/cli", "integrations", "libprofiler/base"],
    "integrations": ["tools/cli", "libprofiler/base"],
}


def includes(root: Path) -> Iterator[tuple[Path, Path]]:
    for top in sorted({folder.split("/")[0] for folder in ALLOWED}):
        for file in sorted((root / top).rglob("*.[ch]*")):
            if file.suffix not in (".c", ".h", ".cpp", ".hpp"):
                continue
            for name in re.findall(r'^\s*#\s*include\s+["<](.+)[">]', file.read_text(), re.M):
                for target in (file.parent / name, root / name):
                    if target.is_file():
                        yield file.relative_to(root), target.resolve().relative_to(root)


def faults(root: Path) -> Iterator[str]:
    folders: dict[Path, set[Path]] = defaultdict(set)
    files: dict[Path, set[Path]] = defaultdict(set)
    for file, target in includes(root):
        part = next(folder for folder in ALLOWED if str(file).startswith(folder))
        if not any(target.is_relative_to(folder) for folder in (part, *ALLOWED[part])):
            yield f"{file}: {part} may not include {target}"
        folders[file.parent].add(target.parent)
        # A source file and its header count as one.
        files[file.with_suffix("")].add(target.with_suffix(""))
    for kind, needs in (("folders", folders), ("files", files)):
        try:
            graphlib.TopologicalSorter({one: needs[one] - {one} for one in needs}).prepare()
        except graphlib.CycleError as error:
            yield f"these {kind} include each other: " + " <- ".join(map(str, error.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else ".").resolve())) or None)
