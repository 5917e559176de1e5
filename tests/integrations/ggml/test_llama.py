"""exectime-llama from end to end on Mesa's software GPU, held against llama.cpp's programs."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from gguf_model import Shape, write
from programs import BUILD, SOURCE, dump, run

PROGRAM = BUILD / "integrations/ggml/exectime-llama"
LLAMA = Path(os.environ["LLAMA_PREFIX"]) / "bin"
COMPLETION = SOURCE / "tools/man/exectime.bash"
MEBIBYTE = 1 << 20
SHAPES = {"dense": Shape(layers=4), "experts": Shape(layers=4, experts=4, used_experts=2)}

pytestmark = pytest.mark.skipif(
    "Vulkan0" not in run(LLAMA / "llama-bench", "--list-devices").stdout,
    reason="llama.cpp finds no Vulkan device: install mesa-vulkan-drivers",
)


def place(model, *arguments, memory="60MiB", context=300, **options):
    given = ["--store", model.with_suffix(".db"), "--memory", memory, "--context", context]
    return run(
        PROGRAM,
        model,
        *given,
        "--threads",
        1,
        "--ctx-size",
        16384,
        "--seconds",
        1,
        *arguments,
        **options,
    )


@pytest.fixture(scope="module", params=SHAPES, name="placed")
def place_once(request, tmp_path_factory):
    model = write(tmp_path_factory.mktemp("llama") / f"{request.param}.gguf", SHAPES[request.param])
    return model, place(model, "--format", "json", env={"GGML_VK_MEMORY_LOGGER": "1"})


def test_blocks_and_crossings_are_measured_on_both_sides(placed):
    model, result = placed
    assert "measuring crossings" in result.stderr
    entries = dump(model.with_suffix(".db"))
    middle = "experts" if model.stem == "experts" else "feed_forward"
    for backend in ("cpu", "Vulkan0"):
        own = [entry for entry in entries if entry["backend"] == backend]
        assert {entry.get("op") for entry in own} >= {"attention", middle, "output", None}
        assert all(entry["median_ns"] > 0 and "threads=1" in entry["device"] for entry in own)
    assert all("depth=300" in entry["shape"] for entry in entries if entry.get("op") == "attention")


def test_the_winner_of_the_race_is_printed_with_its_measured_speed(placed):
    _, result = placed
    ours = json.loads(result.stdout)
    speeds = [entrant["tokens_per_second"] for entrant in ours["raced"]]
    assert f"racing {len(speeds)} placements" in result.stderr
    assert speeds == sorted(speeds, reverse=True)
    assert ours["raced"][0].items() <= ours.items()
    assert ours["fit"] in ours["raced"]
    assert ours["tokens_per_second"] != ours["predicted_tokens_per_second"]


def test_the_gpu_never_holds_more_than_the_budget(placed):
    _, result = placed
    scales = {"B": 1, "KiB": 1 << 10, "MiB": MEBIBYTE, "GiB": 1 << 30}
    measuring, racing = (
        [float(n) * scales[unit] for n, unit in re.findall(r"Total device: ([\d.]+) (\w+)", log)]
        for log in result.stderr.split("racing")
    )
    assert max(measuring + racing) <= 60 * MEBIBYTE
    # Each turn loads one placement in full, and frees it before the next.
    largest = max(entrant["memory_bytes"] for entrant in json.loads(result.stdout)["raced"])
    assert max(racing) == pytest.approx(largest, abs=MEBIBYTE)


def test_llama_cpp_takes_the_flags_and_counts_the_same_memory(placed):
    model, result = placed
    ours = json.loads(result.stdout)
    assert ours["tokens_per_second"] >= ours["fit"]["tokens_per_second"] > 0
    for plan in (ours, ours["fit"]):
        assert " -np 1 " in plan["flags"]
        flags = shlex.split(plan["flags"])
        counted = run(LLAMA / "llama-fit-params", "-m", model, "-fitp", "on", *flags).stdout
        least = sum(map(int, counted.splitlines()[0].split()[1:]))  # of three, each rounded down
        assert least <= plan["memory_bytes"] / MEBIBYTE <= min(least + 3, 60)
    # Batches stay on the CPU, because the software GPU takes minutes to compile their kernels.
    flags = [*shlex.split(ours["bench_flags"]), "-nopo", 1, "-ub", 8, "-n", 2, "-r", 1]
    (row,) = json.loads(run(LLAMA / "llama-bench", "-m", model, "-o", "json", *flags).stdout)
    assert (row["n_depth"], row["n_threads"]) == (300, 1)


def test_a_second_call_measures_nothing(placed):
    model, first = placed
    before = model.with_suffix(".db").read_bytes()
    second = place(model, "--format", "json")
    assert json.loads(second.stdout) == json.loads(first.stdout) | {"measured_placements": 0}
    table = place(model)
    assert "nothing was measured" in table.stderr
    assert re.search(r"Measured at 300 .*\nplan .* MiB .*\n--fit .* MiB", table.stdout, re.DOTALL)
    assert model.with_suffix(".db").read_bytes() == before


def test_what_cannot_be_placed_gets_a_reason_and_no_store(tmp_path):
    model = write(tmp_path / "model.gguf", Shape(layers=1))
    assert "nothing fits in 1.00 KiB" in place(model, memory="1K", status=2).stderr
    assert "has no GPU CUDA7, only: Vulkan0" in place(model, "--device", "CUDA7", status=2).stderr
    assert "finds no GPU" in place(model, env={"GGML_VK_VISIBLE_DEVICES": ""}, status=2).stderr
    assert "--ctx-size" in place(model, context=20000, status=2).stderr
    write(model, Shape(width=2048, heads=16, kv_heads=16, layers=1))
    assert "with this context" in place(model, "--ctx-size", 1 << 20, status=2).stderr
    write(model, Shape(architecture="gpt2"))
    assert "knows only 16384 positions" in place(model, context=16300, status=2).stderr
    model.write_bytes(model.read_bytes()[:-1000])
    assert "corrupted or incomplete" in place(model, status=2).stderr
    write(model, Shape(architecture="novel"))
    assert "unknown model architecture: 'novel'" in place(model, status=2).stderr
    write(model, Shape(architecture="llada"))
    assert "generates text with a cache" in place(model, status=2).stderr
    model.write_text("not a model")
    assert f"{model}: llama.cpp cannot load it" in place(model, status=2).stderr
    assert not model.with_suffix(".db").exists()


def test_the_completion_has_every_flag():
    flags = set(re.findall(r"--([a-z-]+)=", run(PROGRAM, "--help").stdout))
    script = """source "$1"; complete -p exectime-llama || exit; COMP_WORDS=("$2" --) COMP_CWORD=1
        _exectime "$2" -- "$2"; echo "${COMPREPLY[@]}" """
    offered = run("/bin/bash", "-c", script, "bash", COMPLETION, PROGRAM).stdout.split()
    assert "memory" in flags
    assert {f"--{flag}" for flag in flags} <= set(offered)
