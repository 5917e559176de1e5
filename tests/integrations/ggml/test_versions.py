"""A llama.cpp that exectime-llama cannot follow costs only that program, and Meson says why."""

import json
import os
import shutil
from pathlib import Path

import pytest
from programs import BUILD, SOURCE, run

INSTALLED = Path(os.environ["LLAMA_PREFIX"])

pytestmark = pytest.mark.skipif(
    not list(INSTALLED.glob("conda-meta/llama.cpp-9222-*")),
    reason="it needs conda-forge's llama.cpp b9222",
)


def targets(build):
    listed = json.loads((build / "meson-info/intro-targets.json").read_text())
    return {target["name"] for target in listed}


def test_a_known_version_has_nothing_left_out():
    assert {"exectime-llama", "ggml-generate"} <= targets(BUILD)


def rename_a_field(prefix):
    header = prefix / "include/llama.h"
    header.write_text(header.read_text().replace(" no_alloc;", " dry_run;"))


def rename_an_export(prefix):
    library = prefix / "lib/libllama-common.so"
    content = library.read_bytes().replace(b"common_fit_params", b"common_fit_memory")
    library.unlink()
    library.write_bytes(content)


@pytest.mark.parametrize(
    ("change", "reason"),
    [(rename_a_field, "changed what runtime.c calls"), (rename_an_export, "does not export --fit")],
)
def test_only_the_program_is_left_out(tmp_path, change, reason):
    prefix = tmp_path / "llama"
    for folder in ("include", "lib"):
        (prefix / folder).mkdir(parents=True)
    for name in ("llama", "ggml", "gguf"):
        for header in INSTALLED.glob(f"include/{name}*.h"):
            shutil.copy(header, prefix / "include")
        for library in INSTALLED.glob(f"lib/lib{name}*.so"):
            (prefix / "lib" / library.name).symlink_to(library)
    change(prefix)
    build = tmp_path / "build"
    options = [f"-Dllama_prefix={prefix}", "-Dauto_features=disabled", "-Dtests=enabled"]
    said = run(shutil.which("meson"), "setup", build, SOURCE, *options).stdout
    assert "WARNING: exectime-llama is left out" in said
    assert reason in said
    names = targets(build)
    assert {"exectime", "ggml-generate"} <= names
    assert not [name for name in names if "llama" in name]
