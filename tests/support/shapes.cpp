#include "support/shapes.hpp"

#include <fmt/format.h>
#include <opencv2/core.hpp>

#include "core/random.hpp"
#include "image/image.hpp"

namespace floret::test {

fs::path write_shapes(const floret::TemporaryFolder& folder, int train_images, int val_images) {
  Random random{1};
  for (int i = 0; i < train_images + val_images; ++i) {
    const std::string split = i < train_images ? "train" : "val";
    cv::Mat image(i % 3 == 0 ? 64 : 96, 96, CV_8UC3);
    cv::RNG(i + 1).fill(image, cv::RNG::UNIFORM, 60, 140);
    std::string rows;
    for (int half = 0; half < 2; ++half) {
      const int side = 20 + random.below(20);
      const int class_id = random.below(2);
      const cv::Rect square{48 * half + random.below(48 - side), random.below(image.rows - side), side, side};
      image(square) = class_id == 0 ? cv::Scalar(20, 20, 240) : cv::Scalar(240, 60, 20);
      rows += fmt::format("{} {} {} {} {}\n", class_id, (square.x + side / 2.0) / image.cols,
                          (square.y + side / 2.0) / image.rows, double(side) / image.cols, double(side) / image.rows);
    }
    folder.write(fmt::format("shapes/labels/{}/{}.txt", split, i), rows);
    fs::create_directories(folder / "shapes/images" / split);
    image::write_image(folder / fmt::format("shapes/images/{}/{}.png", split, i), image);
  }
  return folder.write("shapes/data.yaml", "train: images/train\nval: images/val\nnames: [red, blue]\n");
}

}  // namespace floret::test
