#include "core/instruction_set.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#ifdef __aarch64__
#include <sys/auxv.h>
#else
#include <cpuid.h>
#endif

#include "core/error.hpp"
#include "core/text.hpp"

namespace floret::inline core {
namespace {

constexpr std::array<std::string_view, 9> instruction_set_names{
    "ssse3", "avx2", "avx_vnni", "avx512", "avx512_vnni", "avx512_bf16", "avx512_amx", "neon", "neon_dot"};

#ifdef __aarch64__
constexpr std::array own_instruction_sets{InstructionSet::neon, InstructionSet::neon_dot};

bool processor_has(InstructionSet set) {
  return set == InstructionSet::neon || (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
}
#else
constexpr std::array own_instruction_sets{
    InstructionSet::ssse3,       InstructionSet::avx2,        InstructionSet::avx_vnni,  InstructionSet::avx512,
    InstructionSet::avx512_vnni, InstructionSet::avx512_bf16, InstructionSet::avx512_amx};

/// EAX to EDX of CPUID's list of extended features, some of which not every compiler has a name for.
std::array<unsigned, 4> extended_features(unsigned page) {
  constexpr unsigned leaf = 7;
  std::array<unsigned, 4> registers{};
  auto& [eax, ebx, ecx, edx] = registers;
  __get_cpuid_count(leaf, page, &eax, &ebx, &ecx, &edx);
  return registers;
}

bool processor_has(InstructionSet set) {
  constexpr unsigned avx_vnni_bit = 1U << 4U;
  constexpr unsigned amx_bf16_bit = 1U << 22U;
  switch (set) {
    case InstructionSet::avx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    case InstructionSet::avx_vnni:
      return processor_has(InstructionSet::avx2) && (extended_features(1)[0] & avx_vnni_bit) != 0;
    case InstructionSet::avx512:
      return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    case InstructionSet::avx512_vnni:
      return processor_has(InstructionSet::avx512) && __builtin_cpu_supports("avx512vnni");
    case InstructionSet::avx512_bf16:
      return processor_has(InstructionSet::avx512_vnni) && __builtin_cpu_supports("avx512bf16");
    case InstructionSet::avx512_amx:
      return processor_has(InstructionSet::avx512_bf16) && (extended_features(0)[3] & amx_bf16_bit) != 0;
    default:
      return true;
  }
}
#endif

}  // namespace

std::string_view name_of(InstructionSet set) { return instruction_set_names.at(static_cast<std::size_t>(set)); }

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets;
  std::ranges::copy_if(own_instruction_sets, std::back_inserter(sets), processor_has);
  return sets;
}

InstructionSet best_instruction_set(std::string_view cap) {
  std::vector<InstructionSet> sets = supported_instruction_sets();
  if (cap.empty()) return sets.back();
  std::vector<std::string_view> names(own_instruction_sets.size());
  std::ranges::transform(own_instruction_sets, names.begin(), name_of);
  const auto found = std::ranges::find(names, cap);
  if (found == names.end())
    reject("FLORET_MAX_ISA is '{}'; it must be one of {}", printable(cap), fmt::join(names, ", "));
  const InstructionSet last = own_instruction_sets.at(found - names.begin());
  std::erase_if(sets, [&](InstructionSet set) { return set > last; });
  return sets.back();
}

bool has_bf16(InstructionSet set) { return set == InstructionSet::avx512_bf16 || set == InstructionSet::avx512_amx; }

InstructionSet instruction_set() {
  static const InstructionSet chosen = [] {
    const char* cap = std::getenv("FLORET_MAX_ISA");  // NOLINT(concurrency-mt-unsafe): floret never sets it
    return best_instruction_set(cap ? cap : "");
  }();
  return chosen;
}

}  // namespace floret::inline core
