#!/usr/bin/env bash
# Builds floret and packs it as build/floret-VERSION-Linux.tar.gz. docs/library.md says how to use that elsewhere.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
"$floret_root/scripts/build.sh" all
cd "$floret_root/build"
cpack
