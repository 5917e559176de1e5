# shellcheck shell=bash disable=SC2154
# Only promtool is wanted, and installing the package would start a server.
export EXECTIME_PROMTOOL=$tools/prometheus/usr/bin/promtool
if [ ! -x "$EXECTIME_PROMTOOL" ]; then
    mkdir -p "$tools/prometheus"
    (
        cd "$tools/prometheus" || exit
        apt-get download -qq prometheus || { apt-get update -qq && apt-get download -qq prometheus; }
        dpkg-deb --extract prometheus_*.deb .
    )
fi
