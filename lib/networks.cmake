# The folders that need LibTorch.

# They all compile with the same flags, so that they can share one precompiled header.
add_library(floret_torch INTERFACE)
target_link_libraries(floret_torch INTERFACE floret::augment floret::report floret::plan floret::runtime torch OpenMP::OpenMP_CXX)
target_compile_definitions(floret_torch INTERFACE FLORET_VERSION="${PROJECT_VERSION}")
# PyTorch's wheels export a copy of std::filesystem that crashes on directories, so the real one must be loaded first.
target_link_options(floret_torch INTERFACE "LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state")

# What defines device/cuda.hpp and the kernels' launchers. A program that defines them all itself links none of it.
add_library(floret_cuda STATIC)
set_target_properties(floret_cuda PROPERTIES UNITY_BUILD OFF)
target_link_libraries(floret_cuda PRIVATE floret_torch $<BUILD_INTERFACE:floret_options>)
set_property(GLOBAL APPEND PROPERTY floret_installed_targets floret_cuda)
if(TARGET torch_cuda)
  # LibTorch's own CMake files have turned TORCH_CUDA_ARCH_LIST into nvcc's flags.
  enable_language(CUDA)
  add_library(floret_kernels OBJECT kernels/cuda/kernels.cu kernels/cuda/unfused_kernels.cu)
  set_target_properties(floret_kernels PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES OFF UNITY_BUILD OFF)
  target_include_directories(floret_kernels PRIVATE . include)
  target_compile_options(floret_kernels PRIVATE --expt-relaxed-constexpr --threads=0)
  set_source_files_properties(kernels/cuda/unfused_kernels.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
  target_sources(floret_cuda PRIVATE device/cuda/driver.cpp $<TARGET_OBJECTS:floret_kernels>)
else()
  target_sources(floret_cuda PRIVATE device/cuda/absent.cpp)
endif()

target_compile_definitions(floret_torch INTERFACE $<$<BOOL:${dnnl_FOUND}>:FLORET_ONEDNN>
                                                  $<$<BOOL:${ONNX_FOUND}>:FLORET_ONNX>)

floret_library(device floret_torch floret_cuda)
target_precompile_headers(floret_device PRIVATE torch_headers.hpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp *.cu *.cuh *.cmake)
set(tools "${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CUDA_COMPILER_VERSION} ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_FLAGS} ${CMAKE_CUDA_FLAGS}")
string(SHA256 tools "${tools}")
add_custom_command(OUTPUT build_id.cpp DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=build_id.cpp -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DTOOLS=${tools}
          -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake)
target_sources(floret_device PRIVATE build_id.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                                                SKIP_PRECOMPILE_HEADERS ON)

floret_library(ops floret::device)
# GCC would merge the turns of VisitRowsOrColumns' loop over pixels, and then fail to vectorise the one over channels.
target_compile_options(floret_ops PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-loop-unroll-and-jam>)
floret_library(nn floret::ops)
floret_library(loss floret::nn)

floret_library(eval floret::nn)
floret_add_sources(floret_eval eval/gpu runtime/detector)
if(dnnl_FOUND)
  target_link_libraries(floret_eval PRIVATE DNNL::dnnl)
endif()

floret_library(export floret::eval)
if(ONNX_FOUND)
  floret_add_sources(floret_export export/onnx)
  target_link_libraries(floret_export PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
endif()

floret_library(train floret::eval floret::loss)
floret_library(check floret::train)
floret_library(sweep floret::train)
floret_library(bench floret::eval floret::synth)
foreach(name IN ITEMS ops nn loss eval export train check sweep bench)
  target_precompile_headers(floret_${name} REUSE_FROM floret_device)
endforeach()

# What a robot program links. None of LibTorch's headers or flags reach it.
add_library(floret_floret INTERFACE)
target_include_directories(floret_floret INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(floret_floret INTERFACE cxx_std_20)
target_link_libraries(floret_floret INTERFACE opencv_core $<LINK_ONLY:floret::eval> $<LINK_ONLY:floret::stereo>)

# What a program that registers its own modules links.
add_library(floret_extend INTERFACE)
target_link_libraries(floret_extend INTERFACE floret_floret floret::sweep floret::export floret::commands)

add_library(floret::floret ALIAS floret_floret)
add_library(floret::extend ALIAS floret_extend)
set_property(GLOBAL APPEND PROPERTY floret_installed_targets floret_torch floret_floret floret_extend)
