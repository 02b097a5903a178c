#include "kernels/cpu/kernel_table.hpp"

namespace floret::kernels::cpu {

KernelTable kernel_table(InstructionSet set) {
#ifdef __x86_64__
  if (set >= InstructionSet::avx512) return kernels_of_512_bits(set);
  if (set >= InstructionSet::avx2) return kernels_of_256_bits(set);
#endif
  return kernels_of_128_bits(set);
}

}  // namespace floret::kernels::cpu
