# Left to itself, LibTorch compiles for the cards that it finds, or with none, for some that CUDA 13 has dropped. But a
# cluster builds on a node without a GPU and runs on several kinds. So unless TORCH_CUDA_ARCH_LIST says otherwise, floret
# compiles for each generation that the toolkit has. Code for x.0 runs on all of x, and later cards compile the PTX.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND NOT DEFINED TORCH_CUDA_ARCH_LIST AND NOT DEFINED ENV{TORCH_CUDA_ARCH_LIST})
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    set(TORCH_CUDA_ARCH_LIST 7.5 8.0 9.0+PTX 10.0 12.0)
  elseif(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    set(TORCH_CUDA_ARCH_LIST 6.0 7.0 8.0 9.0+PTX 10.0 12.0)
  else()
    set(TORCH_CUDA_ARCH_LIST 6.0 7.0 8.0 9.0+PTX)
  endif()
endif()
