# shellcheck shell=bash disable=SC2154
# PyPI's build brings gigabytes of CUDA with it. This one is for the CPU alone.
if command -v micromamba >/dev/null; then
    [ -d "$tools/pytorch" ] || micromamba create -q -y -p "$tools/pytorch" -c conda-forge \
        python=3.11 'pytorch=2.13.0=cpu_generic*' numpy pytest
    export EXECTIME_PYTORCH_PYTHON=$tools/pytorch/bin/python
else
    echo "There is no micromamba, so the tests with PyTorch are left out."
fi
