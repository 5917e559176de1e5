"""Measures `exectime tune` on one model, beside ONNX Runtime's stock quantizers and OpenVINO's
bfloat16, on one thread:

    python tuning.py MODEL.onnx SAMPLES WORK

SAMPLES/given/*.npz are for tuning and calibration, and SAMPLES/unseen/*.npz for the error. Models
that are in the folder WORK already are not made again. It needs onnxruntime, onnx and openvino.
"""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from exectime.racing.arrays import signal_to_noise
from exectime.racing.models import race_models
from exectime.racing.variants import Entry
from exectime.runner import Variant, open_model
from exectime.runtimes.inputs import load
from exectime.runtimes.interface import Feed
from onnxruntime import quantization

RACE_SECONDS = 20


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, paths: Sequence[Path]) -> None:
        self._feeds = map(load, paths)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def outputs_of(variant: Variant, paths: Sequence[Path]) -> list[Feed]:
    """The dimensions stay open, so that one session takes every sample."""
    found = []
    with contextlib.closing(open_model(variant).open({}, profiled=False)) as session:
        for path in paths:
            session.bind(load(path))
            session.run()
            found.append(session.outputs())
    return found


def main(model: Path, samples: Path, work: Path) -> None:
    given, unseen = (sorted((samples / part).glob("*.npz")) for part in ("given", "unseen"))

    def tune(min_db: str, to: Path) -> None:
        flags = ["--output", str(to), "--min-db", min_db, "--threads", "1"]
        subprocess.run(["exectime", "tune", model, "--inputs", *given, *flags], check=False)

    makers: dict[str, Callable[[Path], object]] = {
        "quantize_dynamic": lambda to: quantization.quantize_dynamic(model, to),
        "quantize_static": lambda to: quantization.quantize_static(model, to, Calibration(given)),
        "tune_20": lambda to: tune("20", to),
        "tune_30": lambda to: tune("30", to),
    }
    work.mkdir(parents=True, exist_ok=True)
    variants = {"float": Variant(model, threads=1)}
    for name, make in makers.items():
        if not (path := work / f"{name}.onnx").exists():
            began, cpu_s = time.monotonic(), sum(os.times()[:4])
            make(path)
            wall_s, cpu_s = time.monotonic() - began, sum(os.times()[:4]) - cpu_s
            print(f"{name}: {cpu_s:.0f} s of CPU, {wall_s:.0f} s, load {os.getloadavg()[0]:.1f}")
        if path.exists():
            variants[name] = Variant(path, threads=1)
    bfloat16 = {"INFERENCE_PRECISION_HINT": "bf16"}
    variants["openvino_bf16"] = Variant(model, runtime="openvino", threads=1, options=bfloat16)

    expected = outputs_of(variants["float"], unseen)
    entries = [Entry(variant, name=name) for name, variant in variants.items()]
    baseline, *rows = race_models(
        entries, inputs=unseen[:1], seconds=RACE_SECONDS, blocks=False
    ).variants
    print(f"float: {(baseline.median_ns or 0) / 1e6:.1f} ms, load {os.getloadavg()[0]:.1f}")
    for row in rows:
        if row.error or not (row.ratio and row.ratio_low and row.ratio_high):
            print(f"{row.name}: {row.error}")
            continue
        db = signal_to_noise(outputs_of(variants[row.name], unseen), expected)
        error = "outputs of another shape" if db is None else f"{db:.1f} dB"
        interval = f"{1 / row.ratio_high:.2f} to {1 / row.ratio_low:.2f}"
        print(f"{row.name}: {1 / row.ratio:.2f} times ({interval}), {error}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
