"""The direction of includes that docs/architecture.md states."""

import sys

import pytest
from programs import SOURCE, run

CHECK = SOURCE / ".ci/includes.py"


def test_the_code_follows_it():
    run(sys.executable, CHECK, SOURCE)


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"store/a.c": "importers/b.h", "importers/b.h": ""}, "store may not include"),
        ({"observer/a.c": "../analysis/b.h", "analysis/b.h": ""}, "observer may not include"),
        ({"tools/commands/a.c": "store/b.h", "store/b.h": ""}, "tools may not include"),
        ({"store/a.h": "store/file/b.h", "store/file/b.h": "store/a.h"}, "folders include each"),
        (
            {"store/a.c": "b.h", "store/a.h": "", "store/b.c": "a.h", "store/b.h": ""},
            "files include each",
        ),
    ],
)
def test_a_breach_is_found(tmp_path, files, fault):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    assert fault in run(sys.executable, CHECK, tmp_path, status=1).stderr
