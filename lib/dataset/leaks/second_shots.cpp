#include "dataset/leaks/second_shots.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "dataset/leaks/same_scene.hpp"

namespace floret::dataset {
namespace {

/// What a round confirms is left out of the next, so that an image's close twin cannot hide a more distant shot.
constexpr int search_rounds = 4;
constexpr int sorts_per_round = 3;
/// How many entries before it in a sorted list a feature is compared with.
constexpr std::size_t sorted_neighbours = 6;
/// The sorts use only the lowest bits of a descriptor, which change least between shots.
constexpr int steady_bits = 40;
/// A nearest feature votes with the number of bits by which it is closer than this.
constexpr int voting_distance = 13;
/// One vote of middling closeness is chance, and not worth a comparison.
constexpr int least_votes = 7;
/// For each image and round.
constexpr std::size_t most_candidates = 2;

/// Whether the first image should look for its scene in the second.
using PairFilter = std::function<bool(int image, int other)>;

struct ShotPair {
  int image = 0;
  int other = 0;
};

/// Moves a descriptor's steady bits to the top, in a random order.
class BitShuffle {
 public:
  explicit BitShuffle(Random& random) {
    const std::vector<int> order = random.permutation(steady_bits);
    for (int bit = 0; bit < 64; ++bit) {
      const int place = 63 - (bit < steady_bits ? order[bit] : bit);
      for (int value = 0; value < 256; ++value)
        if ((value >> (bit % 8) & 1) != 0) by_byte_[bit / 8][value] |= std::uint64_t{1} << place;
    }
  }

  std::uint64_t operator()(std::uint64_t descriptor) const {
    std::uint64_t shuffled = 0;
    for (int byte = 0; byte < 8; ++byte) shuffled |= by_byte_[byte][descriptor >> (8 * byte) & 0xFFU];
    return shuffled;
  }

 private:
  std::array<std::array<std::uint64_t, 256>, 8> by_byte_{};
};

class ShotSearch {
 public:
  explicit ShotSearch(const std::vector<LocalFeatures>& images)
      : images_(images), nearest_(images.size()), refuted_(images.size()) {
    for (std::size_t i = 0; i < images.size(); ++i) nearest_[i].resize(images[i].points.size());
  }

  /// Looks further among the pairs that are still `wanted`, and returns those that geometry confirms.
  std::vector<ShotPair> next_round(const PairFilter& wanted) {
    for (int image = 0; image < std::ssize(images_); ++image)
      for (Nearest& nearest : nearest_[image])
        if (nearest.image >= 0 && !wanted(image, nearest.image)) nearest = {};
    for (int sort = 0; sort < sorts_per_round; ++sort) {
      sort_features(BitShuffle{random_});
      compare_neighbours(wanted);
    }

    std::vector<std::vector<int>> confirmed(images_.size());
    parallel_for(images_.size(), [&](std::size_t image) {
      for (const int other : candidates_of(image)) {
        const bool same = show_same_scene(images_[image], images_[other]);
        (same ? confirmed : refuted_)[image].push_back(other);
      }
    });
    std::vector<ShotPair> pairs;
    for (int image = 0; image < std::ssize(images_); ++image)
      for (const int other : confirmed[image]) pairs.push_back({image, other});
    return pairs;
  }

 private:
  struct Entry {
    std::uint64_t key = 0;  ///< The shuffled descriptor.
    int image = 0;
    int feature = 0;

    auto operator<=>(const Entry&) const = default;
  };

  struct Nearest {
    int image = -1;
    int distance = voting_distance;
  };

  /// Deals the features into buckets by the top of their keys, and sorts those on all cores.
  void sort_features(const BitShuffle& shuffle) {
    constexpr int bucket_bits = 12;
    const auto bucket_of = [](std::uint64_t key) { return key >> (64 - bucket_bits); };
    std::vector<std::size_t> starts((1U << bucket_bits) + 1);
    for (const LocalFeatures& image : images_)
      for (const LocalFeature& feature : image.points) ++starts[bucket_of(shuffle(feature.descriptor)) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    entries_.resize(starts.back());
    std::vector<std::size_t> ends = starts;
    for (int image = 0; image < std::ssize(images_); ++image) {
      for (int feature = 0; feature < std::ssize(images_[image].points); ++feature) {
        const std::uint64_t key = shuffle(images_[image].points[feature].descriptor);
        std::size_t& end = ends[bucket_of(key)];
        entries_[end] = {key, image, feature};
        ++end;
      }
    }
    parallel_for(starts.size() - 1, [&](std::size_t bucket) {
      std::sort(entries_.begin() + starts[bucket], entries_.begin() + ends[bucket]);
    });
  }

  void compare_neighbours(const PairFilter& wanted) {
    const auto offer = [&](const Entry& entry, int other, int distance) {
      if (!wanted(entry.image, other)) return;
      Nearest& nearest = nearest_[entry.image][entry.feature];
      if (distance < nearest.distance) nearest = {other, distance};
    };
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      for (std::size_t j = i - std::min(i, sorted_neighbours); j < i; ++j) {
        const int distance = descriptor_distance(entries_[i].key, entries_[j].key);
        if (distance >= voting_distance) continue;
        offer(entries_[i], entries_[j].image, distance);
        offer(entries_[j], entries_[i].image, distance);
      }
    }
  }

  std::vector<int> candidates_of(std::size_t image) const {
    std::map<int, int> votes;
    for (const Nearest& nearest : nearest_[image])
      if (nearest.image >= 0) votes[nearest.image] += voting_distance - nearest.distance;
    for (const int other : refuted_[image]) votes.erase(other);

    std::vector<int> candidates;
    for (const auto& [other, count] : votes)
      if (count >= least_votes) candidates.push_back(other);
    std::ranges::stable_sort(candidates, std::greater{}, [&](int other) { return votes.at(other); });
    candidates.resize(std::min(candidates.size(), most_candidates));
    return candidates;
  }

  const std::vector<LocalFeatures>& images_;
  std::vector<std::vector<Nearest>> nearest_;  ///< By image and feature.
  std::vector<std::vector<int>> refuted_;      ///< By image: the candidates that geometry turned down.
  std::vector<Entry> entries_;
  Random random_{0};
};

}  // namespace

void join_second_shots(const std::vector<LocalFeatures>& images, Groups& groups) {
  ShotSearch search(images);
  for (int round = 0; round < search_rounds; ++round) {
    const auto in_different_groups = [&](int image, int other) { return groups.of(image) != groups.of(other); };
    for (const ShotPair& pair : search.next_round(in_different_groups)) groups.join(pair.image, pair.other);
  }
}

std::vector<int> find_earlier_shots(const std::vector<LocalFeatures>& images, const std::vector<int>& splits) {
  std::vector<int> earlier(images.size(), -1);
  const auto could_leak = [&](int image, int other) { return earlier[image] < 0 && splits[other] < splits[image]; };
  ShotSearch search(images);
  for (int round = 0; round < search_rounds; ++round)
    for (const ShotPair& pair : search.next_round(could_leak))
      if (earlier[pair.image] < 0) earlier[pair.image] = pair.other;
  return earlier;
}

}  // namespace floret::dataset
