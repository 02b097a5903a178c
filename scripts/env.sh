# shellcheck shell=bash
# Sourced by the other scripts. Puts floret's compiler and libraries on the path, installing them on first use.
#   FLORET_VARIANT=cpu|cuda130|cuda129   overrides the choice of LibTorch
#   FLORET_VARIANT=system                installs nothing: CMake finds what CMAKE_PREFIX_PATH points to

floret_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
floret_cache=${XDG_CACHE_HOME:-$HOME/.cache}/floret

# Prints the prefix of a conda-forge environment that holds the given packages, creating it once.
floret_environment() {
  local name=$1 prefix installer
  shift
  prefix=$floret_cache/$name-$(echo "$*" | sha256sum | cut -c1-8)
  if [[ ! -e $prefix/.complete ]]; then
    installer=$(type -P micromamba mamba conda | head -n 1) || true
    if [[ -z $installer ]]; then
      echo "floret installs its dependencies with micromamba, mamba or conda, and found none of them." >&2
      echo "Get one from https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
      return 1
    fi
    echo "Installing into $prefix (once)" >&2
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return 1
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}

# CUDA 13 needs driver 580 and sm_75; CUDA 12 needs driver 525.
floret_variant() {
  local driver=0 capability=0
  if report=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null); then
    IFS=', ' read -r driver capability <<<"$report"
  fi
  if ((${driver%%.*} >= 580 && ${capability/./} >= 75)); then
    echo cuda130
  elif ((${driver%%.*} >= 525 && ${capability/./} >= 60)); then
    echo cuda129
  else
    echo cpu
  fi
}

floret_activate() {
  local variant=${FLORET_VARIANT:-$(floret_variant)} packages
  local cuda=(cuda-nvcc cuda-libraries-dev cuda-nvtx-dev)
  [[ $variant == system || -n ${FLORET_PREFIX:-} ]] && return
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^  - //p' "$floret_root/environment.yml")
  case $variant in
    cpu) packages+=('libtorch=2.10.0=cpu_mkl*') ;;
    cuda130) packages+=('libtorch=2.10.0=cuda130*' cuda-version=13.0 "${cuda[@]}" cudnn) ;;
    # cuDNN 9.11 dropped the P100 and the V100.
    cuda129) packages+=('libtorch=2.10.0=cuda129*' cuda-version=12.9 "${cuda[@]}" 'cudnn<9.11') ;;
    *) echo "FLORET_VARIANT is '$variant'; it must be cpu, cuda130, cuda129 or system." >&2 && return 1 ;;
  esac
  echo "Using the $variant variant of LibTorch" >&2
  if [[ $variant == cpu && -z ${FLORET_VARIANT:-} ]]; then
    echo "No usable GPU was found. To build here for another machine's, set FLORET_VARIANT=cuda130 or cuda129." >&2
  fi
  # Otherwise the installer refuses CUDA packages on a machine without a driver.
  [[ $variant == cuda* ]] && export CONDA_OVERRIDE_CUDA=${variant:4:2}.${variant:6}
  FLORET_PREFIX=$(floret_environment "$variant" "${packages[@]}") || return 1
  export FLORET_PREFIX
  export PATH=$FLORET_PREFIX/bin:$PATH
  export CMAKE_PREFIX_PATH=$FLORET_PREFIX:$FLORET_PREFIX/targets/x86_64-linux
  export CXX=$FLORET_PREFIX/bin/x86_64-conda-linux-gnu-g++
  export CUDAHOSTCXX=$CXX
  export LDFLAGS="-fuse-ld=mold -Wl,-rpath,$FLORET_PREFIX/lib"
  export CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_BASEDIR=$floret_root CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

# floret_build PRESET FOLDER TARGET...: configures and builds a preset of CMakePresets.json, whose folder that is.
floret_build() {
  local preset=$1 folder=$2 options
  shift 2
  read -r -a options <<<"${FLORET_CMAKE_ARGS:-}"
  # A build folder made with another environment would keep using that one.
  grep -qsF "${CXX:-}" "$folder/CMakeCache.txt" || rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  cmake --preset "$preset" --log-level=ERROR "${options[@]}" >&2
  cmake --build --preset "$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}

floret_activate
