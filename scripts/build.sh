#!/usr/bin/env bash
# Builds build/bin/floret, installing the dependencies on first use.
#   usage: build.sh [TARGET...]     extra CMake options go in FLORET_CMAKE_ARGS
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

read -r -a options <<<"${FLORET_CMAKE_ARGS:-}"
# A build folder made with another environment would keep using that one.
grep -qsF "${CXX:-}" build/CMakeCache.txt || rm -rf build/CMakeCache.txt build/CMakeFiles
cmake --preset release --log-level=ERROR "${options[@]}" >&2
cmake --build --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-floret_cli}" >&2
