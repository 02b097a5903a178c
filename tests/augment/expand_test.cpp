#include "augment/expand.hpp"

#include <floret/settings.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dataset/labels.hpp"
#include "formats/paths.hpp"
#include "image/image.hpp"
#include "support/datasets.hpp"

namespace floret::augment {
namespace {
using Catch::Matchers::ContainsSubstring;

/// Each image is dark, with one red box off its centre.
struct MarkedSet : TemporaryFolder {
  fs::path data = path() / "set";

  MarkedSet() {
    cv::Mat image(120, 160, CV_8UC3, cv::Scalar::all(60));
    image(cv::Rect{50, 35, 40, 20}) = cv::Scalar{0, 0, 255};
    for (const char* name : {"train/a", "train/b", "train/c", "train/d", "val/e"}) {
      write("set/" + std::string(name) + ".png", test::encoded(image, ".png"));
      write("set/" + std::string(name) + ".txt",
            dataset::format_labels({{scaled({50, 35, 90, 55}, 1.F / 160, 1.F / 120), 0}}));
    }
  }

  static ExpandOptions recipe(const std::string& name) {
    ExpandOptions options;
    SettingTable table;
    options.declare(table);
    table.apply(load_config("expansions", name), name);
    return options;
  }
};

}  // namespace

TEST_CASE_METHOD(MarkedSet, "the written boxes of altered copies lie on their pixels") {
  const std::string name = GENERATE("wed-yolo", "msdp-net");
  ExpandOptions options = recipe(name);
  options.factor = 10;
  options.augment.occlusion = 0;  // a patch may be red
  const dataset::Dataset dataset = dataset::read_dataset(expand_dataset(data, path() / "out", options).descriptor, {});
  REQUIRE(dataset.splits.at("train").size() == 40);
  int upright = 0;
  for (const dataset::Sample& sample : dataset.splits.at("train")) {
    const cv::Mat image = image::read_image(sample.image);
    upright += image.rows > image.cols;
    std::vector<cv::Mat> channels;
    cv::split(image, channels);
    const cv::Rect red = cv::boundingRect(cv::Mat(channels[2] - channels[0]) > 128);
    INFO(sample.image);
    const Box box = scaled(sample.labels.at(0).box, image.cols, image.rows);
    // JPEG keeps colour at half the resolution.
    CHECK(cv::norm(cv::Vec4f(box.x1, box.y1, box.x2, box.y2) - cv::Vec4f(red.x, red.y, red.br().x, red.br().y),
                   cv::NORM_INF) <= 2);
  }
  CHECK((upright > 0) == (name == "wed-yolo"));
}

TEST_CASE_METHOD(MarkedSet, "only the training split grows, and the same seed gives the same files") {
  const auto bytes_of = [&](const std::string& out, int seed) {
    ExpandOptions options = recipe("wed-yolo");
    options.seed = seed;
    const dataset::WrittenDataset written = expand_dataset(data, path() / out, options);
    CHECK(written.splits.at(0).images == 14);
    CHECK(written.splits.at(1).images == 1);
    std::string bytes;
    for (const fs::path& file : formats::list_files(path() / out)) bytes += read_file(file);
    return bytes;
  };
  const std::string first = bytes_of("a", 0);
  CHECK((bytes_of("b", 0) == first));
  CHECK((bytes_of("c", 1) != first));
  CHECK((read_file(path() / "a/images/val/e.png") == read_file(data / "val/e.png")));
}

TEST_CASE_METHOD(MarkedSet, "a copy is named after its own original when two share a name") {
  write("set/train/more/a.jpg", test::jpeg(1));
  write("set/train/more/a.txt", "");
  expand_dataset(data, path() / "out", {});
  CHECK(image::read_image(path() / "out/images/train/a-2.jpg").size() == cv::Size{96, 64});
  CHECK(image::read_image(path() / "out/images/train/a-2_aug1.jpg").size() == cv::Size{96, 64});
}

TEST_CASE_METHOD(MarkedSet, "a set is not expanded before it is split") {
  CHECK_THROWS_WITH(expand_dataset(data / "train", path() / "out", {}), ContainsSubstring("floret data split"));
  CHECK_THROWS_WITH(expand_dataset(data, path() / "out", {.factor = 0.5}), ContainsSubstring("factor"));
}

}  // namespace floret::augment
