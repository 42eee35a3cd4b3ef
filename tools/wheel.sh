#!/usr/bin/env bash
# Builds the wheel from a source distribution, as pip would, and copies into it the libraries that
# it needs. It takes the environment of requirements/wheel.txt, and the folder for the result.
set -euo pipefail

python=${1:?name the environment}/bin/python
target=${2:?name the folder for the wheel}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# With the paths and flags of `make`, most objects are in ccache already.
export CC=${CC:-cc} CXX=${CXX:-c++}
export TMPDIR=$work CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=true SKBUILD_BUILD_DIR=build
export CMAKE_ARGS="-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_COMPILE_WARNING_AS_ERROR=ON"
"$python" -m build --outdir "$work/bare" "$(dirname "$0")/.."
rm -f "$target"/motoric-*.whl
"$python" -m auditwheel repair --wheel-dir "$target" "$work"/bare/*.whl
