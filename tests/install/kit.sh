#!/bin/sh
# Usage: kit.sh BUILD_DIR
# Builds a vendor's plug-in with an exclusion and an override, from installed files alone.
set -eux
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/prefix" >/dev/null
cd "$work"
echo '#error left by an earlier version' >prefix/share/oarlock/gpu-kit/ops/roi/removed.cu
cmake -S "$root/tests/install/kit" -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build build >build.log || { cat build.log; exit 1; }

export OARLOCK_PLUGIN_PATH="$work/build" PATH="$work/prefix/bin:$PATH"
oarlock kernels flip | grep the_vendors_flip
oarlock check --device picky --cases 3 flip roll nms >check.log
grep 'flip  *native' check.log
grep 'roll  *fallback' check.log
grep 'nms  *native' check.log
