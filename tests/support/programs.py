"""Running the built programs from a test."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["EXECTIME_BUILD"])
SOURCE = Path(os.environ["EXECTIME_SOURCE"])
SANITIZED = os.environ.get("EXECTIME_SANITIZE", "none") != "none"
forks_beside_a_thread = pytest.mark.skipif(
    "address" in os.environ.get("EXECTIME_SANITIZE", ""),
    reason="ASan's allocator may be locked at the fork, and the child then hangs",
)
# What runs the programs of a build for another system.
WRAPPER = os.environ.get("EXECTIME_WRAPPER", "").split()


def run(program, *arguments, status=0, env=None, **options):
    """Runs a program of build/tools, or any by its full path, and checks its exit status."""
    path = BUILD / "tools" / program
    result = subprocess.run(
        [*(WRAPPER if BUILD in path.parents else []), path, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        check=False,
        **options,
    )
    assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result


def dump(store, *arguments):
    return json.loads(run("exectime-dump", store, "--format", "json", *arguments).stdout)


def shared_data(name):
    """A path in the development data, which is not part of the repository."""
    path = Path(os.environ.get("EXECTIME_DATA", SOURCE.parent / "shared/data")) / name
    if not path.exists():
        pytest.skip(f"the development data has no {name}: set EXECTIME_DATA to its folder")
    return path
