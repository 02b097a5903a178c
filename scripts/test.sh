#!/usr/bin/env bash
# Installs the dependencies, builds and runs the tests. Arguments go to ctest, such as -R loss.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

scripts/build.sh all
ctest --preset release "$@"
