#!/usr/bin/env bash
# Builds build/bin/floret, installing the dependencies on first use.
#   usage: build.sh [TARGET...]     extra CMake options go in FLORET_CMAKE_ARGS
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

floret_build release build "${@:-floret_cli}"
