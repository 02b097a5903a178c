#include <floret/settings.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include "augment/expand.hpp"
#include "dataset/check/check.hpp"
#include "dataset/shots.hpp"
#include "dataset/split/split.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

/// Every image is a different picture, so only names can relate them.
struct NamedSet : TemporaryFolder {
  fs::path data = path() / "set";
  int images = 0;

  void add(const std::string& stem) {
    test::write_labelled(*this, "set/" + stem, test::picture(images));
    ++images;
  }

  std::map<std::string, std::string> split_anew(const SplitOptions& options) const {
    return test::splits_by_stem(split_dataset({data}, path() / "out", options).descriptor);
  }
};

/// How many of the names before `mark` lie in more than one split.
int photos_torn_apart(const std::map<std::string, std::string>& split_of, const std::string& mark) {
  std::map<std::string, std::set<std::string>> splits;
  for (const auto& [stem, split] : split_of) splits[stem.substr(0, stem.rfind(mark))].insert(split);
  return std::ranges::count_if(splits, [](const auto& entry) { return entry.second.size() > 1; });
}

}  // namespace

TEST_CASE_METHOD(NamedSet, "Roboflow's copies of a photo are reported and kept together") {
  for (int photo = 0; photo < 10; ++photo)
    for (int copy = 0; copy < 3; ++copy)
      add(fmt::format("{}/p{}_jpg.rf.{:032x}", photo < 4 && copy == 0 ? "valid" : "train", photo, images));
  CHECK(check_dataset(data).leaks.size() == 4);
  CHECK(photos_torn_apart(split_anew({.ratio = {7, 3, 0}}), ".rf.") == 0);
}

TEST_CASE_METHOD(NamedSet, "floret's copies leak by name, but namesakes and dates do not") {
  for (const char* stem : {"train/a", "val/a_aug1", "train/b_aug1", "val/b_aug2_aug1", "train/c_aug3-2", "val/c"})
    add(stem);
  for (const char* stem : {"train/1", "train/1_aug1", "val/1", "val/1_aug1", "train/d_aug2023", "val/d_aug2024"})
    add(stem);
  std::set<std::string> leaked;
  for (const Leak& leak : check_dataset(data).leaks) leaked.insert(leak.image.stem());
  CHECK(leaked == std::set<std::string>{"a_aug1", "b_aug2_aug1", "c"});
}

TEST_CASE_METHOD(NamedSet, "splitting after data augment keeps each photo with its copies") {
  for (int photo = 0; photo < 30; ++photo) add(fmt::format("{}/p{}", photo < 27 ? "train" : "val", photo));
  augment::ExpandOptions options;
  SettingTable table;
  options.declare(table);
  table.apply(load_config("expansions", "msdp-net"), "msdp-net");
  data = augment::expand_dataset(data, path() / "expanded", options).descriptor;
  const auto split_of = split_anew({.ratio = {2, 1, 1}});
  CHECK(split_of.size() == 57);
  CHECK(photos_torn_apart(split_of, "_aug") == 0);
}

TEST_CASE_METHOD(NamedSet, "prefixes that the old splits kept apart stay together") {
  const std::string form = GENERATE("IMGP{}_{}", "DSC_{}_tree_{}", "COCO_train2014_{}_{}");
  for (int photo = 0; photo < 12; ++photo)
    for (int tile = 0; tile < 4; ++tile)
      add((photo % 4 == 0 ? "val/" : "train/") + fmt::format(fmt::runtime(form), photo, tile));
  const auto split_of = split_anew({.ratio = {1, 1, 1}});
  CHECK(photos_torn_apart(split_of, "_") == 0);
  CHECK(std::ranges::count(split_of | std::views::values, "test") == 16);
}

TEST_CASE_METHOD(NamedSet, "a prefix that names a split or a camera is no group") {
  const auto [in_train, in_val] = GENERATE(std::pair{"train2017", "val2017"}, std::pair{"IMG", "DSC"});
  for (int i = 0; i < 10; ++i) {
    add(fmt::format("train/{}_{}", in_train, i));
    add(fmt::format("val/{}_{}", in_val, i));
  }
  CHECK(std::ranges::count(split_anew({}) | std::views::values, "train") == 16);
}

TEST_CASE_METHOD(NamedSet, "prefixes too few for the ratio are an error that --group overrides") {
  for (int i = 0; i < 30; ++i) add(fmt::format("{}/visit{}_{}", i < 20 ? "train" : "val", i / 10, i));
  CHECK_THROWS_WITH(split_anew({}), ContainsSubstring("'visit0'") && ContainsSubstring("--group"));
  CHECK(std::ranges::count(split_anew({.group_pattern = ".*"}) | std::views::values, "train") == 24);
}

TEST_CASE("splitting cherry anew keeps the tiles of each photo together") {
  const TemporaryFolder folder;
  const WrittenDataset written = split_dataset({test::shared_file("data/cherry")}, folder / "out", {});
  const auto split_of = test::splits_by_stem(written.descriptor);
  CHECK(split_of.size() == 832);
  CHECK(photos_torn_apart(split_of, "_") == 0);
  CHECK(std::abs(written.splits.at(0).images - 0.8 * 832) <= 2);
}

}  // namespace floret::dataset
