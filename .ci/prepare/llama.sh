# shellcheck shell=bash disable=SC2154
if command -v micromamba >/dev/null; then
    [ -d "$tools/llama" ] ||
        micromamba create -q -y -p "$tools/llama" -c conda-forge 'llama.cpp=9222=cpu_mkl*'
    # lavapipe, the software GPU that exectime-llama is tested on.
    tools/setup packages mesa-vulkan-drivers
    options+=("-Dllama_prefix=$tools/llama")
else
    echo "There is no micromamba, so the tests with llama.cpp are left out."
fi
