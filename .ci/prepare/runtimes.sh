# shellcheck shell=bash disable=SC2154
# LiteRT and OpenVINO, with ONNX Runtime to compare them with.
if [ ! -d "$tools/runtimes" ]; then
    /usr/bin/python3 -m venv "$tools/runtimes"
    "$tools/runtimes/bin/pip" install --quiet 'ai-edge-litert==2.4.1' 'openvino==2026.5.1' \
        'onnxruntime==1.32.0' 'onnx==1.24.0' 'numpy==2.4.6' 'flatbuffers==26.12.11' pytest
fi
export EXECTIME_RUNTIMES_PYTHON=$tools/runtimes/bin/python
