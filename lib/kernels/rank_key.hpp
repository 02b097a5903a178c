#pragma once

#include "kernels/bf16.hpp"

namespace floret::kernels {

/// A score above zero and an index in one number. The greater key has the higher score or, in a tie, the lower index.
/// No two are equal, so their order does not depend on how they were found. Zero stands for none.
using RankKey = std::uint64_t;

FLORET_KERNEL RankKey rank_key(float score, std::uint32_t index) {
  return RankKey{same_bits<std::uint32_t>(score)} << 32U | ~index;
}

FLORET_KERNEL float score_in(RankKey key) { return same_bits<float>(static_cast<std::uint32_t>(key >> 32U)); }

FLORET_KERNEL int index_in(RankKey key) { return static_cast<int>(~static_cast<std::uint32_t>(key)); }

}  // namespace floret::kernels
