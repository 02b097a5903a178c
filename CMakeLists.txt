cmake_minimum_required(VERSION 3.22)
project(floret VERSION 0.1.0 LANGUAGES CXX)

option(FLORET_NETWORKS "Build the parts that need LibTorch" ON)
option(FLORET_TESTS "Build the tests" ON)
option(FLORET_WERROR "Treat compiler warnings as errors" OFF)
option(FLORET_FUZZ "Build the libFuzzer targets; see scripts/fuzz.sh" OFF)

if(NOT CMAKE_BUILD_TYPE)  # unoptimised, the kernels are many times slower
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)  # the one that LibTorch uses
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 6)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Threads REQUIRED)
find_package(OpenCV 4.5.4 REQUIRED COMPONENTS core imgproc imgcodecs calib3d videoio)
find_package(cxxopts REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp 0.7 REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)  # 0.7 has no namespace
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)  # only its headers are used
find_package(pugixml QUIET)  # without it, `floret data convert` refuses Pascal VOC
if(FLORET_NETWORKS)
  include(cmake/cuda_architectures.cmake)
  find_package(Torch REQUIRED)
  find_package(dnnl 3 CONFIG QUIET)  # without it, inference does not use Intel's AMX
  find_package(ONNX CONFIG QUIET)  # without it, there is no ONNX export
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)
add_subdirectory(lib)
add_subdirectory(apps/floret)
include(cmake/install.cmake)
if(FLORET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FLORET_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
