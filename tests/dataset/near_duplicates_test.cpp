#include "dataset/leaks/near_duplicates.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

#include "dataset/check/check.hpp"
#include "image/image.hpp"
#include "support/datasets.hpp"

namespace floret::dataset {
namespace {

bool are_near_duplicates(const cv::Mat& a, const cv::Mat& b) {
  return group_near_duplicates({fingerprints_of(a), fingerprints_of(b)}).of(1) == 0;
}

/// Turned, mirrored, brightened, noised and re-encoded at once, as JPEG bytes.
std::string altered_copy(const cv::Mat& original, Random& random) {
  cv::Mat image = original.clone();
  if (const int turn = random.below(4); turn < 3) cv::rotate(original, image, turn);
  if (random.chance(0.5)) cv::flip(image, image, 1);
  cv::Mat noise(image.size(), CV_16SC3);
  cv::RNG(random.bits()).fill(noise, cv::RNG::NORMAL, 0, random.uniform(0, 20));
  const double gain = random.uniform(0.6, 1.4);
  const double shift = random.uniform(-30, 30);
  cv::addWeighted(image, gain, noise, 1, shift, image, CV_8U);
  return test::encoded(image, ".jpg", {cv::IMWRITE_JPEG_QUALITY, 30 + random.below(66)});
}

}  // namespace

TEST_CASE("each altered copy among 300 pictures joins its original and no other") {
  Random random{1};
  constexpr int originals = 300;
  constexpr int copies = 40;
  std::vector<std::vector<Fingerprint>> prints(originals + copies);
  for (int i = 0; i < originals; ++i) {
    const cv::Mat image = test::picture(i, {200, 150});
    prints[i] = fingerprints_of(image);
    if (i >= copies) continue;
    const std::string bytes = altered_copy(image, random);
    prints[originals + i] =
        fingerprints_of(cv::imdecode(std::vector<uchar>(bytes.begin(), bytes.end()), cv::IMREAD_COLOR));
  }
  Groups groups = group_near_duplicates(prints);
  for (int i = 0; i < originals + copies; ++i) CHECK(groups.of(i) == i % originals);
}

TEST_CASE("a copy is known when stretched, shrunk or turned by any angle") {
  const cv::Mat original = test::picture(1, {400, 300});
  cv::Mat copy;
  for (const cv::Size size : {cv::Size{320, 320}, cv::Size{120, 90}}) {
    cv::resize(original, copy, size);
    CHECK(are_near_duplicates(original, copy));
  }
  for (const double degrees : {7.0, 45.0, -100.0}) {
    cv::warpAffine(original, copy, cv::getRotationMatrix2D({199.5, 149.5}, degrees, 1), original.size());
    CHECK(are_near_duplicates(original, copy));
  }
}

TEST_CASE("a shared horizon or blankness does not make images duplicates") {
  cv::Mat a = test::picture(1, {400, 300}) / 3;
  cv::Mat b = test::picture(2, {400, 300}) / 3;
  b.rowRange(0, 140) = cv::Scalar::all(250);
  a.rowRange(0, 140) = cv::Scalar::all(250);
  CHECK_FALSE(are_near_duplicates(a, b));
  for (const cv::Size size : {cv::Size{1, 1}, cv::Size{3000, 1}, cv::Size{200, 200}})
    CHECK(fingerprints_of(cv::Mat(size, CV_8UC3, cv::Scalar::all(200))).empty());
}

TEST_CASE("a plain image matches its own copy but not another with a similar edge") {
  cv::Mat straight(300, 300, CV_8UC3, cv::Scalar::all(240));
  cv::Mat curved = straight.clone();
  cv::Mat mirrored;
  straight.rowRange(0, 90) = cv::Scalar::all(40);
  cv::circle(curved, {150, -420}, 512, cv::Scalar::all(40), cv::FILLED);
  cv::flip(curved, mirrored, 0);
  CHECK_FALSE(are_near_duplicates(straight, curved));
  CHECK(are_near_duplicates(curved, mirrored));
}

TEST_CASE("cherry has no leaks until altered training tiles are planted in val") {
  const fs::path cherry = fs::absolute(test::shared_file("data/cherry"));
  const TemporaryFolder folder;
  const std::vector<fs::path> tiles = image::list_images(cherry / "images/train");
  Random random{2};
  const std::vector<int> order = random.permutation(tiles.size());
  for (int i = 0; i < 100; ++i)
    folder.write("planted" / tiles[order[i]].filename(), altered_copy(image::read_image(tiles[order[i]]), random));
  fs::create_directory_symlink(cherry, folder / "cherry");
  const std::vector<Leak> leaks =
      check_dataset(folder.write("data.yaml", "train: cherry/images/train\nval: [cherry/images/val, planted]")).leaks;
  CHECK(leaks.size() >= 98);
  CHECK(std::ranges::all_of(leaks, [](const Leak& leak) { return leak.image.filename() == leak.original.filename(); }));
}

}  // namespace floret::dataset
