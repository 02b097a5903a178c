#include "dataset/convert/convert.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "dataset/image_store.hpp"
#include "support/datasets.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

/// Its pictures are 96x64.
struct AnnotatedSet : TemporaryFolder {
  Dataset convert(const std::string& source, const ConvertOptions& options = {}) const {
    fs::remove_all(path() / "out");
    return read_dataset(convert_dataset(path() / source, path() / "out", options).descriptor, {});
  }

  /// The labels of the first training image in "set".
  std::vector<Label> first_labels(const ConvertOptions& options = {}) const {
    return convert("set", options).splits.at("train").at(0).labels;
  }
};

void check_pixels(const Label& label, const cv::Rect2f& expected) {
  const Box box = scaled(label.box, 96, 64);
  const cv::Vec4f found{box.x1, box.y1, box.width(), box.height()};
  INFO(found << " is not " << expected);
  CHECK(cv::norm(found - cv::Vec4f{expected.x, expected.y, expected.width, expected.height}, cv::NORM_INF) < 1e-3);
}

cv::Rect2f turned_bounds(float degrees) {
  std::vector<cv::Point2f> corners(4);
  cv::RotatedRect({48, 32}, {40, 10}, degrees).points(corners.data());
  const auto [left, right] = std::ranges::minmax(corners, {}, &cv::Point2f::x);
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &cv::Point2f::y);
  return {left.x, top.y, right.x - left.x, bottom.y - top.y};
}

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

TEST_CASE_METHOD(AnnotatedSet, "CVAT's turned box becomes its bounds") {
  write("set/a.jpg", test::jpeg(1));
  write("set/a.json", to_text(coco_file("a.jpg", R"([
      {"image_id": 7, "category_id": 9, "bbox": [28, 27, 40, 10], "segmentation": [], "attributes": {"rotation": 110}},
      {"image_id": 7, "category_id": 9, "bbox": [28, 27, 40, 10], "attributes": {"rotation": 0.0}}])")));
  check_pixels(first_labels().at(0), turned_bounds(110));
  check_pixels(first_labels().at(1), {28, 27, 40, 10});
}

TEST_CASE_METHOD(AnnotatedSet, "Roboflow's parent category is no class, but an unused one is") {
  const std::string parent = GENERATE("flowers", "bud");
  Json file = coco_file("a.jpg", R"([{"image_id": 7, "category_id": 2, "bbox": [0, 0, 48, 16]}])");
  file["categories"] = {{{"id", 0}, {"name", parent}, {"supercategory", "none"}},
                        {{"id", 1}, {"name", "bloom"}, {"supercategory", parent}},
                        {{"id", 2}, {"name", "bud"}, {"supercategory", parent}},
                        {{"id", 3}, {"name", "leaf"}, {"supercategory", "none"}}};
  write("set/a.jpg", test::jpeg(1));
  write("set/a.json", to_text(file));
  CHECK(convert("set").names == std::vector<std::string>{"bloom", "bud", "leaf"});
  CHECK(first_labels().at(0).class_id == 1);
}

TEST_CASE_METHOD(AnnotatedSet, "masks that a tool flags as crowds are objects") {
  Json file = coco_file("a.jpg", R"([{"image_id": 7, "category_id": 9, "bbox": [0, 0, 48, 16], "iscrowd": 1,
      "segmentation": {"counts": [0, 16], "size": [64, 96]}, "attributes": {"occluded": false}}])");
  write("set/a.jpg", test::jpeg(1));
  write("set/a.json", to_text(file));
  const std::vector<Label> expected{{{0, 0, 0.5, 0.25}, 0}};
  CHECK(first_labels() == expected);

  file["annotations"][0].erase("attributes");
  write("set/a.json", to_text(file));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("1 of 1 annotations have iscrowd"));
  CHECK(first_labels({.crowds = CrowdMeaning::objects}) == expected);
}

TEST_CASE_METHOD(AnnotatedSet, "crowd regions reach the scoring of a converted set") {
  write("set/a.jpg", test::jpeg(1));
  write("set/a.json", to_text(coco_file("a.jpg", R"([{"image_id": 7, "category_id": 9, "bbox": [0, 0, 48, 16]},
      {"image_id": 7, "category_id": 10, "bbox": [48, 32, 24, 16], "iscrowd": 1}])")));
  ImageStore images(convert("set").splits.at("train"), {Shrink::stored, {96, 64}}, make_budget(0));
  images.add(0, test::picture(1));
  const ImageResult result = images.labelled(0, {});
  CHECK(result.truth == std::vector<Label>{{{0, 0, 48, 16}, 0}});
  CHECK(result.crowds == std::vector<Label>{{{48, 32, 72, 48}, 1}});
}

TEST_CASE_METHOD(AnnotatedSet, "COCO boxes may be fractions, if all are") {
  Json file = coco_file("a.jpg", R"([{"image_id": 7, "category_id": 9, "bbox": [0.25, 0.5, 0.125, 0.25]}])");
  write("set/a.jpg", test::jpeg(1));
  write("set/a.json", to_text(file));
  CHECK(first_labels() == std::vector<Label>{{{0.25, 0.5, 0.375, 0.75}, 0}});

  write("set/b.jpg", test::jpeg(2));
  write("set/b.json", to_text(coco_file("b.jpg", R"([{"image_id": 7, "category_id": 9, "bbox": [0, 0, 48, 16]}])")));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("boxes of a.jpg look like fractions"));
}

TEST_CASE_METHOD(AnnotatedSet, "a photo that EXIF turns needs evidence of how the tool showed it") {
  const std::string boxes = R"([{"image_id": 7, "category_id": 9, "bbox": [0, 0, 48, 16]}])";
  write("set/a.json", to_text(coco_file("a.jpg", boxes)));
  write("set/a.jpg", test::with_exif(test::jpeg(1), 3));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("EXIF orientation 3") && ContainsSubstring("--exif stored"));
  CHECK(first_labels({.exif = ExifView::upright}).at(0).box == Box{0, 0, 0.5, 0.25});
  CHECK(first_labels({.exif = ExifView::stored}).at(0).box == Box{0.5, 0.75, 1, 1});

  // The size of a second photo, which is stored on its side, shows that the tool turned it.
  write("set/b.json", to_text(coco_file("b.jpg", boxes)));
  write("set/b.jpg", test::with_exif(test::encoded(test::picture(2, {64, 96}), ".jpg"), 6));
  CHECK(first_labels().at(0).box == Box{0, 0, 0.5, 0.25});

  // A quarter turn clockwise takes the top left corner to the top right.
  write("set/a.jpg", test::with_exif(test::jpeg(1), 6));
  CHECK(first_labels({.exif = ExifView::stored}).at(0).box == Box{0.75, 0, 1, 0.5});
}

TEST_CASE_METHOD(AnnotatedSet, "LabelMe's shapes become their bounds") {
  write("set/test_plot.jpg", test::with_exif(test::jpeg(1), 3));
  write("set/zero.jpg", test::jpeg(2));
  write("set/test_plot.json", R"({"version": "5.4.1", "imagePath": "..\\stale.jpg", "imageData": null,
      "imageWidth": 96, "imageHeight": 64, "shapes": [
      {"label": "wilted", "shape_type": "rectangle", "group_id": null, "points": [[40, 30], [10, 20]]},
      {"label": "bud", "points": [[5, 9], [20.5, 2], [11, 30]]},
      {"label": "bud", "shape_type": "circle", "points": [[50, 40], [53, 44]]},
      {"label": "bud", "shape_type": "polygon", "group_id": 1, "points": [[60, 5], [70, 5], [65, 10]]},
      {"label": "bud", "shape_type": "polygon", "group_id": 1, "points": [[80, 15], [90, 15], [85, 25]]},
      {"label": "stalk", "shape_type": "point", "group_id": 1, "points": [[3, 3]]}]})");
  Dataset dataset;
  CHECK_THAT(test::logged_by([&] { dataset = convert("set"); }), ContainsSubstring("left out the point 'stalk'"));
  CHECK(dataset.names == std::vector<std::string>{"bud", "wilted"});
  REQUIRE(dataset.splits.at("train").size() == 2);
  const std::vector<Label>& labels = dataset.splits.at("train")[0].labels;
  REQUIRE(labels.size() == 4);
  CHECK(labels[0].class_id == 1);
  check_pixels(labels[0], {10, 20, 30, 10});
  check_pixels(labels[1], {5, 2, 15.5, 28});
  check_pixels(labels[2], {45, 35, 10, 10});
  check_pixels(labels[3], {60, 5, 30, 20});

  write("set/zero.json", R"({"imagePath": "zero.jpg", "shapes": [{"label": "bud", "points": [[1], [2, 3]]}, 5]})");
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("zero.json: shapes[0]: a point is '[1]'") &&
                                        ContainsSubstring("shapes[1]: label is missing"));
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
  write("set/Annotations/b.xml", voc_file("bud\u00a0&amp; leaf", "72", "0"));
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

TEST_CASE_METHOD(AnnotatedSet, "VOC's turned boxes become their bounds") {
  write("set/a.jpg", test::jpeg(1));
  write("set/a.xml", R"(<annotation><object><name>pod</name>
      <bndbox><xmin>28</xmin><ymin>27</ymin><xmax>68</xmax><ymax>37</ymax></bndbox>
      <attributes><attribute><name>rotation</name><value>80.0</value></attribute></attributes></object>
      <object><name>pod</name>
      <robndbox><cx>48</cx><cy>32</cy><w>40</w><h>10</h><angle>0.5235988</angle></robndbox></object></annotation>)");
  check_pixels(first_labels().at(0), turned_bounds(80));
  check_pixels(first_labels().at(1), turned_bounds(30));
}

TEST_CASE_METHOD(AnnotatedSet, "a VOC name in an undeclared code page is refused") {
  write("set/a.jpg", test::jpeg(1));
  write("set/a.xml", voc_file("\xBA\xEC\xBB\xA8"));
  CHECK_THROWS_WITH(convert("set"), ContainsSubstring("a.xml:4: a class name is not UTF-8"));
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

}  // namespace floret::dataset
