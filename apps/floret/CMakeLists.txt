file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT FLORET_NETWORKS)
  list(FILTER sources EXCLUDE REGEX "/(train|val|predict|info|settings|network_options)\\.cpp$")
endif()

add_executable(floret_cli ${sources})
set_target_properties(floret_cli PROPERTIES OUTPUT_NAME floret)
target_compile_definitions(floret_cli PRIVATE FLORET_VERSION="${PROJECT_VERSION}")
target_link_libraries(floret_cli PRIVATE floret_options cxxopts::cxxopts floret::data)
