#include "data/convert.hpp"

#include <fmt/format.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "fixtures.hpp"

namespace floret {
namespace {
using Catch::Matchers::ContainsSubstring;

/// Its pictures are 96x64.
struct AnnotatedSet : test::TemporaryFolder {
  Dataset convert(const std::string& source, const ConvertOptions& options = {}) const {
    fs::remove_all(path() / "out");
    return read_dataset(convert_dataset(path() / source, path() / "out", options).descriptor, {});
  }
};

Json coco_file(const std::string& image, const std::string& annotations) {
  return {{"images", {{{"id", 7}, {"file_name", image}, {"width", 96}, {"height", 64}}}},
          {"categories", {{{"id", 10}, {"name", "<bloom>"}}, {{"id", 9}, {"name", 1}}}},
          {"annotations", parse_json(annotations, "test")}};
}

}  // namespace

TEST_CASE_METHOD(AnnotatedSet, "COCO files become splits, with classes in the order of their ids") {
  write("set/train2017/a.jpg", test::jpeg(1));
  write("set/val2017/a.jpg", test::jpeg(2));
  write("set/annotations/instances_train2017.json", "\xEF\xBB\xBF" + to_text(coco_file("a.jpg", R"([
      {"image_id": 7, "category_id": 10, "bbox": [24, 16, 48, 16]},
      {"image_id": 7, "category_id": 10, "bbox": [0, 0, 96, 64], "iscrowd": 1}])")));
  write("set/annotations/instances_val2017.json",
        to_text(
            coco_file("D:\\photos\\A.JPG", R"([{"image_id": "7", "category_id": 9.0, "bbox": ["48", 32, 99, 32]}])")));
  const Dataset dataset = convert("set");
  CHECK(dataset.names == std::vector<std::string>{"1", "<bloom>"});
  CHECK(dataset.splits.at("train").at(0).labels == std::vector<Label>{{{0.25, 0.25, 0.75, 0.5}, 1}});
  CHECK(dataset.splits.at("val").at(0).labels == std::vector<Label>{{{0.5, 0.5, 1, 1}, 0}});
  CHECK(read_file(dataset.splits.at("val").at(0).image) == test::jpeg(2));
  CHECK(convert("set/annotations/instances_val2017.json").splits.size() == 1);
}

TEST_CASE_METHOD(AnnotatedSet, "random COCO boxes come back within a thousandth of a pixel") {
  write("set/a.jpg", test::jpeg(1));
  Random random{4};
  Json boxes;
  for (int i = 0; i < 200; ++i)
    boxes.push_back(
        {{"image_id", 7},
         {"category_id", 9 + random.below(2)},
         {"bbox", {random.uniform(0, 60), random.uniform(0, 40), random.uniform(1, 36), random.uniform(1, 24)}}});
  write("set/boxes.json", to_text(coco_file("a.jpg", to_text(boxes))));
  const std::vector<Label> labels = convert("set/boxes.json").splits.at("train").at(0).labels;
  REQUIRE(labels.size() == boxes.size());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Box box = scaled(labels[i].box, 96, 64);
    CHECK(cv::norm(std::vector<double>{box.x1, box.y1, box.width(), box.height()},
                   boxes[i]["bbox"].get<std::vector<double>>(), cv::NORM_INF) < 1e-3);
    CHECK(labels[i].class_id + 9 == boxes[i]["category_id"]);
  }
}

TEST_CASE_METHOD(AnnotatedSet, "every fault of a COCO file is listed, and nothing is written") {
  write("set/a.json", to_text(coco_file("gone.jpg", R"([{"image_id": 8, "category_id": 9, "bbox": [1, 1, 1, 1]},
      {"image_id": 7, "category_id": 0, "bbox": [1, 1, 1, 1]}, {"bbox": [1]}, 5])")));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("annotations[0]: image_id '8' is not defined") &&
                                        ContainsSubstring("annotations[1]: category_id '0'") &&
                                        ContainsSubstring("annotations[2]: bbox is '[1]'") &&
                                        ContainsSubstring("annotations[3]: bbox is missing") &&
                                        ContainsSubstring("cannot find the image 'gone.jpg'"));
  CHECK_FALSE(fs::exists(path() / "out"));
  write("set/a.json", "[]");
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("holds no Pascal VOC"));
}

TEST_CASE_METHOD(AnnotatedSet, "boxes follow a resized image, but not one that EXIF turns") {
  write("set/a.json", to_text(coco_file("a.jpg", R"([{"image_id": 7, "category_id": 9, "bbox": [0, 0, 48, 16]}])")));
  write("set/a.jpg", test::encoded(test::picture(1, {192, 128}), ".jpg"));
  CHECK(convert("set").splits.at("train").at(0).labels.at(0).box == Box{0, 0, 0.5, 0.25});
  write("set/a.jpg", test::with_exif(test::jpeg(1), 6));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("64x96 upright") && ContainsSubstring("EXIF"));
}

TEST_CASE_METHOD(AnnotatedSet, "what a conversion leaves out or doubts is logged") {
  Json file = coco_file("a.jpg", R"([{"image_id": 7, "category_id": 9, "bbox": [0, 0, 48, 16]},
      {"image_id": 7, "category_id": 9, "bbox": [0, 0, 9, 9], "iscrowd": true}])");
  file["categories"] = {{{"id", 9}, {"name", "full bloom"}}, {{"id", 10}, {"name", " Full_bloom"}}};
  write("set/a.json", to_text(file));
  write("set/a.jpg", test::jpeg(1));
  write("set/b.jpg", test::jpeg(2));
  CHECK_THAT(test::logged_by([&] { convert("set"); }), ContainsSubstring("'full bloom' and 'Full_bloom'") &&
                                                           ContainsSubstring("left out 1 crowd") &&
                                                           ContainsSubstring("left out 1 images"));
}

#ifdef FLORET_WITH_PUGIXML
namespace {

std::string voc_file(const std::string& name, const std::string& xmax = "72", const std::string& width = "96") {
  return fmt::format(
      "<?xml version=\"1.0\"?>\r\n<annotation><filename>stale.jpg</filename>\r\n"
      "<size><width>{}</width><height>64</height></size>\r\n"
      "<object><name> {} </name><part><name>petal</name></part>\r\n"
      "<bndbox><xmin>24</xmin><ymin>16.0</ymin><xmax>{}</xmax><ymax>32</ymax></bndbox></object></annotation>",
      width, name, xmax);
}

}  // namespace

TEST_CASE_METHOD(AnnotatedSet, "VOC's layout converts with its image sets") {
  for (const char* name : {"a", "b", "c"}) write(fmt::format("set/JPEGImages/{}.jpg", name), test::jpeg(name[0]));
  write("set/SegmentationClass/a.png", "mask");
  write("set/Annotations/a.xml", voc_file("红花"));
  write("set/Annotations/b.xml", voc_file("bud &amp; leaf", "72", "0"));
  write("set/ImageSets/Main/val.txt", "b\r\n");
  const Dataset dataset = convert("set");
  CHECK(dataset.names == std::vector<std::string>{"bud & leaf", "红花"});
  REQUIRE(dataset.splits.at("train").size() == 2);
  CHECK(dataset.splits.at("train")[0].labels == std::vector<Label>{{{0.25, 0.25, 0.75, 0.5}, 1}});
  CHECK(dataset.splits.at("train")[1].labels.empty());
  CHECK(dataset.splits.at("val").at(0).labels == std::vector<Label>{{{0.25, 0.25, 0.75, 0.5}, 0}});
  CHECK(convert("set/Annotations", {.names = write("names.txt", "wilted\n红花")}).names ==
        std::vector<std::string>{"wilted", "红花", "bud & leaf"});
}

TEST_CASE_METHOD(AnnotatedSet, "faults of VOC files are listed with their lines") {
  for (const char* name : {"a", "b", "c"}) write(fmt::format("set/{}.jpg", name), test::jpeg(1));
  write("set/a.xml", voc_file("bud", "wide"));
  write("set/b.xml", voc_file("bud", "3"));
  write("set/c.xml", voc_file("bud").substr(0, 100));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("a.xml:4: <xmax> is 'wide'") &&
                                        ContainsSubstring("b.xml:4: the box has a negative width") &&
                                        ContainsSubstring("c.xml:3: not valid XML"));
}
#else
TEST_CASE_METHOD(AnnotatedSet, "a build without pugixml says that it cannot read VOC") {
  write("set/a.xml", "<annotation/>");
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("without pugixml"));
}
#endif

}  // namespace floret
