// The kernels for AVX-512.
#define HWY_BASELINE_TARGETS HWY_AVX3
#define HWY_COMPILE_ONLY_STATIC

#include "kernels/cpu/table_of_width.hpp"

namespace floret::kernels::cpu {

KernelTable kernels_of_512_bits(InstructionSet set) { return HWY_NAMESPACE::table_of_width(set); }

}  // namespace floret::kernels::cpu
