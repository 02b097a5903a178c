# The order is the layout's: a folder may include only those before it. tests/layout checks that.

floret_library(core opencv_core nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)
floret_embed_configs(floret_core)

floret_library(formats floret::core)
floret_library(image floret::formats opencv_imgproc opencv_imgcodecs)

floret_library(dataset floret::image yaml-cpp::yaml-cpp)
floret_add_sources(floret_dataset dataset/check dataset/convert dataset/leaks dataset/split)
if(pugixml_FOUND)
  target_link_libraries(floret_dataset PRIVATE pugixml::pugixml)
  target_compile_definitions(floret_dataset PUBLIC FLORET_WITH_PUGIXML)
endif()

floret_library(augment floret::dataset)
# The GPU renders the same bytes only if neither side fuses multiplications into additions.
set_source_files_properties(augment/render.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
floret_library(metrics floret::core)
floret_library(report floret::dataset floret::metrics)

# kernels/ is headers, but for the CPU's vector kernels and the CUDA sources, which networks.cmake builds.
floret_library(cpu_kernels floret::core)
target_sources(floret_cpu_kernels PRIVATE kernels/cpu/kernel_table.cpp kernels/cpu/width_128.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(floret_cpu_kernels PRIVATE kernels/cpu/width_256.cpp kernels/cpu/width_512.cpp)
endif()
target_include_directories(floret_cpu_kernels SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
set_target_properties(floret_cpu_kernels PROPERTIES UNITY_BUILD OFF)  # each source has its own instruction set

floret_library(plan floret::formats)
floret_library(runtime floret::image floret::plan floret::cpu_kernels)
floret_add_sources(floret_runtime runtime/cpu)
target_link_libraries(floret_runtime PRIVATE OpenMP::OpenMP_CXX)

floret_library(stereo floret::image yaml-cpp::yaml-cpp opencv_calib3d)
target_compile_options(floret_stereo PRIVATE -fopenmp-simd)
floret_library(robot floret::stereo opencv_videoio)
floret_library(synth floret::robot floret::dataset)

# What a robot program links to do without LibTorch.
floret_library(edge opencv_core)
floret_add_sources(floret_edge runtime/detector)
target_link_libraries(floret_edge PRIVATE floret::runtime floret::stereo floret::dataset floret::metrics)

include(${PROJECT_SOURCE_DIR}/cmake/libjpeg.cmake)

get_property(targets GLOBAL PROPERTY floret_installed_targets)
set_property(GLOBAL PROPERTY floret_edge_targets ${targets})
if(FLORET_NETWORKS)
  include(networks.cmake)
endif()
