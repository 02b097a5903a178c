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

# kernels/ is headers, but for its CUDA sources, which networks.cmake builds.
floret_library(plan floret::core)
floret_library(runtime floret::image)
target_compile_options(floret_runtime PRIVATE -fopenmp-simd)

floret_library(stereo floret::image yaml-cpp::yaml-cpp opencv_calib3d)
target_compile_options(floret_stereo PRIVATE -fopenmp-simd)
floret_library(robot floret::stereo opencv_videoio)
floret_library(synth floret::robot floret::dataset)

if(FLORET_NETWORKS)
  include(networks.cmake)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/libjpeg.cmake)
