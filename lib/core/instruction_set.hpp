#pragma once

#include <string_view>
#include <vector>

namespace floret::inline core {

/// The vector instructions that floret has kernels for. Within an architecture, a later set is preferred.
enum class InstructionSet { ssse3, avx2, avx_vnni, avx512, avx512_vnni, avx512_bf16, avx512_amx, neon, neon_dot };

/// As FLORET_MAX_ISA spells it.
std::string_view name_of(InstructionSet set);

/// Those that this processor has, with the best last.
std::vector<InstructionSet> supported_instruction_sets();

/// The best that this processor has, up to the one named `cap` unless that is empty. Throws InputError.
InstructionSet best_instruction_set(std::string_view cap);

bool has_bf16(InstructionSet set);

/// The one in use, which the environment's FLORET_MAX_ISA caps.
InstructionSet instruction_set();

}  // namespace floret::inline core
