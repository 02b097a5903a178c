# What floret builds with. scripts/env.sh creates this environment and adds LibTorch's CPU or CUDA variant.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libopencv=4.13.0=headless*
  - catch2=3
  - cxxopts
  - nlohmann_json
  - yaml-cpp
  - pugixml
  - spdlog
  - libhwy
  - onednn=3.*=omp*
  - onnx
  - gxx_linux-64=14
  - cmake
  - ninja
  - ccache
  - mold
