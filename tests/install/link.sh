#!/bin/sh
# Links a program to an installation in each of the four ways, and runs it with no help from the
# environment. It works in the current directory, and adds a bundled plug-in to the installation.
# Usage: link.sh PKGCONFIG_DIR CMAKE_DIR
# shellcheck disable=SC2046,SC2086
set -eux
: "${CMAKE:=cmake}" "${CC:=cc}" "${CFLAGS:=}"
root=$(cd "$(dirname "$0")/../.." && pwd)
export PKG_CONFIG_PATH="$1"
unset OARLOCK_PLUGIN_PATH LD_LIBRARY_PATH

bundled=$(pkg-config --variable=libdir oarlock)/oarlock
mkdir -p "$bundled"
$CC -shared -fPIC $(pkg-config --cflags oarlock) "$root/plugins/tutorial/tutorial.c" -lm \
    -o "$bundled/oarlock-tutorial.so"

$CC $CFLAGS "$root/examples/c/flip.c" $(pkg-config --cflags --libs oarlock) -o shared
"$CMAKE" -S "$root/examples/c" -B examples -Doarlock_DIR="$2" >/dev/null
"$CMAKE" --build examples >/dev/null
"$CMAKE" -S "$root/tests/install/static" -B cmake-static -Doarlock_DIR="$2" >/dev/null
"$CMAKE" --build cmake-static >/dev/null
# The wheel has no archive until CMake has compiled one.
$CC $CFLAGS "$root/examples/c/flip.c" -o static -Lcmake-static/oarlock-static/lib \
    $(pkg-config --cflags --libs --static oarlock | sed 's/-loarlock/-l:liboarlock.a/')

for program in ./shared ./static examples/flip cmake-static/flip; do
    for place in cpu tutorial; do
        test "$($program $place)" = "$(printf '3 2 1\n6 5 4')"
    done
done
test "$(ldd static cmake-static/flip | grep -c liboarlock)" = 0
rm "$bundled/oarlock-tutorial.so"
