#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dataset/shots.hpp"
#include "dataset/split/split.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

struct SplitInputs : TemporaryFolder {
  using Names = std::vector<std::string>;
  int images = 0;

  /// Four different pictures, named from 0 in every folder.
  void add(const std::string& image_folder, const std::string& label_folder, const std::string& rows) {
    for (int i = 0; i < 4; ++i) {
      write(fmt::format("{}/{}.jpg", image_folder, i), test::jpeg(images));
      write(fmt::format("{}/{}.txt", label_folder, i), rows);
      ++images;
    }
  }

  Dataset split(const Names& sources) const {
    std::vector<fs::path> paths;
    for (const std::string& source : sources) paths.push_back(path() / source);
    return read_dataset(split_dataset(paths, path() / "out", {.ratio = {1, 1, 0}}).descriptor, {});
  }

  /// How many label files hold each text.
  static std::map<std::string, int> label_texts(const Dataset& dataset) {
    std::map<std::string, int> counts;
    for (const auto& entry : dataset.splits)
      for (const Sample& sample : entry.second) ++counts[read_file(sample.label_file)];
    return counts;
  }
};

const std::string row_of_class_1 = "1 0.5 0.5 0.2 0.2\n";

}  // namespace

TEST_CASE_METHOD(SplitInputs, "several sources are pooled, and their classes are matched by name") {
  add("may", "may", row_of_class_1);
  write("may/classes.txt", "bud\nbloom\n");
  add("june/images/train", "june/labels/train", "0 0.1 0.1 0.9 0.1 0.5 0.7\r\n\r\n1.0,0.3,0.3,0.1,0.1");
  write("june/data.yaml", "train: images/train\nnames: [wilted, bud]");
  add("soil", "soil", "");
  const Dataset dataset = split({"may", "june/data.yaml", "soil", "may"});
  CHECK(dataset.names == Names{"bud", "bloom", "wilted"});
  CHECK(label_texts(dataset) == std::map<std::string, int>{{row_of_class_1, 4},
                                                           {"2 0.1 0.1 0.9 0.1 0.5 0.7\n0,0.3,0.3,0.1,0.1\n", 4},
                                                           {"", 4}});
}

TEST_CASE_METHOD(SplitInputs, "crowd regions follow their image and their class") {
  add("may", "may", row_of_class_1);
  write("may/classes.txt", "bud\nbloom\n");
  add("june", "june", row_of_class_1);
  write("june/classes.txt", "bloom\nbud\n");
  write("june/2.crowds", "0 0.25 0.25 0.5 0.5\n");
  std::vector<Sample> crowded;
  for (const auto& entry : split({"may", "june"}).splits)
    for (const Sample& sample : entry.second)
      if (!sample.crowds.empty()) crowded.push_back(sample);
  REQUIRE(crowded.size() == 1);
  CHECK((read_file(crowded[0].image) == read_file(path() / "june/2.jpg")));
  CHECK(crowded[0].crowds.at(0).class_id == 1);
  CHECK(crowded[0].crowds.at(0).box.x2 == 0.5F);
}

TEST_CASE_METHOD(SplitInputs, "sources without class names pool with each other, but not with named ones") {
  add("may", "may", row_of_class_1);
  add("june", "june", "2 0.5 0.5 0.2 0.2\n");
  add("july", "july", row_of_class_1);
  write("july/classes.txt", "bud\nbloom\n");
  CHECK_THROWS_WITH(split({"may", "july"}), ContainsSubstring("may: its classes have no names"));
  CHECK_THROWS_WITH(split({}), ContainsSubstring("at least one path"));
  const Dataset dataset = split({"may", "june"});
  CHECK(dataset.names == Names{"0", "1", "2"});
  CHECK(label_texts(dataset).at(row_of_class_1) == 4);
}

TEST_CASE_METHOD(SplitInputs, "a folder inside a data set keeps that set's class names") {
  add("set/images/train", "set/labels/train", row_of_class_1);
  if (GENERATE(true, false))
    write("set/data.yaml", "train: images/train\nnames: [bud, bloom]");
  else
    write("set/classes.txt", "bud\nbloom\n");
  CHECK(split({GENERATE("set/images", "set/images/train")}).names == Names{"bud", "bloom"});
}

TEST_CASE_METHOD(SplitInputs, "another set's data.yaml in a parent folder names no class") {
  add("other", "other", row_of_class_1);
  add("mine", "mine", row_of_class_1);
  write("data.yaml", "train: other\nnames: [cat, dog]");
  CHECK(split({"mine"}).names == Names{"0", "1"});
}

TEST_CASE_METHOD(SplitInputs, "a data.yaml is split before its splits exist") {
  const std::string keys = GENERATE("train: images/train\nval: images/val\ntest: images/test\n",
                                    "train: train.txt\nval: val.txt\n", "train: images\nval: valid\n", "");
  add("set/images", "set/labels", row_of_class_1);
  if (GENERATE(true, false)) fs::create_directories(path() / "set/images/train");
  write("set/data.yaml", keys + "names: [bud, bloom]");
  const Dataset dataset = split({"set/data.yaml"});
  CHECK(dataset.names == Names{"bud", "bloom"});
  CHECK(label_texts(dataset).at(row_of_class_1) == 4);
}

TEST_CASE_METHOD(SplitInputs, "a data.yaml with no images, or with part of a split missing, is refused") {
  write("set/data.yaml", "train: [may, june]\nnames: [bud, bloom]");
  CHECK_THROWS_WITH(split({"set"}), ContainsSubstring("cannot find may"));
  add("set/may", "set/may", row_of_class_1);
  CHECK_THROWS_WITH(split({"set"}), ContainsSubstring("cannot find june"));
}

}  // namespace floret::dataset
