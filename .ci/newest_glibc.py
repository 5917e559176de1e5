"""Compiles a build's C files against the newest glibc's headers, where strstr is a macro.

Usage: newest_glibc.py BUILD ZIGLANG, where ZIGLANG is the folder of that package, which has them.
"""

import json
import os
import platform
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FAMILY = platform.machine().replace("x86_64", "x86")
HEADERS = [f"{FAMILY}-linux-gnu", "generic-glibc", f"{FAMILY}-linux-any", "any-linux-any"]


def main() -> None:
    build, zig = map(Path, sys.argv[1:])
    # The package leaves the release to its user. This is past any that it knows.
    flags = ["-fsyntax-only", "-D__GLIBC_MINOR__=99"]
    flags += [f"-isystem{zig.resolve() / 'lib/libc/include' / folder}" for folder in HEADERS]

    def fails(entry: dict[str, str]) -> bool:
        words = shlex.split(entry["command"])
        command = [*words[: words.index("-MD")], *flags, entry["file"]]
        return subprocess.call(command, cwd=build) != 0

    entries = json.loads((build / "compile_commands.json").read_text())
    own = {e["file"]: e for e in entries if e["file"].startswith("../") and e["file"][-2:] == ".c"}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(pool.map(fails, own.values()))
    print(f"{len(own) - failures} of {len(own)} files compile with the newest glibc's headers")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
