"""Every example in the manual is run, or is quoted from a file that the tests build."""

import json
import os
import re
import shutil

import pytest
from programs import BUILD, SOURCE, run

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def without_spacing(code):
    return "".join(code.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_is_quoted_from_an_example_and_links_lead_somewhere(page):
    examples = [without_spacing(file.read_text()) for file in SOURCE.glob("examples/*.c*")]
    for block in blocks(page, "(?:c|cpp)"):
        for part in re.split(r"^\s*/\* \.\.\. \*/$", block, flags=re.MULTILINE):
            assert any(without_spacing(part) in example for example in examples), part
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def ort_profile():
    arguments = {"op_name": "Tanh", "provider": "CPUExecutionProvider"}
    arguments |= {"activation_size": "64", "parameter_size": "0", "output_size": "64"}
    event = {"pid": 1, "tid": 1, "ph": "X"}
    node = {**event, "cat": "Node", "name": "tanh_kernel_time", "dur": 10, "args": arguments}
    model_run = {**event, "cat": "Session", "name": "model_run", "dur": 50, "args": {}}
    return [
        {**part, "ts": 100 * i + at} for i in range(3) for part, at in [(node, 5), (model_run, 0)]
    ]


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    run("/usr/bin/python3", SOURCE / "tools/make_squeezenet.py", folder / "model.onnx")
    run("exectime-run", folder / "model.onnx", "--store", folder / "profile.db", "--runs", 5)
    shutil.copy(folder / "profile.db", folder / "old.db")
    (folder / "ort-profile.json").write_text(json.dumps(ort_profile()))
    (folder / "exec_time.json").write_text(json.dumps({"acl_cl": {"Conv2D": {"0": [[100, 20]]}}}))
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
def test_commands_succeed(page, readers_files, tmp_path):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    environment = {"PATH": f"{BUILD / 'tools'}:{os.environ['PATH']}"}
    for block in blocks(page, "sh"):
        run("/bin/bash", "-euo", "pipefail", "-c", block, env=environment, cwd=tmp_path)
