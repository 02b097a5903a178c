#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <fstream>

#include "core/process.hpp"
#include "dataset/convert/coco_results.hpp"
#include "dataset/tags.hpp"
#include "formats/tokens.hpp"
#include "support/datasets.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::vector<dataset::Sample> four_samples() {
  return {{"/set/val/007.jpg"}, {"/set/val/a/row, 1.JPG"}, {"/set/val/a/twin.png"}, {"/set/val/b/twin.png"}};
}

}  // namespace

TEST_CASE("a table of tags reads the same however it was saved") {
  const floret::TemporaryFolder folder;
  const std::string text = GENERATE(
      "image,weather,far\n007.jpg,sun,no\n\"row, "
      "1.JPG\",rain,\na/twin.png,sun,no\nb/twin.png,sun,no\nother.jpg,fog,no\n",
      "\xEF\xBB\xBFsep=;\r\nimage;weather;far;;\r\n7;sun;no;;\r\n;;;;\r\nrow, 1;rain\r\nC:\\x\\a\\twin.png; Sun "
      ";no\r\nb\\twin;SUN;no",
      "image,weather,far\n7,sun\u00a0,no\n\"row,\u00a01\",rain,\na/twin,sun,no\nb/twin,sun,no",
      "Photo,Conditions,\nimage,weather,far\n7,sun,no\n\"row, 1\",rain,\na/twin,sun,no\nb/twin,sun,no",
      "# my notes, kept\nField trial\n\nweather\tFile\tfar\rsun\t007\tno\rrain\tROW, "
      "1.jpg\t\rsun\ta/twin\tno\rsun\tb/twin\tno\rfog\ttrain/007.jpg\tno\r",
      R"("","image","weather","far")"
      "\n"
      R"("1","007.jpg","sun","no")"
      "\n"
      R"("2","row, 1.JPG","rain","")"
      "\n"
      R"("3","a/twin.png","sun","no")"
      "\n"
      R"("4","b/twin.png","sun","no")");
  std::vector<std::string> found;
  for (const auto& [column, value, images] : dataset::read_tags(folder.write("tags.csv", text), four_samples())) {
    found.push_back(fmt::format("{}={}:", column, value));
    for (const std::size_t image : images) found.back() += std::to_string(image);
  }
  CHECK(found == std::vector<std::string>{"weather=sun:023", "weather=rain:1", "far=no:023", "far=:1"});
}

TEST_CASE("a table of tags that could be misread is refused") {
  const floret::TemporaryFolder folder;
  const auto [text, cause] =
      GENERATE(table<std::string, std::string>({{"007.jpg,sun\n", "header"},
                                                {"", "header"},
                                                {"image,w\n7,bew\xF6lkt\n", "not UTF-8"},
                                                {"image,w\ntwin.png,sun\n", "line 2: the image 'twin.png' could be"},
                                                {"image,w\n7,sun\n007.jpg,rain\n", "other tags in line 2"},
                                                {"image,w\n7,sun,dry\n", "line 2: 3 fields"},
                                                {"image,w\n7,\"sun\n", "never closed"},
                                                {"image,w\nx.jpg,sun\n", "names no image"}}));
  CHECK_THROWS_WITH(dataset::read_tags(folder.write("tags.csv", text), four_samples()), ContainsSubstring(cause));
}

TEST_CASE("COCO results in fractions of the image are refused") {
  const floret::TemporaryFolder folder;
  const fs::path file = folder.write(
      "results.json", R"([{"image_id": 7, "category_name": "bud", "bbox": [0.25, 0.5, 0.2, 0.25], "score": 0.5}])");
  CHECK_THROWS_WITH(dataset::read_coco_results({file}, four_samples(), {"bud"}),
                    ContainsSubstring("look like fractions"));
}

TEST_CASE("COCO results are read as each tool numbers them, or refused") {
  const floret::TemporaryFolder folder;
  const auto read = [&](const std::string& entries, const std::string& labels = "") {
    return dataset::read_coco_results(
        {folder.write("results.json", entries), labels.empty() ? "" : folder.write("labels.json", labels)},
        four_samples(), {"bud", "bloom", "wilted"});
  };
  const auto one = [](const std::string& ids, const std::string& rest = R"("bbox": [1, 2, 3, 4], "score": 0.5)") {
    return "[{" + ids + ", " + rest + "}]";
  };
  const std::vector<Detection> found = read(one(R"("image_id": 7, "category_id": 0)"))[0];
  REQUIRE(found.size() == 1);
  CHECK(found[0].box == Box{1, 2, 4, 6});
  CHECK(found[0].class_id == 0);
  CHECK(read(one(R"("image_id": "row, 1", "category_id": 3)"))[1].at(0).class_id == 2);
  const std::string labels =
      R"({"images": [{"id": 7, "file_name": "b/twin.png"}], "categories": [{"id": 0, "name": "bloom"}]})";
  CHECK(read(one(R"("image_id": 7, "category_id": 0)"), labels)[3].at(0).class_id == 1);
  CHECK(read("[]").size() == 4);

  CHECK_THROWS_WITH(read(one(R"("image_id": 7, "category_id": 1)")), ContainsSubstring("from 0 or from 1"));
  CHECK_THROWS_WITH(read(one(R"("image_id": 8, "category_id": 0)")), ContainsSubstring("--coco-labels"));
  CHECK_THROWS_WITH(read(one(R"("image_id": 7, "category_id": 5)"), labels),
                    ContainsSubstring("category_id '5' is not defined"));
  CHECK_THROWS_WITH(read(one(R"("image_id": 7, "category_id": 0)", R"("bbox": [1, 2, 3, 4])")),
                    ContainsSubstring("entry 0: score is missing"));
  CHECK_THROWS_WITH(read(one(R"("image_id": 7, "category_id": 0)", R"("bbox": [1, 2, 3, 4], "score": 87)")),
                    ContainsSubstring("from 0 to 1"));
  CHECK_THROWS_WITH(read("{}"), ContainsSubstring("must be a list"));
}

TEST_CASE("the cherry script builds its set from local repositories") {
  const floret::TemporaryFolder folder;
  const std::string list = read_file(source_file("datasets/cherry/tiles.txt"));
  const std::string image = jpeg(0);
  std::map<std::string, std::size_t> counts;
  for (const std::string_view line : formats::lines_of(list)) {
    const std::vector<std::string_view> words = formats::fields_of(line, " ");
    for (std::size_t i = 2; words[0] != "#" && i < words.size(); ++i) {
      const std::string source = words[1] < "IMGP9" ? "a b" : "c";
      const std::string tile = fmt::format("{}_{}", words[1], words[i]);
      fs::create_directories(folder / source / "data/images");
      fs::create_directories(folder / source / "data/labels");
      std::ofstream(folder / source / "data/images" / (tile + ".jpg")) << image;
      if (i > 2) std::ofstream(folder / source / "data/labels" / (tile + ".txt")) << "0 0.5 0.5 0.1 0.2\r\n\r\n";
      ++counts[std::string(words[0])];
    }
  }
  CHECK(counts == std::map<std::string, std::size_t>{{"train", 640}, {"val", 192}});
  for (const char* source : {"a b", "c"})
    REQUIRE(
        run_program(
            {"sh", "-c",
             R"(cd "$0" && git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm t)",
             folder / source})
            .status == 0);
  const auto build = [&](const char* out, const char* second) {
    return run_program({source_file("datasets/cherry/build.sh"), folder / out, "file://" + (folder / "a b").string(),
                        "file://" + (folder / second).string() + "#HEAD"});
  };
  REQUIRE(build("cherry", "c").status == 0);
  const dataset::Dataset dataset = dataset::read_dataset(folder / "cherry", {});
  CHECK(dataset.names == std::vector<std::string>{"cherry_bbch72", "cherry_bbch81"});
  for (const auto& [split, samples] : dataset.splits) {
    CHECK(samples.size() == counts.at(split));
    CHECK(std::ranges::all_of(samples, [](const dataset::Sample& sample) {
      return !sample.label_file.empty() &&
             (sample.labels.empty() || sample.labels[0].class_id == (sample.image.filename() >= "IMGP9"));
    }));
    CHECK(std::ranges::count_if(samples, [](const dataset::Sample& sample) { return sample.labels.size() == 1; }) >
          100);
  }
  CHECK_THAT(build("cherry", "c").err, ContainsSubstring("exists"));
  CHECK_THAT(build("half", "a b").err, ContainsSubstring("neither repository has IMGP9"));
  CHECK_FALSE(fs::exists(folder / "half"));
}

TEST_CASE("the safflower descriptors read a set that is laid out as they say") {
  const auto [name, last_class] =
      GENERATE(table<std::string, std::string>({{"wed-yolo", "Flower_shedding_period"}, {"msdp-net", "BH"}}));
  const floret::TemporaryFolder folder;
  fs::copy_file(source_file("datasets/safflower-" + name + ".yaml"), folder / "data.yaml");
  for (const std::string split : {"train", "val", "test"}) {
    folder.write("images/" + split + "/a.jpg", jpeg(split.size()));
    folder.write("labels/" + split + "/a.txt", "1 0.5 0.5 0.1 0.1\n");
  }
  const dataset::Dataset dataset = dataset::read_dataset(folder.path(), {});
  CHECK(dataset.splits.size() == 3);
  CHECK(dataset.names.back() == last_class);
}

}  // namespace floret::test
