# shellcheck shell=bash disable=SC2154
if command -v micromamba >/dev/null; then
    [ -d "$tools/icd2" ] || micromamba create -q -y -p "$tools/icd2" -c conda-forge ocl-icd=2.3.4 pocl-cpu=7.1
    export EXECTIME_ICD2_PREFIX=$tools/icd2
else
    echo "There is no micromamba, so the tests with a real ICD 2.0 are left out."
fi
