#!/bin/sh
# Installs a build into a temporary prefix, moves the prefix, and uses it as a user would.
# Usage: run.sh BUILD_DIR
# shellcheck disable=SC2046,SC2086
set -eux
: "${CMAKE:=cmake}" "${CC:=cc}" "${CFLAGS:=}"
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset OARLOCK_PLUGIN_PATH LD_LIBRARY_PATH

"$CMAKE" --install "$build" --prefix "$work/first" >/dev/null
prefix=$work/moved
mv first "$prefix"
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" PATH="$prefix/bin:$PATH"
test "$(oarlock --version)" = "oarlock $(pkg-config --modversion oarlock)"

code() { sed -n '/^```'"$1"'$/,/^```$/{/^```/d;p}' "$root/docs/$2"; }
mirrors() { test "$("$@")" = "$(printf '3 2 1\n6 5 4')"; }

sh "$root/tests/install/link.sh" "$PKG_CONFIG_PATH" "$prefix/lib/cmake/oarlock"

# The code of the manual's C page, as one program.
{
    printf '#include <oarlock/oarlock.h>\n#include <stdio.h>\nint main(void) {\n'
    code c c-api.md
    echo '}'
} >manual.c
$CC $CFLAGS -Wall -Werror manual.c $(pkg-config --cflags --libs oarlock) -o manual
test "$(./manual)" = "$(printf '3\n4')"

"$CMAKE" -S "$root/examples/c" -B by-prefix -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
"$CMAKE" --build by-prefix --target detect >/dev/null
test "$(by-prefix/detect)" = "class 16, score 0.90, from (100, 50) to (200, 100)"

# The tutorial plug-in, with the very commands of its page.
test "$(wc -l <"$root/plugins/tutorial/tutorial.c")" -lt 100
cp "$root/plugins/tutorial/tutorial.c" .
code sh plugins.md >tutorial.sh
sh -eu tutorial.sh >tutorial.log || { cat tutorial.log; exit 1; }
grep 'yolo_box_head  *native' tutorial.log
mirrors env OARLOCK_PLUGIN_PATH="$work/tutorial.so" ./static tutorial
