#!/usr/bin/env bash
# Builds build/bin/floret and build/bin/floret-edge, installing the dependencies on first use.
#   usage: build.sh [TARGET...]     extra CMake options go in FLORET_CMAKE_ARGS
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

(($# > 0)) || set -- floret_cli floret_edge_cli
floret_build release build "$@"
