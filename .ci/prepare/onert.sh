# shellcheck shell=bash disable=SC2154
if [ ! -d "$tools/onert" ]; then
    /usr/bin/python3 -m venv "$tools/onert"
    "$tools/onert/bin/pip" install --quiet 'onert==0.1.0' 'circle-schema==0.10.1' 'numpy==2.4.6' \
        'flatbuffers==26.12.11'
fi
export EXECTIME_ONERT_PYTHON=$tools/onert/bin/python
