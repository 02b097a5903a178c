file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(with_libtorch "/(train|sweep|report|explain|val|export|info|bench|check_device|settings|training_options)\\.cpp$")
set(in_each_program "/(main|commands|run_cli)\\.cpp$")
list(FILTER sources EXCLUDE REGEX ${in_each_program})
set(network_sources ${sources})
list(FILTER network_sources INCLUDE REGEX ${with_libtorch})
list(FILTER sources EXCLUDE REGEX ${with_libtorch})

# The commands that both programs have. Predicting on files is here, so that a program with a Detector does not link
# OpenCV's videoio.
add_library(floret_edge_commands OBJECT ${sources})
floret_add_sources(floret_edge_commands runtime/predict)
target_include_directories(floret_edge_commands PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(floret_edge_commands PRIVATE FLORET_VERSION="${PROJECT_VERSION}")
set(libraries floret::augment floret::metrics floret::runtime floret::synth)
target_link_libraries(floret_edge_commands PUBLIC cxxopts::cxxopts floret_options ${libraries})

add_executable(floret_edge_cli main.cpp commands.cpp run_cli.cpp)
set_target_properties(floret_edge_cli PROPERTIES OUTPUT_NAME floret-edge)
target_link_libraries(floret_edge_cli PRIVATE floret_edge_commands floret::edge)

if(FLORET_NETWORKS)
  # All but main is a library, which run_cli offers to other programs.
  floret_library(commands floret::core)
  target_sources(floret_commands PRIVATE ${network_sources} commands.cpp run_cli.cpp $<TARGET_OBJECTS:floret_edge_commands>)
  target_include_directories(floret_commands PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(floret_commands PRIVATE FLORET_NETWORKS)
  target_link_libraries(floret_commands PRIVATE ${libraries} floret::sweep floret::export floret::bench floret::check)

  add_executable(floret_cli main.cpp)
  set_target_properties(floret_cli PROPERTIES OUTPUT_NAME floret)
  target_link_libraries(floret_cli PRIVATE floret::commands floret_options)
endif()
