// The kernels for NEON, and for x86 processors without AVX2.
#ifdef __x86_64__
#define HWY_BASELINE_TARGETS HWY_SSSE3
#endif
#define HWY_COMPILE_ONLY_STATIC

#include "kernels/cpu/table_of_width.hpp"

namespace floret::kernels::cpu {

KernelTable kernels_of_128_bits(InstructionSet set) { return HWY_NAMESPACE::table_of_width(set); }

}  // namespace floret::kernels::cpu
