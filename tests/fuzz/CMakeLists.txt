# floret_fuzzer(NAME DEPENDENCY): NAME.cpp becomes the program fuzz_NAME. scripts/fuzz.sh sets the compiler's flags.
function(floret_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp entry.cpp)
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE floret_options ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

floret_fuzzer(labels floret::dataset)
floret_fuzzer(image_header floret::image)
floret_fuzzer(pickle floret::formats)
floret_fuzzer(safetensors floret::formats)
floret_fuzzer(calibration floret::stereo)
floret_fuzzer(plan floret::runtime)
