#!/usr/bin/env bash
# Builds build/bin/floret, installing the dependencies on first use.
#   usage: build.sh [TARGET...]     extra CMake options go in FLORET_CMAKE_ARGS
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

read -r -a options <<<"${FLORET_CMAKE_ARGS:-}"
cmake --preset release --log-level=ERROR "${options[@]}" >&2
cmake --build --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-floret_cli}" >&2
