#!/usr/bin/env bash
# Builds the folders that need no LibTorch, file by file and in Debug, and runs their tests under AddressSanitizer and
# UndefinedBehaviorSanitizer. Arguments go to ctest, such as -R stereo.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

floret_build sanitize build-sanitize all
ctest --preset sanitize --parallel "$(nproc)" "$@"
