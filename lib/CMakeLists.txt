floret_library(core opencv_core nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)
floret_embed_configs(floret_core)

floret_library(data floret::core opencv_imgproc opencv_imgcodecs yaml-cpp::yaml-cpp)
# The GPU renders the same bytes only if neither side fuses multiplications into additions.
set_source_files_properties(data/render.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
if(pugixml_FOUND)
  target_link_libraries(floret_data PRIVATE pugixml::pugixml)
  target_compile_definitions(floret_data PUBLIC FLORET_WITH_PUGIXML)
endif()
floret_library(metrics floret::core)
floret_library(report floret::data floret::metrics)
floret_library(stereo floret::data opencv_calib3d)
target_compile_options(floret_stereo PRIVATE -fopenmp-simd)
floret_library(robot floret::stereo opencv_videoio)
floret_library(synth floret::robot)

if(FLORET_NETWORKS)
  include(networks.cmake)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/libjpeg.cmake)
