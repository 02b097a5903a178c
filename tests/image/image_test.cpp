#include "image/image.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <map>

#include "image/header.hpp"
#include "image/orientation.hpp"
#include "support/datasets.hpp"

namespace floret::image {
using Catch::Matchers::ContainsSubstring;
using floret::TemporaryFolder;
using test::encoded;
using test::picture;

namespace {

/// An uncompressed TIFF of one pixel, with four 8-bit bands of which the last is tagged as unassociated alpha.
std::string four_band_tiff(const std::string& pixel, bool big_endian, bool big_tiff, int photometric = 2) {
  const int word = big_tiff ? 8 : 4;
  std::string bytes = big_endian ? "MM" : "II";
  const auto add = [&](std::uint64_t value, int size) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * (big_endian ? size - 1 - i : i));
  };
  add(big_tiff ? 43 : 42, 2);
  if (big_tiff) {
    add(word, 2);
    add(0, 2);
  }
  const int pixel_at = 2 * word;
  add(pixel_at + pixel.size(), word);
  bytes += pixel;
  const std::map<int, int> tags{{256, 1},        {257, 1}, {258, 8}, {259, 1}, {262, photometric},
                                {273, pixel_at}, {277, 4}, {278, 1}, {279, 4}, {338, 2}};
  add(tags.size(), big_tiff ? 8 : 2);
  for (const auto& [tag, value] : tags) {
    add(tag, 2);
    add(3, 2);  // the type SHORT
    add(1, word);
    add(value, 2);
    add(0, word - 2);
  }
  add(0, word);
  return bytes;
}

cv::Mat decoded_by_opencv(const std::string& bytes) {
  return cv::imdecode(std::vector<uchar>(bytes.begin(), bytes.end()), cv::IMREAD_COLOR);
}

}  // namespace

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
  const std::string thumbnail = test::jpeg(2);
  const std::string bytes = test::with_exif(encoded(picture(1), ".jpg", options), 1, thumbnail);
  const cv::Mat clean = read_image(folder.write("a.jpg", bytes));
  CHECK(cv::norm(read_image(folder.write("b.jpg", bytes + "trailer\xFF\xD8\xFF")), clean) == 0);
  std::size_t accepted = 0;
  for (std::size_t kept = 2; kept < bytes.size(); kept += 7)
    accepted += !read_image_header(bytes.substr(0, kept)).truncated;
  CHECK(accepted == 0);
}

TEST_CASE("a JPEG has exactly OpenCV's pixels, in every orientation") {
  const TemporaryFolder folder;
  const int orientation = GENERATE(range(0, 10));
  const cv::Mat colour = picture(1, {97, 61});
  cv::Mat grey;
  cv::cvtColor(colour, grey, cv::COLOR_BGR2GRAY);
  for (const std::string& plain :
       {encoded(colour, ".jpg"), encoded(grey, ".jpg"), encoded(colour, ".jpg", {cv::IMWRITE_JPEG_PROGRESSIVE, 1})}) {
    const std::string bytes = test::with_exif(plain, orientation);
    CHECK(cv::norm(read_image(folder.write("a.jpg", bytes)), decoded_by_opencv(bytes)) == 0);
  }
}

TEST_CASE("cherry's photos have exactly OpenCV's pixels") {
  const std::vector<fs::path> files = list_images(test::shared_file("data/cherry/images/val"));
  for (std::size_t i = 0; i < files.size(); i += 16) CHECK(cv::norm(read_image(files[i]), cv::imread(files[i])) == 0);
}

TEST_CASE("a stored point goes where OpenCV turns its pixel") {
  const int orientation = GENERATE(range(1, 9));
  cv::Mat stored(32, 64, CV_8UC3, cv::Scalar::all(0));
  stored(cv::Rect{8, 16, 8, 8}) = cv::Scalar::all(255);
  const cv::Mat upright = decoded_by_opencv(test::with_exif(encoded(stored, ".jpg"), orientation));
  const cv::Point2d point = upright_point({12.0 / 64, 20.0 / 32}, orientation);
  CHECK(upright.at<cv::Vec3b>(cvRound(point.y * upright.rows), cvRound(point.x * upright.cols))[0] > 250);
}

#ifdef FLORET_WITH_LIBJPEG
TEST_CASE("a JPEG that is damaged in the middle is refused") {
  const TemporaryFolder folder;
  const std::vector<int> options = GENERATE(std::vector<int>{}, std::vector<int>{cv::IMWRITE_JPEG_PROGRESSIVE, 1},
                                            std::vector<int>{cv::IMWRITE_JPEG_RST_INTERVAL, 2});
  const std::string whole = encoded(picture(1, {320, 240}), ".jpg", options);
  const std::size_t middle = whole.size() / 2;
  constexpr std::size_t sector = 512;
  constexpr std::size_t block = 4096;
  const std::string zeroed = std::string(whole).replace(middle, block, block, '\0');
  const std::string shortened = std::string(whole).erase(middle, sector);
  const std::string doubled = std::string(whole).insert(middle, whole.substr(middle, sector));
  for (const std::string& bytes : {zeroed, shortened, doubled}) {
    CAPTURE(options, bytes.size(), whole.size());
    CHECK_THROWS_WITH(read_image(folder.write("a.jpg", bytes)),
                      ContainsSubstring("a.jpg") && ContainsSubstring("damaged"));
  }
}
#endif

TEST_CASE("the padding that webcams and phones leave in a JPEG is no damage") {
  const TemporaryFolder folder;
  const std::string whole = test::jpeg(1);
  const std::size_t end = whole.size() - 2;
  for (const std::string& bytes :
       {std::string(whole).insert(end, 3000, '\0'), std::string(whole).insert(end, "\x12\x34"),
        std::string(whole).insert(end, "\xFF\xF3\0\x02", 4),
        std::string(whole).insert(whole.find("\xFF\xDB"), 40, 'x')})
    CHECK(cv::norm(read_image(folder.write("a.jpg", bytes)), decoded_by_opencv(whole)) == 0);
}

TEST_CASE("10, 12 or 14 bits in a 16-bit image are refused, but not a dark picture") {
  const TemporaryFolder folder;
  const auto read_scaled = [&](const cv::Mat& image, double factor) {
    cv::Mat deep;
    image.convertTo(deep, CV_16U, factor);
    return read_image(folder.write("a.png", encoded(deep, ".png")));
  };
  CHECK_THROWS_WITH(read_scaled(picture(1), 4), ContainsSubstring("only 10 of its 16 bits"));
  CHECK_THROWS_WITH(read_scaled(picture(1), 16), ContainsSubstring("only 12 of its 16 bits"));
  CHECK_THROWS_WITH(read_scaled(picture(1), 64), ContainsSubstring("only 14 of its 16 bits"));
  CHECK(cv::norm(read_scaled(picture(1), 256), picture(1)) == 0);
  const cv::Mat dark = picture(1) / 16;
  CHECK(cv::norm(read_scaled(dark, 257), dark) == 0);
}

TEST_CASE("a TIFF's fourth band does not darken its colours") {
  if (!cv::haveImageWriter(".tiff")) return;  // an optional codec
  const TemporaryFolder folder;
  const bool big_endian = GENERATE(false, true);
  const bool big_tiff = GENERATE(false, true);
  const std::string pixel = "\xC8\x64\x32\x40";
  const cv::Mat image = read_image(folder.write("a.tif", four_band_tiff(pixel, big_endian, big_tiff)));
  CHECK(image.at<cv::Vec3b>(0, 0) == cv::Vec3b{0x32, 0x64, 0xC8});
  CHECK_THROWS_WITH(read_image(folder.write("b.tif", four_band_tiff(pixel, big_endian, big_tiff, 1))),
                    ContainsSubstring("which of its 4 bands"));
  CHECK_THROWS_WITH(read_image(folder.write("c.tif", encoded(cv::Mat(4, 4, CV_32F, 0.5), ".tiff"))),
                    ContainsSubstring("32 bits"));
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

}  // namespace floret::image
