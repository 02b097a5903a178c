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
  file(GLOB sources CONFIGURE_DEPENDS ops/*.cpp nn/*.cpp loss/*.cpp eval/*.cpp train/*.cpp sweep/*.cpp)
  add_library(floret_network_tests OBJECT ${sources} support/shapes.cpp support/tensors.cpp)
  target_link_libraries(floret_network_tests PUBLIC floret_test_support floret::extend floret::check)
  target_compile_options(floret_network_tests PUBLIC -O0)
  target_precompile_headers(floret_network_tests PRIVATE support/tensors.hpp)

  # floret_network_test_program(NAME CHECKER): those tests, with the program that checks their GPU.
  function(floret_network_test_program name checker)
    add_executable(${name} support/device_checker.cpp)
    target_link_libraries(${name} PRIVATE floret_network_tests)
    target_compile_definitions(${name} PRIVATE FLORET_PROGRAM="$<TARGET_FILE:${checker}>")
    add_dependencies(${name} ${checker})
  endfunction()

  floret_network_test_program(test_networks floret_cli)

  # The simulated GPU takes the place of LibTorch's CUDA, so a build has only one of them.
  if(TARGET torch_cuda)
    catch_discover_tests(test_networks TEST_PREFIX "networks: " DISCOVERY_MODE PRE_TEST)
  else()
    catch_discover_tests(test_networks TEST_SPEC ~[needs-gpu] TEST_PREFIX "networks: " DISCOVERY_MODE PRE_TEST)

    file(GLOB sources CONFIGURE_DEPENDS simulated/gpu/*.cpp)
    add_library(floret_simulated_gpu OBJECT ${sources})
    target_include_directories(floret_simulated_gpu PRIVATE .)
    target_link_libraries(floret_simulated_gpu PRIVATE floret_torch floret_options)
    target_compile_options(floret_simulated_gpu PRIVATE -O1)
    set_source_files_properties(simulated/gpu/launchers.cpp PROPERTIES COMPILE_OPTIONS
                                "-O2;-ffp-contract=off;-fsanitize=alignment;-fsanitize-undefined-trap-on-error")

    add_executable(floret_simulated ${PROJECT_SOURCE_DIR}/apps/floret/main.cpp)
    target_link_libraries(floret_simulated PRIVATE floret::commands floret_simulated_gpu)

    file(GLOB sources CONFIGURE_DEPENDS simulated/*.cpp)
    floret_network_test_program(test_simulated floret_simulated)
    target_sources(test_simulated PRIVATE ${sources})
    target_link_libraries(test_simulated PRIVATE floret_simulated_gpu)
    catch_discover_tests(test_simulated TEST_SPEC [gpu] TEST_PREFIX "simulated GPU: " DISCOVERY_MODE PRE_TEST
                         PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
  endif()

  floret_tests(cli floret::dataset floret::stereo opencv_videoio)
  if(ONNX_FOUND AND TARGET opencv_dnn)  # an independent reader of the exports
    target_compile_definitions(test_cli PRIVATE FLORET_READS_ONNX)
    target_link_libraries(test_cli PRIVATE opencv_dnn)
  endif()
  target_sources(test_cli PRIVATE support/shapes.cpp)
  target_compile_definitions(test_cli PRIVATE FLORET_PROGRAM="$<TARGET_FILE:floret_cli>"
                                              FLORET_EDGE_PROGRAM="$<TARGET_FILE:floret_edge_cli>")
  add_dependencies(test_cli floret_cli floret_edge_cli)
endif()

floret_tests(layout)
floret_tests(core)
floret_tests(formats floret::formats)
floret_tests(image floret::dataset)
floret_tests(dataset floret::augment)
floret_tests(augment floret::augment)
floret_tests(metrics floret::metrics)
floret_tests(report floret::report)
floret_tests(plan floret::plan)
floret_tests(runtime floret::runtime)
floret_tests(edge floret::edge floret::runtime)
floret_tests(stereo floret::stereo floret::dataset)
floret_tests(robot floret::synth)
floret_tests(synth floret::synth)
