floret_library(core opencv_core nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)
floret_embed_configs(floret_core)

floret_library(data floret::core opencv_imgproc opencv_imgcodecs yaml-cpp::yaml-cpp)
floret_library(synth floret::data opencv_calib3d)
# The GPU renders the same bytes only if neither side fuses multiplications into additions.
set_source_files_properties(data/render.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

if(FLORET_NETWORKS)
  include(networks.cmake)
endif()
