file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT FLORET_NETWORKS)
  list(FILTER sources EXCLUDE REGEX "/(train|sweep|report|explain|val|predict|export|info|bench|bench_predict|check_device|settings|[a-z]+_options)\\.cpp$")
endif()

# The tests link the same commands to a simulated GPU.
add_library(floret_commands OBJECT ${sources})
target_compile_definitions(floret_commands PRIVATE FLORET_VERSION="${PROJECT_VERSION}")
target_link_libraries(floret_commands PRIVATE floret_options cxxopts::cxxopts floret::data)
target_link_libraries(floret_commands PRIVATE floret::synth floret::metrics)
if(FLORET_NETWORKS)
  target_link_libraries(floret_commands PRIVATE floret::sweep floret::export floret::media floret::bench floret::check)
  target_compile_definitions(floret_commands PRIVATE FLORET_NETWORKS)
endif()

add_executable(floret_cli)
set_target_properties(floret_cli PROPERTIES OUTPUT_NAME floret)
target_link_libraries(floret_cli PRIVATE floret_commands)
