#include "dataset/check/check.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dataset/check/check_summary.hpp"
#include "image/image.hpp"
#include "support/datasets.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

struct CheckedSet : TemporaryFolder {
  fs::path data = write("set/data.yaml", "train: train\nval: val\ntest: test\nnames: ['<b>', '=\"x\",']");

  CheckedSet() {
    const cv::Mat photo = test::picture(1, {320, 160});
    cv::Mat mirrored;
    cv::flip(photo, mirrored, 1);
    write("set/train/a.jpg", test::encoded(photo, ".jpg"));
    write("set/train/a.txt", "0 0.5 0.5 0.5 0.01\n1 0.5 0.5 0.5 0.025\n1 0.25 0.25 0.25 0.5");  // 3.2, 8 and 160 px
    write("set/val/b.jpg", test::jpeg(2));
    write("set/val/b.txt", "0 1 0.5 0.5 0.5");
    write("set/test/c.png", test::encoded(mirrored, ".png"));
    write("set/test/c.txt", "0 0.5 0.5 0.5 0.5");
  }
};

}  // namespace

TEST_CASE_METHOD(CheckedSet, "the check counts classes and sizes, and names a leak with its original") {
  const CheckReport report = check_dataset(data);
  const Json json = parse_json(to_text(to_json(report)), "report");
  CHECK(json["splits"]["train"]["boxes"] == 3);
  CHECK(json["splits"]["val"]["clipped"] == 1);
  CHECK(json["classes"][1] ==
        Json{{"class", 1}, {"name", "=\"x\","}, {"boxes", {{"train", 2}, {"val", 0}, {"test", 0}}}});
  CHECK(json["box_sizes"]["under_px"] == Json{{"4", 1}, {"8", 1}, {"16", 2}, {"32", 2}});
  CHECK(json["problems"].empty());
  CHECK(json["leaks"] == Json::array({{{"image", path() / "set/test/c.png"},
                                       {"split", "test"},
                                       {"original", path() / "set/train/a.jpg"},
                                       {"original_split", "train"}}}));
  CHECK_THAT(to_table(report), ContainsSubstring("try a P2 head") && ContainsSubstring("Leaks: 1"));
  CHECK_FALSE(check_dataset(data, {.input = {1920, 1920}}).sizes.suggests_p2());
  CHECK_THROWS_WITH(check_dataset(data, {.input = {0, 0}}), ContainsSubstring("must be positive"));
}

TEST_CASE_METHOD(CheckedSet, "the check lists faults of labels, images and the descriptor instead of throwing") {
  write("set/val/b.txt", "\n0 50 50 5 5");
  write("set/train/a.jpg", test::jpeg(1).substr(0, 800));
  const Json problems = to_json(check_dataset(data))["problems"];
  REQUIRE(problems.size() == 2);
  CHECK(problems[0]["file"] == (path() / "set/val/b.txt").string());
  CHECK(problems[0]["line"] == 2);
  CHECK(problems[1]["message"] == "the image is truncated");
  write("set/data.yaml", "train: train\nnames: [a]\nnc: 2");
  CHECK(to_json(check_dataset(data))["problems"].at(0)["line"] == 3);
}

TEST_CASE_METHOD(CheckedSet, "a split that lacks most of its label files is an error until they are there") {
  write("set/val/d.jpg", test::jpeg(3));
  CHECK(check_dataset(data).problems.all().empty());  // half may be background
  write("set/val/e.jpg", test::jpeg(4));
  const Problems problems = check_dataset(data).problems;
  REQUIRE(problems.errors() == 1);
  CHECK_THAT(problems.all()[0].message, ContainsSubstring("the val split has no label file for 2 of its 3 images") &&
                                            ContainsSubstring("d.jpg") && ContainsSubstring("empty .txt file"));
  CHECK_THROWS_WITH(read_dataset(data, {"val"}), ContainsSubstring("2 of its 3 images"));
  write("set/val/d.txt", "");
  write("set/val/e.txt", "");
  CHECK(check_dataset(data).problems.all().empty());
}

TEST_CASE_METHOD(CheckedSet, "the contact sheet shows boxes where they are, and is not written into the set") {
  check_dataset(data, {.out = path() / "out"});
  // The first cell is a.jpg at 476x238; its last box, of the cyan class, has its right side at 0.375 of the width.
  double brightest = 0;
  const cv::Mat sheet = image::read_image(path() / "out/contact_sheet.jpg");
  for (const int x : {178, 179}) brightest = std::max(brightest, cv::mean(sheet(cv::Rect{x, 30, 1, 80}))[1]);
  CHECK(brightest > 190);
  CHECK(read_json(path() / "out/check.json")["leaks"].size() == 1);
  CHECK_THROWS_WITH(check_dataset(data, {.out = path() / "set/val/out"}), ContainsSubstring("inside the data set"));
}

TEST_CASE_METHOD(CheckedSet, "visiting the images warns of leaks") {
  const Dataset dataset = read_dataset(data, {});
  CHECK_THAT(test::logged_by([&] { visit_images(dataset, {}); }),
             ContainsSubstring("c.png: leak") && ContainsSubstring("a.jpg in train"));
}

}  // namespace floret::dataset
