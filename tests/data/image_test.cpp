#include "data/image.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "data/image_header.hpp"
#include "fixtures.hpp"

namespace floret {
using Catch::Matchers::ContainsSubstring;
using test::encoded;
using test::picture;
using test::TemporaryFolder;

TEST_CASE("EXIF orientations 1 to 8 are applied") {
  const int orientation = GENERATE(range(1, 9));
  const TemporaryFolder folder;
  cv::Mat stored(32, 64, CV_8UC3, cv::Scalar::all(0));
  stored(cv::Rect{0, 0, 16, 16}) = cv::Scalar::all(255);
  const cv::Mat image = read_image(folder.write("a.jpg", test::with_exif(encoded(stored, ".jpg"), orientation)));
  REQUIRE(image.size() == (orientation <= 4 ? cv::Size{64, 32} : cv::Size{32, 64}));
  // EXIF names the corner at which the first stored pixel is shown, going clockwise from the top left.
  const int corner = (orientation - 1) % 4;
  CHECK(image.at<cv::Vec3b>(corner >= 2 ? image.rows - 1 : 0, corner == 1 || corner == 2 ? image.cols - 1 : 0)[0] >
        250);
}

TEST_CASE("every format reads as 8-bit colour, and is refused when cut short") {
  const TemporaryFolder folder;
  const cv::Mat image = picture(1);
  for (const std::string extension : {".png", ".bmp", ".tiff", ".webp", ".jpg"}) {
    if ((extension == ".tiff" || extension == ".webp") && !cv::haveImageWriter(extension)) continue;  // optional codecs
    INFO(extension);
    const std::string bytes = encoded(image, extension);
    const cv::Mat read = read_image(folder.write("a" + extension, bytes));
    REQUIRE(read.type() == CV_8UC3);
    CHECK(cv::PSNR(read, image) > (extension == ".jpg" ? 20 : 100));
    for (const std::size_t kept : {std::size_t{30}, bytes.size() / 2, bytes.size() * 9 / 10})
      CHECK_THROWS_WITH(read_image(folder.write("b" + extension, bytes.substr(0, kept))),
                        ContainsSubstring("truncated"));
    if (extension == ".webp") continue;
    CHECK(read_image_header(bytes).width == 96);
    CHECK(read_image_header(bytes).height == 64);
  }
}

TEST_CASE("grey, alpha and 16-bit images read as 8-bit colour") {
  const TemporaryFolder folder;
  const auto pixel_of = [&](int type, const cv::Scalar& value) {
    const cv::Mat image = read_image(folder.write("a.png", encoded(cv::Mat(4, 4, type, value), ".png")));
    REQUIRE(image.type() == CV_8UC3);
    return image.at<cv::Vec3b>(0, 0);
  };
  CHECK(pixel_of(CV_8UC1, {70}) == cv::Vec3b{70, 70, 70});
  CHECK(pixel_of(CV_8UC4, {10, 20, 30, 255}) == cv::Vec3b{10, 20, 30});
  CHECK(pixel_of(CV_16UC3, {10 * 257, 20 * 257, 255 * 257}) == cv::Vec3b{10, 20, 255});
}

TEST_CASE("a JPEG is whole if and only if its own end is there") {
  const TemporaryFolder folder;
  const std::vector<int> options = GENERATE(std::vector<int>{}, std::vector<int>{cv::IMWRITE_JPEG_PROGRESSIVE, 1},
                                            std::vector<int>{cv::IMWRITE_JPEG_RST_INTERVAL, 2});
  const std::string thumbnail = test::jpeg(2),
                    bytes = test::with_exif(encoded(picture(1), ".jpg", options), 1, thumbnail);
  const cv::Mat clean = read_image(folder.write("a.jpg", bytes));
  CHECK(cv::norm(read_image(folder.write("b.jpg", bytes + "trailer\xFF\xD8\xFF")), clean) == 0);
  std::size_t accepted = 0;
  for (std::size_t kept = 2; kept < bytes.size(); kept += 7)
    accepted += !read_image_header(bytes.substr(0, kept)).truncated;
  CHECK(accepted == 0);
}

TEST_CASE("empty, foreign and oversized images are refused by name") {
  const TemporaryFolder folder;
  CHECK_THROWS_WITH(read_image(folder.write("a.jpg", "")), ContainsSubstring("a.jpg: the file is empty"));
  CHECK_THROWS_WITH(read_image(folder.write("b.jpg", "<html>")), ContainsSubstring("b.jpg: not a readable image"));
  std::string huge = test::jpeg(1);
  huge.replace(huge.find("\xFF\xC0") + 5, 4, "\x75\x30\x75\x30");
  CHECK_THROWS_WITH(read_image(folder.write("c.jpg", huge)), ContainsSubstring("30000x30000 pixels"));
  CHECK_THROWS_WITH(write_image(folder / "d.txt", picture(1)), ContainsSubstring("cannot write"));
}

TEST_CASE("listing skips clutter and follows links without looping") {
  const TemporaryFolder folder;
  for (const char* name : {"set/a.JPG", "set/花 [1]/b.jpeg", "set/._a.JPG", "set/.DS_Store", "set/Thumbs.db",
                           "set/__MACOSX/a.jpg", "set/.ipynb_checkpoints/a.jpg", "set/train.cache", "other/c.png"})
    folder.write(name, "x");
  fs::create_directory_symlink(folder / "other", folder / "set/link");
  fs::create_directory_symlink(folder / "set", folder / "set/loop");
  CHECK(list_images(folder / "set") ==
        std::vector{folder / "set/a.JPG", folder / "set/link/c.png", folder / "set/花 [1]/b.jpeg"});
  CHECK_THROWS_WITH(list_images(folder / "absent"), ContainsSubstring("cannot list"));
}

}  // namespace floret
