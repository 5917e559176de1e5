"""exectime doctor, on this machine as it is and with faults put in."""

import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from programs import BUILD, SANITIZED, run

FAULTS = BUILD / "tests/libprofiler/measure/libfaults.so"
needs_opencl = pytest.mark.skipif(
    not (BUILD / "backends/opencl/libexectime-opencl.so").exists(), reason="built without OpenCL"
)
needs_preload = pytest.mark.skipif(SANITIZED, reason="a sanitizer must be loaded first")


def advice_for(output, check, result, detail):
    """The advice that a check's row points to."""
    row = re.search(rf"^{check}.* {result} (\[\d+\]) .*{detail}", output, re.MULTILINE)
    assert row, output
    return next(line for line in output.splitlines() if line.startswith(row[1]))


def with_fault(fault, *arguments, **env):
    env |= {"LD_PRELOAD": str(FAULTS), "FAULT": fault}
    return run("exectime", "doctor", *arguments, status=1, env=env, timeout=100).stdout


@needs_opencl
def test_a_sound_machine_passes():
    output = run("exectime", "doctor").stdout
    assert len(re.findall(r"^CLOCK_.* resolution .* a reading$", output, re.MULTILINE)) == 3
    assert re.search(r"^A timed sleep .* 20.0 ms read as", output, re.MULTILINE)
    assert re.search(r"^OpenCL: .* ok .* the hook saw a kernel", output, re.MULTILINE)


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the kernel tells no waits")
def test_a_busy_machine_draws_a_warning(tmp_path):
    def on_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    with subprocess.Popen(["sh", "-c", "while :; do :; done"], preexec_fn=on_one_core) as rival:
        try:
            env = {"OCL_ICD_VENDORS": str(tmp_path)}
            output = run("exectime", "doctor", env=env, preexec_fn=on_one_core).stdout
        finally:
            rival.kill()
    assert "compare" in advice_for(output, "Other programs", "warning", "the machine is busy")


def test_the_clock_for_ops_is_named_and_can_be_forced(tmp_path):
    def row(clock):
        env = {"OCL_ICD_VENDORS": str(tmp_path), "EXECTIME_CLOCK": clock}
        output = run("exectime", "doctor", env=env).stdout
        return re.search(r"^The clock for ops +ok +(.*)", output, re.MULTILINE)[1]

    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    if platform.machine() == "x86_64" and source.exists() and source.read_text() == "tsc\n":
        assert re.match(r"the processor's counter \(tsc\) at .* 0\.0\d+% from", row(""))
    assert row("monotonic").startswith("CLOCK_MONOTONIC, because EXECTIME_CLOCK")


@needs_opencl
def test_no_device_is_only_a_warning(tmp_path):
    output = run("exectime", "doctor", env={"OCL_ICD_VENDORS": str(tmp_path)}).stdout
    assert "pocl-opencl-icd" in advice_for(output, "OpenCL", "warning", "no device")


@needs_preload
@pytest.mark.parametrize(
    ("fault", "detail"), [("stuck clock", "did not advance"), ("coarse clock", "least step")]
)
def test_a_bad_clock_fails(fault, detail, tmp_path):
    output = with_fault(fault, OCL_ICD_VENDORS=str(tmp_path))
    assert "clocksource" in advice_for(output, "CLOCK_MONOTONIC ", "FAILED", detail)
    assert re.search(r"^The clock for ops .* CLOCK_MONOTONIC, because", output, re.MULTILINE)


@needs_opencl
@needs_preload
@pytest.mark.parametrize(
    ("fault", "seconds", "detail", "advice"),
    [
        ("hang", 1, "no answer after 1.00 s", "--timeout"),
        ("crash", 60, "running a kernel: the driver ended the process", "clinfo"),
        ("zero stamps", 60, "the driver reads 0 ns", "from the host"),
        ("hook disagrees", 60, "checking the hook", "ICD loader"),
    ],
)
def test_a_bad_driver_fails_with_advice(fault, seconds, detail, advice):
    output = with_fault(fault, "--timeout", seconds)
    assert advice in advice_for(output, "OpenCL", "FAILED", detail)
