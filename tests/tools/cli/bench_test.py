"""exectime-bench keeps its peer, which announces itself, off the network."""

import os
import shlex
import subprocess

import pytest
from programs import SANITIZED, WRAPPER, run

PEER = """#include <stdio.h>
#include <unistd.h>
__attribute__((constructor)) static void tell(void)
{
    char name[64] = "";
    if (readlink("/proc/self/ns/net", name, 63) > 0)
        puts(name);
}"""


@pytest.mark.skipif(SANITIZED or bool(WRAPPER), reason="these add threads, which forbid unshare")
def test_tracy_is_loaded_only_in_a_network_namespace_of_its_own(tmp_path):
    peer = tmp_path / "libpeer.so"
    compiler = [*shlex.split(os.environ["EXECTIME_CC"]), "-shared", "-fPIC", "-xc", "-", "-o", peer]
    subprocess.run(compiler, input=PEER, text=True, check=True)
    arguments = ["exectime-bench", "observer", "--quick", "--tracy", peer]
    if subprocess.run(["unshare", "-Un", "true"], check=False).returncode:
        assert "network namespace" in run(*arguments, status=2).stderr
    else:
        seen = run(*arguments, status=2).stdout.strip()
        assert seen.startswith("net:") and seen != os.readlink("/proc/self/ns/net")
