"""exectime-dump from start to end, with each of its allocations failing in turn."""

import itertools
import os
import subprocess

import pytest
from ort_events import as_text, model_run, node
from programs import BUILD, run


@pytest.mark.parametrize("name", ["s.db", "s.json"])
def test_a_dump_is_right_or_an_error(tmp_path, name):
    (tmp_path / "profile").write_text(as_text([node("/a/b", "Add", 10, 7), model_run(5, 20)]))
    run("exectime", "import", tmp_path / name, tmp_path / "profile")
    command = [BUILD / "tools/exectime-dump", tmp_path / name, "--format", "json", "--by", "op"]
    right = subprocess.check_output(command)
    wrong = {}
    for number in itertools.count(1):
        environment = {"LD_PRELOAD": os.environ["FAILING_MALLOC"], "FAIL_ALLOCATION": str(number)}
        if name == "s.json":
            # json-c 0.16's parser crashes if it cannot copy a member's name.
            environment["SPARE_STRDUP"] = "1"
        result = subprocess.run(command, env=environment, capture_output=True, check=False)
        if b"[an allocation failed]" not in result.stderr:
            break
        if result.returncode != 2 and (result.returncode, result.stdout) != (0, right):
            wrong[number] = result.returncode
    assert number > 100
    assert wrong == {}
