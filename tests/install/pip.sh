#!/bin/sh
# Usage: pip.sh PYTHON [git]
# Installs the wheel, or else the committed project from a git URL, into a new environment outside
# the checkout, and uses it there.
set -eu
python=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
cd "$scratch"
cp "$root/tests/install/use_installed.py" .

install_and_use() {
    "$python" -m venv "$1"
    "$1/bin/pip" install -q "$2"
    "$1/bin/oarlock" devices
    "$1/bin/oarlock" check --device cpu flip
    "$1/bin/pip" install -q numpy
    "$1/bin/python" use_installed.py
}

if [ "${2-}" = git ]; then
    install_and_use from-git "git+file://$root@$(git -C "$root" rev-parse HEAD)"
    exit
fi

"$root/tools/make-wheel" "$python" "$scratch/dist" -Ccmake.define.OARLOCK_CUDA=OFF
wheel=$(echo dist/oarlock-*-cp311-abi3-manylinux*.whl)
echo "$wheel has $(wc -c <"$wheel") bytes"
test "$(wc -c <"$wheel")" -lt 5000000
install_and_use from-wheel "$wheel"

# A plug-in's or a C program's author needs no more than the wheel.
ask() { from-wheel/bin/python -c "import oarlock; print(oarlock.$1())"; }
cc -shared -fPIC -I"$(ask get_include)" "$root/plugins/tutorial/tutorial.c" -lm -o tutorial.so
OARLOCK_PLUGIN_PATH=$scratch/tutorial.so from-wheel/bin/oarlock check --device tutorial yolo_box_head
sh "$root/tests/install/link.sh" "$(ask get_pkgconfig_dir)" "$(ask get_cmake_dir)"
