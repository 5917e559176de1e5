"""The manual's loop, with the real onert."""

import json
import os
import re
from pathlib import Path

import pytest
from programs import BUILD, SOURCE, run

PYTHON = os.environ.get("EXECTIME_ONERT_PYTHON")
pytestmark = pytest.mark.skipif(
    not PYTHON, reason="set EXECTIME_ONERT_PYTHON to a Python with onert and circle-schema"
)


def follow(script, folder):
    """Gives the times that onert is left with, and the backends that it then chooses."""
    folder.mkdir()
    program = folder / "run-model"
    program.write_text(f'#!/bin/sh\nexec "{PYTHON}" "{Path(__file__).parent}/onert_model.py"\n')
    program.chmod(0o755)
    script = script.replace("\n./run-model", "\nONERT_LOG_ENABLE=1 ./run-model")
    path = {"PATH": f"{BUILD / 'tools'}:{os.environ['PATH']}"}
    log = run("/bin/bash", "-euc", script, cwd=folder, env=path).stdout
    known = json.loads((folder / "exec_time.json").read_text())
    times = {backend: ops["Conv2D"]["0"][0][1] for backend, ops in known.items() if "Conv2D" in ops}
    return times, set(re.findall(r"backend for Conv2D is (\w+)", log))


def test_merged_rounds_let_onert_choose_the_faster_backend(tmp_path):
    page = (SOURCE / "docs/import-profiles.md").read_text()
    [loop] = re.findall(r"^```text\n(export USE_SCHEDULER.*?)^```", page, re.MULTILINE | re.DOTALL)
    alone, _ = follow(re.sub(r" *exectime.*\n", "", loop), tmp_path / "alone")
    assert len(alone) == 1
    times, chosen = follow(loop, tmp_path / "merged")
    assert set(times) == {"cpu", "ruy"}
    assert chosen == {min(times, key=times.get)}
    folder = tmp_path / "merged"
    assert "skipped" in run("exectime", "import", "onert.db", "exec_time.json", cwd=folder).stderr
