#!/usr/bin/env bash
# Checks formatting, runs the linters, and compiles the CUDA sources, which needs no GPU. Run scripts/build.sh first.
#   usage: lint.sh [FOLDER...]     with folders, runs only clang-tidy, on those
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

tools=$(floret_environment lint clang-tools=22 clang=22 ruff mypy numpy shellcheck cuda-version=13.0 cuda-nvcc-tools \
  cuda-nvcc-dev_linux-64 cuda-nvvm-impl cuda-cudart-dev)
cuda_headers=$tools/targets/x86_64-linux/include
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Every definition and include path that the build uses, and what the CUDA glue needs beside a CPU LibTorch.
{
  grep -oE -- ' -(D|I|isystem )[^ ]+' build/compile_commands.json | sed 's/\\\\\\"/"/g; s/ -isystem /-isystem/; s/^ //' | sort -u
  printf '%s\n' -std=c++20 -fopenmp -DC10_CUDA_NO_CMAKE_CONFIGURE_FILE "-isystem$cuda_headers"
} >"$work/compile_flags.txt"
mapfile -t flags <"$work/compile_flags.txt"

if (($# == 0)); then
  echo "Formatting and scripts"
  git ls-files -z '*.cpp' '*.hpp' '*.cu' | xargs -0 "$tools/bin/clang-format" --dry-run --Werror
  git ls-files -z '*.sh' .ci/run | xargs -0 "$tools/bin/shellcheck" --external-sources
  "$tools/bin/ruff" check --quiet .
  "$tools/bin/ruff" format --quiet --check .
  git ls-files -z '*.py' | xargs -0 "$tools/bin/mypy"

  echo "CUDA sources"
  "$tools/bin/nvcc" -ccbin "$CXX" -std=c++17 -arch=sm_90 --fmad=false -Werror all-warnings -Ilib "-I$cuda_headers" \
    -c lib/ops/cuda/kernels.cu -o "$work/kernels.o"
  grep -rlE 'cuda::|launch\(|over_lines' lib --include='*.cpp' | sed "s|.*|#include \"$PWD/&\"|" >"$work/cuda_users.cc"
  "$CXX" "${flags[@]}" -DFLORET_CUDA -Wall -Werror -c "$work/cuda_users.cc" -o "$work/cuda_users.o"
  launches() { nm --demangle --format=just-symbols "$@" | grep '^void floret::cuda::for_each<' | sort -u; }
  if comm -23 <(launches --undefined-only "$work/cuda_users.o") <(launches --defined-only "$work/kernels.o") | grep .; then
    echo "kernels.cu does not instantiate those" >&2 && exit 1
  fi

  mapfile -t folders < <(git ls-files '*.cpp' | xargs dirname | sort -u)
  set -- "${folders[@]}"
fi

# Parsing LibTorch is most of the cost, so a folder is one file. Each fuzz target and example is a program of its own.
echo "clang-tidy"
for folder in "$@"; do
  for file in "$folder"/*.cpp; do
    case $folder in
      tests/fuzz | apps/examples) unit=$file ;;
      tests/ops | tests/nn | tests/loss | tests/infer | tests/eval | tests/train | tests/sweep | tests/support) unit=tests/networks ;;
      *) unit=$folder ;;
    esac
    echo "#include \"$PWD/$file\"" >>"$work/${unit//\//_}.cpp"
  done
done
printf '%s\n' "--gcc-toolchain=$FLORET_PREFIX" --target=x86_64-conda-linux-gnu \
  "--sysroot=$FLORET_PREFIX/x86_64-conda-linux-gnu/sysroot" >>"$work/compile_flags.txt"
printf '%s\0' "$work"/*.cpp | xargs -0 -n 1 -P "$(nproc)" "$tools/bin/clang-tidy" --quiet --config-file=.clang-tidy \
  "--header-filter=^$PWD/(lib|apps|tests)/" 2> >(grep -v 'warnings generated' >&2)
