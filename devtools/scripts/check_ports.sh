#!/usr/bin/env bash
# Runs the wheels of `make wheels`: the tests on Windows under Wine, and the vectors on Arm64 under
# qemu. It needs Debian's wine, wine64, qemu-user and libc6-arm64-cross. Arguments go to pytest.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
python=$root/.venv/bin/python
ports=$root/build/ports
cd "$root"

install() { # folder, platform, requirements
    rm -rf "$1"
    "$python" -m pip install --quiet --disable-pip-version-check --target "$1" --platform "$2" \
        --python-version 3.12 --only-binary :all: "${@:3}"
}
verdicts() { # a Python, with its launcher; from a folder that has no spvcfg in it
    (cd test_vectors && "$@" -m spvcfg --no-config --exclude '*.spvasm' --format json . || test $? = 1)
}

verdicts "$python" >"$ports/here.json"
install "$ports/linux-64-site" manylinux_2_17_x86_64 dist/*manylinux*x86_64.whl
PYTHONPATH=$ports/linux-64-site verdicts "$ports/linux-64/bin/python" | cmp - "$ports/here.json"
echo "Linux x86-64: the same JSON on the vectors"
install "$ports/arm-site" manylinux_2_17_aarch64 dist/*aarch64.whl
PYTHONPATH=$ports/arm-site verdicts qemu-aarch64 -L /usr/aarch64-linux-gnu \
    "$ports/linux-aarch64/bin/python3.12" | cmp - "$ports/here.json"
echo "Linux Arm64: the same JSON on the vectors"

export WINEPREFIX=$ports/wine WINEDEBUG=-all
unset PYTHONPATH
rm -f "$ports/win-64/DLLs/_wmi.pyd" # Wine 8 aborts in it
[[ -d $WINEPREFIX ]] || { wine wineboot --init && wine winecfg -v win10; } 2>/dev/null
# pip judges markers by this machine, so colorama is named. Wine's own pip then installs the wheel.
install "$ports/win-tools" win_amd64 pip backports.zstd cffi construct colorama PyYAML pytest hypothesis
cp -r "$ports/win-tools/." "$ports/win-64/Lib/site-packages"
windows() { wine "$ports/win-64/python.exe" "$@" </dev/null 2>&1 | cat; }
windows -m pip install --quiet --no-index --no-deps --force-reinstall --no-warn-script-location \
    dist/*win_amd64.whl
rm -rf "$ports/suite" && mkdir "$ports/suite" # without spvcfg/, so that only the wheel is imported
git ls-files --cached --others --exclude-standard | grep -v '^spvcfg/' | xargs cp --parents -t "$ports/suite"
cd "$ports/suite" && windows -m pytest -q -rf -p no:cacheprovider "$@"
