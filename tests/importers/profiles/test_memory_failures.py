"""`exectime import` from start to end, with each of its allocations failing in turn."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
from ort_events import CUDA, as_text, event, model_run, node
from programs import BUILD
from torch_events import as_trace, kernel, launch, op, step

SEEDS = Path(__file__).parent / "means/seeds"
PROFILES = {
    "onnxruntime": as_text(
        [
            node('a "name" that is long enough to outgrow a buffer', "Add", 10, 7, provider=CUDA),
            event("Kernel", "k", 12, 90, op_name="Add"),
            model_run(5, 200),
        ]
    ),
    "pytorch": as_trace([step(0, 0, 9.5), op("aten::neg", 1.25, 2, 1), kernel(3.5, 1)]),
    "pytorch without steps": as_trace(
        [op("aten::neg", 1, 5), *launch(1, 2, 3, 4), op("aten::neg", 11, 5), *launch(2, 12, 13, 4)]
    ),
    "litert": (SEEDS / "litert/benchmark.log").read_text(),
    "openvino": (SEEDS / "openvino/exec_graph.xml").read_text(),
    "onert": json.dumps({"cpu": {"Add": {"0": [[8, 1], [9, 2]]}}}),
}


def timeless(path):
    """A JSON store, but for its id and its samples' dates."""
    store = json.loads(path.read_text())
    for entry in store["entries"]:
        entry.pop("recent", None)
    return {**store, "id": None}


@pytest.mark.parametrize("kind", PROFILES)
def test_an_import_is_right_or_an_error(tmp_path, kind):
    store, profile = tmp_path / "s.json", tmp_path / "profile"
    profile.write_text(PROFILES[kind])
    command = [BUILD / "tools/exectime", "import", store, profile, "--setting", "a=b"]
    subprocess.check_output(command)
    right = timeless(store)
    wrong = {}
    for number in itertools.count(1):
        store.unlink(missing_ok=True)
        environment = {"LD_PRELOAD": os.environ["FAILING_MALLOC"], "FAIL_ALLOCATION": str(number)}
        result = subprocess.run(command, env=environment, capture_output=True, check=False)
        if b"[an allocation failed]" not in result.stderr:
            break
        saved = timeless(store) if store.exists() and store.stat().st_size else None
        if (result.returncode, saved) not in [(0, right), (2, right), (2, None)]:
            wrong[number] = (result.returncode, result.stderr)
    assert number > 30
    assert wrong == {}
