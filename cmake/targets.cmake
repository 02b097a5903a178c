# Compiler settings that all of floret's own code shares.
add_library(floret_options INTERFACE)
target_compile_options(floret_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-fno-math-errno;-fno-trapping-math>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FLORET_WERROR}>>:-Werror>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these about its own std::vector and std::string.
  target_compile_options(floret_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wno-array-bounds;-Wno-restrict>")
endif()

# floret_add_sources(TARGET FOLDER...): adds the sources in those folders of lib/.
function(floret_add_sources target)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/lib/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
endfunction()

# floret_library(NAME DEPENDENCY...): the sources in lib/NAME become floret::NAME.
function(floret_library name)
  add_library(floret_${name} STATIC)
  floret_add_sources(floret_${name} ${name})
  add_library(floret::${name} ALIAS floret_${name})
  target_include_directories(floret_${name} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib;${PROJECT_SOURCE_DIR}/lib/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_compile_features(floret_${name} INTERFACE cxx_std_20)
  target_link_libraries(floret_${name} PUBLIC ${ARGN} PRIVATE $<BUILD_INTERFACE:floret_options>)
  set_property(GLOBAL APPEND PROPERTY floret_installed_targets floret_${name})
endfunction()

# Compiles configs/KIND/NAME.json into `target`, so that the program needs no checkout.
function(floret_embed_configs target)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/configs ${PROJECT_SOURCE_DIR}/configs/*.json)
  set(rows "")
  foreach(file IN LISTS files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/${file})
    file(READ ${PROJECT_SOURCE_DIR}/configs/${file} text)
    cmake_path(GET file PARENT_PATH kind)
    cmake_path(GET file STEM LAST_ONLY name)
    string(APPEND rows "{\"${kind}\", \"${name}\", R\"json(${text})json\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/shipped_configs.inc CONTENT "@rows@" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
