"""A store is the same whichever system wrote it. `.ci/port` runs this beside a native build."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from programs import BUILD, SOURCE, run

BUILDS = [BUILD, Path(os.environ["EXECTIME_NATIVE_BUILD"])]
SEEDS = SOURCE / "tests/importers/profiles/seeds"
STORES = sorted(Path(__file__).parent.glob("*/version-*"))
PROFILES = [
    *(SEEDS / "traces" / name for name in ("gpu.json", "overlapping.json", "pytorch.json")),
    SEEDS / "onert/transfers.json",
]


def contents(store):
    """All but the store's own random id."""
    if store.suffix == ".json":
        return {**json.loads(store.read_bytes()), "id": None}
    with closing(sqlite3.connect(store)) as database:
        return [line for line in database.iterdump() if 'INTO "exectime"' not in line]


def listing(build, store, *arguments):
    rows = json.loads(
        run(build / "tools/exectime-dump", store, "--format", "json", *arguments).stdout
    )
    assert rows
    return rows


@pytest.mark.parametrize("suffix", [".json", ".db"])
def test_both_systems_write_and_read_the_same(tmp_path, suffix):
    ported, native = stores = [tmp_path / f"{name}{suffix}" for name in ("ported", "native")]

    def add(files):
        for build, store in zip(BUILDS, stores, strict=True):
            run(build / "tools/exectime", "import", store, *files, "--again")

    add(STORES)
    assert contents(ported) == contents(native)
    # These are stamped with the time of their import, which a listing leaves out.
    add(PROFILES)
    for by in ([], ["--by", "workload"], ["--by", "layer"]):
        assert listing(BUILDS[0], native, *by) == listing(BUILDS[1], ported, *by)
