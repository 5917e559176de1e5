"""Lets the tests of every folder import tests/support, and tells Meson of a skipped file."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))

MESON_SKIP = 77


def pytest_sessionfinish(session, exitstatus):
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = MESON_SKIP
