# shellcheck shell=bash disable=SC2154
[ -d "$tools/cuda" ] || "$tools/python/bin/pip" install --quiet --no-deps --target "$tools/cuda" \
    nvidia-cuda-cupti==13.0.85 nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-nvtx==13.0.85
options+=("-Dcupti_include=$tools/cuda/nvidia/cu13/include")
