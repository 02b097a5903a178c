#!/usr/bin/env bash
# Builds floret::edge and floret-edge from Debian 12's own packages, packs them as build-edge-ARCH/*.deb, and builds and
# runs the robot's program against that package, outside the checkout. It installs what it needs with apt.
#   edge.sh          for this machine
#   edge.sh arm64    for 64-bit Arm; it also runs the kernels' and the Detector's tests, as a Cortex-A72 and a Cortex-A76
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
own_architecture=$(dpkg --print-architecture)
architecture=${1:-$own_architecture}
build=$root/build-edge-$architecture
libraries=(libopencv-dev libcxxopts-dev nlohmann-json3-dev libyaml-cpp-dev libspdlog-dev libhwy-dev libpugixml-dev libjpeg-dev)
read -r -a options <<<"${FLORET_CMAKE_ARGS:-}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install_packages() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends cmake ninja-build "$@" >/dev/null
}

# apt-get for arm64, with lists and downloads of its own, so that this machine's packages stay as they are.
foreign_apt() {
  mkdir -p "$work"/apt/{lists,archives}/partial
  touch "$work/apt/status"
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt" \
    -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null "$@"
}

# Unpacks the arm64 libraries. The tests need Catch2 3, which is built from Debian 13's source.
make_sysroot() {
  local mirror='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian'
  printf '%s\n' "deb $mirror bookworm main" "deb-src $mirror trixie main" >"$work/sources.list"
  foreign_apt update
  foreign_apt install --download-only --no-install-recommends "${libraries[@]}" libc6-dev
  mkdir -p "$FLORET_SYSROOT"
  printf '%s\0' "$work"/apt/archives/*.deb | xargs -0 -P "$(nproc)" -I {} dpkg-deb --extract {} "$FLORET_SYSROOT"
  find "$FLORET_SYSROOT" -type l -lname '/*' -exec sh -c 'for link; do ln -sfn "$0$(readlink "$link")" "$link"; done' "$FLORET_SYSROOT" {} +

  (cd "$work" && foreign_apt source --download-only catch2 && tar -xf catch2_*.orig.tar.*)
  cmake -S "$work"/Catch2-* -B "$work/catch2" -G Ninja --toolchain "$root/cmake/aarch64.cmake" --log-level=ERROR \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=60 -DCMAKE_CXX_STANDARD=20 -DCMAKE_INSTALL_PREFIX="$FLORET_SYSROOT/usr" >/dev/null
  cmake --build "$work/catch2" --target install >/dev/null
  touch "$FLORET_SYSROOT/.complete"
}

common=(-G Ninja --log-level=ERROR)
emulator=()
if [[ $architecture == "$own_architecture" ]]; then
  install_packages g++ "${libraries[@]}"
  options+=(-DFLORET_TESTS=OFF)
  tests=()
elif [[ $architecture == arm64 ]]; then
  install_packages g++-aarch64-linux-gnu qemu-user
  export FLORET_SYSROOT=${XDG_CACHE_HOME:-$HOME/.cache}/floret/bookworm-arm64
  [[ -e $FLORET_SYSROOT/.complete ]] || make_sysroot
  common+=(--toolchain "$root/cmake/aarch64.cmake")
  emulator=(qemu-aarch64 -L "$FLORET_SYSROOT")
  export QEMU_SET_ENV=LD_LIBRARY_PATH=/usr/lib/aarch64-linux-gnu/blas:/usr/lib/aarch64-linux-gnu/lapack
  tests=(test_runtime test_edge)
else
  echo "The architecture is '$architecture'; it must be $own_architecture or arm64." >&2 && exit 2
fi

cmake -S "$root" -B "$build" "${common[@]}" -DFLORET_NETWORKS=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_INSTALL_PREFIX=/usr \
  -DCPACK_DEBIAN_PACKAGE_ARCHITECTURE="$architecture" "${options[@]}"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target floret_edge_cli floret_report "${tests[@]}"
for test in "${tests[@]}"; do
  echo "$test, as a Cortex-A72 and a Cortex-A76"
  printf '%s\n' cortex-a72 cortex-a76 | xargs -P 2 -I {} "${emulator[@]}" -cpu {} "$build/bin/$test"
done

rm -f "$build"/*.deb
(cd "$build" && cpack -G DEB)
dpkg-deb --extract "$build"/*.deb "$work/package"
cp -r "$work/package/usr/share/doc/floret/apps/examples" "$work"
cmake -S "$work/examples/edge" -B "$work/robot" "${common[@]}" -DCMAKE_PREFIX_PATH="$work/package/usr"
cmake --build "$work/robot"
files=$root/tests/formats/weights-2
"${emulator[@]}" "$work/package/usr/bin/floret-edge" predict --weights "$files/flowers-int8.safetensors" "$files/scene.png" | grep -v nothing
"${emulator[@]}" "$work/robot/robot" "$files/flowers-int8.safetensors" demo "$files/frame.jpg"
