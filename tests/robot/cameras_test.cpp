#include <floret/devices.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <linux/videodev2.h>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/videoio.hpp>

#include "image/image.hpp"
#include "robot/frame_source.hpp"
#include "support/files.hpp"

namespace floret::robot {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a folder and a video give their eyes in order") {
  const TemporaryFolder folder;
  fs::create_directory(folder / "frames");
  cv::VideoWriter video(folder / "row.avi", cv::CAP_OPENCV_MJPEG, cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 5,
                        {128, 48});
  for (const int number : {8, 9, 10}) {
    cv::Mat frame(48, 128, CV_8UC3, cv::Scalar::all(20 * number));
    frame.colRange(64, 128) = cv::Scalar::all(30);
    image::write_image(folder / "frames" / (std::to_string(number) + ".png"), frame);
    video.write(frame);
  }
  video.release();
  for (const char* source : {"frames", "row.avi"}) {
    const auto camera = open_camera(folder / source, {64, 48});
    for (const int number : {8, 9, 10}) {
      const StereoPair pair = camera->capture().value();
      CHECK(std::abs(cv::mean(pair.left)[1] - 20 * number) < 5);
      CHECK(std::abs(cv::mean(pair.right)[1] - 30) < 5);
    }
    CHECK_FALSE(camera->capture());
    CHECK_THROWS_WITH(open_camera(folder / source, {128, 48})->capture(), ContainsSubstring("two 128x48 images"));
  }
}

TEST_CASE("a video with a damaged frame is refused, since its later frames would change stops") {
  const TemporaryFolder folder;
  cv::VideoWriter video(folder / "row.avi", cv::CAP_OPENCV_MJPEG, cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 5,
                        {128, 48});
  for (int i = 0; i < 6; ++i) video.write(cv::Mat(48, 128, CV_8UC3, cv::Scalar::all(40 * i)));
  video.release();
  std::string bytes = read_file(folder / "row.avi");
  std::size_t third = 0;
  for (int i = 0; i < 3; ++i) third = bytes.find("\xFF\xD8\xFF", third + 1);
  const std::size_t length = bytes.find("\xFF\xD9", third) - third;
  bytes.replace(third, length, length, '\0');
  CHECK_THROWS_WITH(open_camera(folder.write("damaged.avi", bytes), {64, 48}), ContainsSubstring("of its 6 frames"));
}

TEST_CASE("the eyes, or an eye and its depth, may come from two folders") {
  const TemporaryFolder folder;
  for (const char* name : {"left", "right", "depth"}) fs::create_directory(folder / name);
  for (const int number : {9, 10}) {
    const std::string file = std::to_string(number) + ".png";
    image::write_image(folder / "left" / file, cv::Mat(48, 64, CV_8UC3, cv::Scalar::all(number)));
    image::write_image(folder / "depth" / file, cv::Mat1w(48, 64, 200 * number));
  }
  image::write_image(folder / "right/9.png", cv::Mat(48, 64, CV_8UC3, cv::Scalar::all(77)));
  const auto with_depth =
      open_camera({.left = folder / "left", .depth = folder / "depth", .mm_per_depth_unit = 0.25}, {64, 48});
  for (const int number : {9, 10}) {
    const StereoPair pair = with_depth->capture().value();
    CHECK(cv::mean(pair.left)[0] == number);
    CHECK(cv::mean(pair.depth_mm)[0] == 50 * number);
  }
  CHECK_FALSE(with_depth->capture());
  const auto eyes = open_camera({folder / "left", folder / "right"}, {64, 48});
  CHECK(cv::mean(eyes->capture()->right)[0] == 77);
  CHECK_THROWS_WITH(eyes->capture(), ContainsSubstring("differ in their number of frames"));
}

TEST_CASE("a camera's buffer is decoded only if it is whole") {
  const cv::Size size{64, 48};
  std::string yuyv;
  for (int i = 0; i < size.area() / 2; ++i) yuyv += "\x51\x5A\x51\xF0";  // BT.601's red
  CHECK(cv::norm(cv::mean(decode_v4l2_frame(yuyv, V4L2_PIX_FMT_YUYV, size, 128)) - cv::Scalar{0, 0, 255}) < 3);
  CHECK(decode_v4l2_frame(yuyv.substr(1), V4L2_PIX_FMT_YUYV, size, 128).empty());

  cv::Mat noise(size, CV_8UC3);
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
  std::vector<uchar> encoded;
  cv::imencode(".jpg", noise, encoded);
  std::string jpeg(encoded.begin(), encoded.end());
  // A USB camera leaves out the standard Huffman tables.
  const std::size_t tables = jpeg.find("\xFF\xC4");
  jpeg.erase(tables, jpeg.find("\xFF\xDA") - tables);
  CHECK(cv::norm(decode_v4l2_frame(jpeg, V4L2_PIX_FMT_MJPEG, size, 0), cv::imdecode(encoded, cv::IMREAD_COLOR)) == 0);
  CHECK(decode_v4l2_frame("", V4L2_PIX_FMT_MJPEG, size, 0).empty());
#ifdef FLORET_WITH_LIBJPEG
  CHECK(decode_v4l2_frame(jpeg.substr(0, jpeg.size() / 2), V4L2_PIX_FMT_MJPEG, size, 0).empty());
  CHECK(decode_v4l2_frame(jpeg.erase(jpeg.size() / 2, 500), V4L2_PIX_FMT_MJPEG, size, 0).empty());
#endif
}

}  // namespace floret::robot
