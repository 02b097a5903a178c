#include "dataset/leaks/near_duplicates.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace floret::dataset {
namespace {

/// Unrelated foliage reaches 0.7 and altered copies rarely fall below 0.87. But one edge against the sky is much like
/// any other, up to 0.96, so the plainer the images, the better they must agree.
bool are_alike(const Fingerprint& a, const Fingerprint& b) {
  constexpr double textured_coverage = 0.64;  // that of noise, 2/π
  constexpr double textured_similarity = 0.82;
  constexpr double plain_similarity = 0.97;
  constexpr double similarity_per_plainness = 0.8;
  const double plainness = textured_coverage - std::max(a.coverage, b.coverage);
  const double needed = textured_similarity + similarity_per_plainness * plainness;
  return similarity(a, b) >= std::clamp(needed, textured_similarity, plain_similarity);
}

}  // namespace

Groups group_near_duplicates(const std::vector<std::vector<Fingerprint>>& images) {
  constexpr int orders = 96;
  constexpr int key_bits = 24;
  constexpr std::size_t neighbours = 8;
  constexpr std::size_t most_differing_bits = 72;
  struct Entry {
    std::uint64_t key;
    int image;
    const Fingerprint* print;
    std::bitset<Fingerprint::bits> sketch;  // a copy, so that a pass reads memory in order
  };
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < images.size(); ++i)
    for (const Fingerprint& print : images[i]) entries.push_back({0, static_cast<int>(i), &print, print.sketch});

  Groups groups(images.size());
  Random random{0};
  for (int order = 0; order < orders; ++order) {
    const std::vector<int> bits = random.permutation(Fingerprint::bits);
    for (Entry& entry : entries) {
      entry.key = 0;
      for (int i = 0; i < key_bits; ++i) entry.key = entry.key << 1U | entry.sketch[bits[i]];
    }
    std::ranges::stable_sort(entries, {}, &Entry::key);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      for (std::size_t j = i - std::min(i, neighbours); j < i; ++j) {
        const Entry& a = entries[i];
        const Entry& b = entries[j];
        if ((a.sketch ^ b.sketch).count() <= most_differing_bits && groups.of(a.image) != groups.of(b.image) &&
            are_alike(*a.print, *b.print))
          groups.join(a.image, b.image);
      }
    }
  }
  return groups;
}

}  // namespace floret::dataset
