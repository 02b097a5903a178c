#!/usr/bin/env bash
# Checks formatting, runs the linters, and compiles the CUDA sources, which needs no GPU. Run scripts/build.sh first.
#   usage: lint.sh [FOLDER...]     with folders, runs only clang-tidy, on those
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"
cd "$floret_root"

tools=$(floret_environment lint clang-tools=22 clang=22 ruff mypy numpy shellcheck actionlint cuda-version=13.0 \
  cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-nvvm-impl cuda-cudart-dev cuda-cccl cuda-cuobjdump cuda-nvdisasm)
cuda_headers=$tools/targets/x86_64-linux/include
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Every definition and include path that the build uses, and what the CUDA driver code needs beside a CPU LibTorch.
{
  grep -oE -- ' -(D|I|isystem )[^ ]+' build/compile_commands.json | sed 's/\\\\\\"/"/g; s/ -isystem /-isystem/; s/^ //' |
    grep -v '^-DFLORET_[A-Z_]*PROGRAM=' | sort -u
  printf '%s\n' -std=c++20 -fopenmp -DFLORET_{,EDGE_}PROGRAM='"floret"' -DC10_CUDA_NO_CMAKE_CONFIGURE_FILE "-isystem$cuda_headers"
} >"$work/compile_flags.txt"
mapfile -t flags <"$work/compile_flags.txt"

if (($# == 0)); then
  echo "Formatting and scripts"
  git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.ino' | xargs -0 "$tools/bin/clang-format" --dry-run --Werror
  git ls-files -z '*.sh' .ci/run | xargs -0 "$tools/bin/shellcheck" --external-sources
  "$tools/bin/ruff" check --quiet .
  "$tools/bin/ruff" format --quiet --check .
  git ls-files -z '*.py' | xargs -0 "$tools/bin/mypy"

  "$tools/bin/actionlint" .github/workflows/ci.yml

  echo "Each public header alone"
  printf '%s\0' lib/include/floret/*.hpp | xargs -0 -n 1 -P "$(nproc)" "$CXX" "${flags[@]}" -fsyntax-only -x c++ /dev/null -include

  # The build joins a few files into one, which hides a missing include. sanitize.sh builds the other folders apart.
  echo "Each source that needs LibTorch alone"
  "$CXX" "${flags[@]}" -x c++-header lib/torch_headers.hpp -o "$work/torch_headers.hpp.gch"
  git ls-files -z {lib/{device,ops,nn,loss,eval,export,train,check,sweep,bench},tests/{ops,nn,loss,eval,train,sweep,simulated}}'/*.cpp' \
    ':!lib/device/cuda' | xargs -0 -n 1 -P "$(nproc)" "$CXX" "${flags[@]}" -fsyntax-only -include "$work/torch_headers.hpp"
  git ls-files -z 'apps/floret/*.cpp' 'tests/cli/*.cpp' | xargs -0 -n 1 -P "$(nproc)" "$CXX" "${flags[@]}" -fsyntax-only

  echo "The sources that have an optional library, without it"
  git grep -lzE '^#if.* FLORET_(WITH_|ONEDNN|ONNX)' '*.cpp' | xargs -0 -n 1 -P "$(nproc)" "$CXX" "${flags[@]}" -fsyntax-only \
    -UFLORET_{WITH_LIBJPEG,WITH_PUGIXML,ONEDNN,ONNX} -Wmissing-declarations -Werror

  echo "CUDA sources"
  for source in kernels unfused_kernels; do
    "$tools/bin/nvcc" -ccbin "$CXX" -std=c++20 --expt-relaxed-constexpr -arch=sm_90 -Werror all-warnings \
      -Xptxas --warn-on-spills,--warn-on-local-memory-usage -Ilib -Ilib/include "-I$cuda_headers" "-I$cuda_headers/cccl" \
      -cubin "lib/kernels/cuda/$source.cu" -o "$work/$source.cubin"
  done
  # The 15 batch-norm kernels that take Runs, five in each number format, must load nothing narrower than 16 bytes.
  PATH=$tools/bin:$PATH cuobjdump -sass "$work/kernels.cubin" | awk '
    /Function :/ { is_checked = /Norm/ && /3Run/; kernels += is_checked; name = $3 }
    is_checked && /LDG/ { if (/LDG[.A-Z]*\.128/) wide[name] = 1; else { print "a narrow load in " name; failed = 1 } }
    END { for (name in wide) ++found; print found " of " kernels " batch-norm kernels load 16 bytes at a time"
          exit failed || found != 15 || kernels != 15 }'
  "$CXX" "${flags[@]}" -Wall -Werror -fsyntax-only lib/device/cuda/driver.cpp

  # The board's emulator needs simavr's headers, so its own script lints it.
  mapfile -t folders < <(git ls-files '*.cpp' ':!scripts/emulated' | xargs dirname | sort -u)
  set -- "${folders[@]}"
fi

# Parsing LibTorch is most of the cost, so a folder is one file. Each fuzz target and example is a program of its own.
echo "clang-tidy"
for folder in "$@"; do
  for file in "$folder"/*.cpp; do
    case $folder in
      tests/fuzz | apps/examples) unit=$file ;;
      tests/ops | tests/nn | tests/loss | tests/eval | tests/train | tests/sweep | tests/support | tests/simulated) unit=tests/networks ;;
      lib/device/cuda | lib/kernels/cpu) unit=$file ;; # each defines the same functions
      *) unit=$folder ;;
    esac
    echo "#include \"$PWD/$file\"" >>"$work/${unit//\//_}.cpp"
  done
done
printf '%s\n' "--gcc-toolchain=$FLORET_PREFIX" --target=x86_64-conda-linux-gnu \
  "--sysroot=$FLORET_PREFIX/x86_64-conda-linux-gnu/sysroot" >>"$work/compile_flags.txt"
printf '%s\0' "$work"/*.cpp | xargs -0 -n 1 -P "$(nproc)" "$tools/bin/clang-tidy" --quiet --experimental-custom-checks --config-file=.clang-tidy \
  "--header-filter=^$PWD/(lib|apps|tests)/" 2> >(grep -v 'warnings generated' >&2)
