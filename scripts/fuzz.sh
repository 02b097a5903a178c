#!/usr/bin/env bash
# Runs parsers under libFuzzer with ASan and UBSan. Corpora and any failing inputs are kept in build-fuzz/.
#   usage: fuzz.sh [SECONDS [TARGET...]]     by default 600 s for each target in tests/fuzz/seeds
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

clang=$(floret_environment clang clangxx=20 compiler-rt=20 llvm-openmp gxx_impl_linux-64=14)
flags="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all"
CXX=$clang/bin/clang++ cmake -S . -B build-fuzz --log-level=ERROR -DFLORET_FUZZ=ON -DFLORET_NETWORKS=OFF \
  -DFLORET_TESTS=OFF -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_FLAGS="$flags -fsanitize=fuzzer-no-link,address,undefined"
cmake --build build-fuzz --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${targets[@]/#/fuzz_}"

for target in "${targets[@]}"; do
  mkdir -p "build-fuzz/corpus/$target"
  echo "Fuzzing $target for $seconds s"
  "build-fuzz/bin/fuzz_$target" -max_total_time="$seconds" -timeout=10 -max_len=8192 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="build-fuzz/$target-" "build-fuzz/corpus/$target" "tests/fuzz/seeds/$target"
done
