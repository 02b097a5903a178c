find_package(Catch2 3 REQUIRED)
include(Catch)

add_library(floret_test_support STATIC support/files.cpp)
target_include_directories(floret_test_support PUBLIC .)
target_link_libraries(floret_test_support PUBLIC floret::core floret_options Catch2::Catch2WithMain)
target_compile_definitions(floret_test_support PRIVATE FLORET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# floret_tests(NAME DEPENDENCY...): every source in tests/NAME becomes the program test_NAME.
function(floret_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE floret_test_support ${ARGN})
  target_compile_options(test_${name} PRIVATE -O0)  # assertions take longer to optimise than to run
  catch_discover_tests(test_${name} TEST_PREFIX "${name}: " DISCOVERY_MODE PRE_TEST)
endfunction()

if(FLORET_NETWORKS)
  # One program, since each takes seconds to compile its headers and to start.
  file(GLOB sources CONFIGURE_DEPENDS ops/*.cpp nn/*.cpp loss/*.cpp infer/*.cpp eval/*.cpp train/*.cpp sweep/*.cpp)
  add_executable(test_networks ${sources} support/shapes.cpp support/tensors.cpp)
  target_link_libraries(test_networks PRIVATE floret_test_support floret::extend)
  target_compile_options(test_networks PRIVATE -O0)
  target_precompile_headers(test_networks PRIVATE support/tensors.hpp)
  catch_discover_tests(test_networks TEST_PREFIX "networks: " DISCOVERY_MODE PRE_TEST)

  floret_tests(cli floret::data opencv_videoio)
  target_sources(test_cli PRIVATE support/shapes.cpp)
  target_compile_definitions(test_cli PRIVATE FLORET_PROGRAM="$<TARGET_FILE:floret_cli>")
  add_dependencies(test_cli floret_cli)
endif()

floret_tests(core)
floret_tests(augment floret::data)
floret_tests(synth floret::synth)
floret_tests(stereo floret::stereo)
floret_tests(robot floret::synth)
floret_tests(data floret::data)
floret_tests(metrics floret::metrics)
floret_tests(report floret::report)
