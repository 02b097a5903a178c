#include "dataset/split/split.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "dataset/check/check.hpp"
#include "dataset/split/partition.hpp"
#include "support/datasets.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

/// 20 plants with two photos each.
struct UnsplitSet : TemporaryFolder {
  fs::path data = path() / "set";

  UnsplitSet() {
    for (int i = 0; i < 40; ++i) {
      write(fmt::format("set/plant{}_{}.jpg", i / 2, i), test::jpeg(i));
      write(fmt::format("set/plant{}_{}.txt", i / 2, i), fmt::format("{} 0.1 0.1 0.9 0.1 0.5 0.{}1\n", i % 2, i + 20));
    }
  }

  std::map<std::string, std::string> split_by_name(const std::string& out, const SplitOptions& options) const {
    std::map<std::string, std::string> result;
    for (const auto& [split, samples] :
         read_dataset(split_dataset({data}, path() / out, options).descriptor, {}).splits)
      for (const Sample& sample : samples) CHECK(result.emplace(sample.image.stem(), split).second);
    return result;
  }
};

}  // namespace

TEST_CASE("a partition meets its shares in images and in every class") {
  const std::uint64_t seed = GENERATE(range(0, 4));
  const std::vector<double> shares = seed % 2 == 0 ? std::vector<double>{8, 1, 1} : std::vector<double>{7, 2, 1};
  Random random{seed};
  std::vector<ImageGroup> groups(300, {1});
  for (ImageGroup& group : groups) {
    group.boxes[0] = 1 + random.below(30);
    if (random.chance(0.3)) group.boxes[1] = 1 + random.below(5);
  }
  for (const int i : {10, 20, 30}) groups[i].boxes[2] = 1;  // a rare class

  const std::vector<int> part_of = partition_groups(groups, shares, seed);
  std::array<ImageGroup, 3> parts;
  std::map<int, double> total;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    ++parts[part_of[i]].images;
    for (const auto& [class_id, count] : groups[i].boxes) {
      parts[part_of[i]].boxes[class_id] += count;
      total[class_id] += count;
    }
  }
  for (int part = 0; part < 3; ++part) {
    CHECK(parts[part].images == 30 * shares[part]);
    for (const int id : {0, 1}) CHECK(std::abs(parts[part].boxes[id] / total[id] - shares[part] / 10) < 0.01);
    CHECK(parts[part].boxes[2] == 1);
  }
}

TEST_CASE_METHOD(UnsplitSet, "splitting copies every file once, and repeats with its seed") {
  const auto first = split_by_name("a", {});
  REQUIRE(first.size() == 40);
  std::map<std::string, int> counts;
  for (const auto& [name, split] : first) {
    ++counts[split];
    CHECK(read_file(path() / "a/images" / split / (name + ".jpg")) == read_file(data / (name + ".jpg")));
    CHECK(read_file(path() / "a/labels" / split / (name + ".txt")) == read_file(data / (name + ".txt")));
  }
  CHECK(counts == std::map<std::string, int>{{"train", 32}, {"val", 4}, {"test", 4}});
  CHECK(split_by_name("b", {}) == first);
  CHECK(split_by_name("c", {.seed = 1}) != first);
}

TEST_CASE_METHOD(UnsplitSet, "named groups and near-duplicates stay together") {
  for (int i = 0; i < 40; i += 2) {
    cv::Mat turned;
    cv::rotate(test::picture(i), turned, cv::ROTATE_180);
    write(fmt::format("set/turned/plant{}_{}.jpg", i / 2, i), test::encoded(turned, ".jpg"));  // a name that is taken
    write(fmt::format("set/copy{}.png", i), test::encoded(turned, ".png"));
  }
  const auto split_of = split_by_name("out", {.ratio = {1, 1, 0}, .group_pattern = "^plant(\\d+)_\\d+"});
  CHECK(split_of.size() == 80);
  for (int i = 0; i < 40; i += 2) {
    const std::string split = split_of.at(fmt::format("plant{}_{}", i / 2, i));
    CHECK(split_of.at(fmt::format("plant{}_{}", i / 2, i + 1)) == split);
    CHECK(split_of.at(fmt::format("copy{}", i)) == split);
  }
  CHECK(check_dataset(path() / "out").leaks.empty());
}

TEST_CASE_METHOD(UnsplitSet, "a split that cannot be made says why") {
  const fs::path out = path() / "out";
  CHECK_THROWS_WITH(split_dataset({data}, data / "out", {}), ContainsSubstring("inside the data set"));
  CHECK_THROWS_WITH(split_dataset({data}, path(), {}), ContainsSubstring("already holds files"));
  CHECK_THROWS_WITH(split_dataset({data}, out, {.group_pattern = "("}), ContainsSubstring("not a regular expression"));
  CHECK_THROWS_WITH(split_dataset({data}, out, {.group_pattern = "^row"}), ContainsSubstring("matches no file name"));
  CHECK_THROWS_WITH(split_dataset({data}, out, {.group_pattern = "^plant"}), ContainsSubstring("too few"));
  CHECK(parse_ratio("0.8:0.2") == std::array<double, 3>{0.8, 0.2, 0});
  for (const char* ratio : {"8", "8:x", "8:-1:1", "1:1:1:1"})
    CHECK_THROWS_WITH(parse_ratio(ratio), ContainsSubstring("8:1:1"));
}

}  // namespace floret::dataset
