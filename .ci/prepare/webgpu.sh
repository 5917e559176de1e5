# shellcheck shell=bash disable=SC2154
# ONNX Runtime's WebGPU plugin, and a software GPU for it. It turns down Debian 12's older lavapipe.
if command -v micromamba >/dev/null; then
    [ -d "$tools/lavapipe" ] ||
        micromamba create -q -y -p "$tools/lavapipe" -c conda-forge 'mesa-lavapipe=26.2.3'
    [ -d "$tools/webgpu" ] ||
        "$tools/python/bin/pip" install --quiet --no-deps --target "$tools/webgpu" \
            'onnxruntime-ep-webgpu==0.5.0'
    tools/setup packages libvulkan1
    export EXECTIME_WEBGPU_PLUGIN=$tools/webgpu
    EXECTIME_WEBGPU_DRIVER=$(echo "$tools"/lavapipe/share/vulkan/icd.d/lvp*.json)
    export EXECTIME_WEBGPU_DRIVER
else
    echo "There is no micromamba, so the tests with WebGPU are left out."
fi
