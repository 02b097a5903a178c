#include "synth/rows.hpp"

#include <opencv2/calib3d.hpp>

#include <algorithm>
#include <mutex>

#include "core/box.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/parallel.hpp"
#include "image/image.hpp"
#include "stereo/boxes_file.hpp"
#include "stereo/geometry.hpp"

namespace floret::synth {
namespace {

Rig checked_for_rendering(const Rig& rig) {
  rig.check();
  if (rig.camera.left.raw.fisheye) reject("the synthetic field cannot be rendered through a fisheye lens");
  if (rig.locate.near_mm < 150 || rig.locate.far_mm > 2500 || rig.locate.far_mm < rig.locate.near_mm + 20)
    reject("the synthetic field needs a range at least 20 mm deep, between 150 and 2500 mm");
  return rig;
}

/// The field's frame is the raw left camera's with the rail at home.
cv::Vec3d camera_in_field_mm(const Rig& rig, double stop_mm) {
  return rig.arm.arm_from_camera.t() * rig.arm.rail_axis * rig.rail.position_mm(rig.rail.pulses(stop_mm));
}

cv::Rect2d area_in_view_mm(const Rig& rig) {
  const cv::Matx33d& matrix = rig.camera.left.raw.matrix;
  const cv::Size2d size = rig.camera.size;
  const double mm_per_px = rig.locate.far_mm / matrix(0, 0);
  const double margin_mm = 60;
  cv::Rect2d area;
  for (const double stop_mm : rig.rail.stops_mm) {
    const cv::Vec3d centre_mm = camera_in_field_mm(rig, stop_mm);
    area |= cv::Rect2d(
        centre_mm[0] - matrix(0, 2) * mm_per_px - margin_mm, centre_mm[1] - matrix(1, 2) * mm_per_px - margin_mm,
        size.width * mm_per_px + rig.camera.baseline_mm + 2 * margin_mm, size.height * mm_per_px + 2 * margin_mm);
  }
  return area;
}

/// From the image of a pinhole with the camera's matrix to the camera's own.
Box distorted_box(const Box& box, const RawCamera& camera) {
  return stereo::moved_box(box, [&](const cv::Point2f& pixel) {
    const std::vector<cv::Point3d> ray{camera.matrix.inv() * cv::Point3d(pixel.x, pixel.y, 1)};
    std::vector<cv::Point2d> result;
    cv::projectPoints(ray, cv::Vec3d(), cv::Vec3d(), camera.matrix, camera.distortion, result);
    return cv::Point2f(result[0]);
  });
}

}  // namespace

RowCamera::RowCamera(const Rig& rig)
    : rig_(checked_for_rendering(rig)),
      left_(rig.camera.size, rig.camera.left.raw.matrix, rig.camera.left.raw.distortion),
      right_(rig.camera.size, rig.camera.right.raw.matrix, rig.camera.right.raw.distortion) {}

RowPhotos RowCamera::photograph(int seed, int row) const {
  // The third number keeps these streams apart from the data set's, so that no detector has trained on a row.
  Random random{static_cast<std::uint64_t>(seed), static_cast<std::uint64_t>(row), 1};
  const Field field = grow_field(area_in_view_mm(rig_), rig_.locate.near_mm, rig_.locate.far_mm, random);
  const auto in_arm = [&](const cv::Vec3d& field_mm) { return rig_.arm.from_camera(field_mm, 0); };
  RowPhotos photos;
  for (int flower = 0; flower < field.flowers; ++flower) {
    const Part& part = field.parts[flower];
    const cv::Vec3f top_mm = part.centre_mm - part.field_from_unit * cv::Vec3f{0, 0, 1};
    photos.flowers.push_back({row, static_cast<int>(part.organ), in_arm(top_mm)});
  }

  const StereoCalibration& camera = rig_.camera;
  const cv::Matx33d left_from_rectified = camera.left.rectified_from_raw.t();
  const Box frame{0, 0, static_cast<float>(camera.size.width), static_cast<float>(camera.size.height)};
  for (const double stop_mm : rig_.rail.stops_mm) {
    const cv::Vec3d centre_mm = camera_in_field_mm(rig_, stop_mm);
    const View left{field, centre_mm};
    const View right{field, centre_mm + left_from_rectified * cv::Vec3d{camera.baseline_mm, 0, 0},
                     left_from_rectified * camera.right.rectified_from_raw};
    StopPhoto photo;
    photo.left = left.render(left_, {}, random);
    photo.right = right.render(right_, {.gain = random.uniform(0.8, 1.2)}, random);
    for (int flower = 0; flower < field.flowers; ++flower) {
      const auto samples_mm = left.flower_samples_mm(flower);
      const auto seen_mm = left.visible(flower, samples_mm, camera.left.raw.matrix, camera.size);
      const double by_both = right.visible(flower, seen_mm, camera.right.raw.matrix, camera.size).size();
      photos.flowers[flower].views.push_back(
          {in_arm(left.flower_point_mm(flower)), by_both / std::max<std::size_t>(1, samples_mm.size())});
      if (!earns_label(seen_mm.size(), samples_mm.size())) continue;
      Box box = distorted_box(left.flower_box(flower, camera.left.raw.matrix), camera.left.raw);
      for (float* edge : {&box.x1, &box.y1, &box.x2, &box.y2}) *edge = random.normal(*edge, rig_.locate.box_sigma_px);
      box = clipped(box, frame);
      if (box.width() < 1 || box.height() < 1) continue;
      photo.boxes.push_back({box, 1, photos.flowers[flower].class_id});
      photo.flowers.push_back(flower);
    }
    photos.stops.push_back(std::move(photo));
  }
  return photos;
}

int write_synthetic_rows(const fs::path& folder, const Rig& rig, int rows, int seed) {
  if (rows < 1 || rows > 9999) reject("the number of rows is {}; it must be from 1 to 9999", rows);
  const RowCamera camera(rig);
  create_output_folder(folder);
  fs::create_directory(folder / "frames");
  std::vector<std::string> box_lines(rows);
  std::vector<std::vector<robot::TrueFlower>> flowers(rows);
  Progress progress("rendering", rows, "rows");
  std::mutex counting;
  parallel_for(rows, [&](std::size_t row) {
    RowPhotos photos = camera.photograph(seed, static_cast<int>(row));
    for (std::size_t stop = 0; stop < photos.stops.size(); ++stop) {
      const StopPhoto& photo = photos.stops[stop];
      const std::string name = fmt::format("frames/row{:04}-stop{:02}.png", row, stop);
      cv::Mat pair;
      cv::hconcat(photo.left, photo.right, pair);
      image::write_image(folder / name, pair);
      Json detections = Json::array();
      for (const Detection& box : photo.boxes) detections.push_back(stereo::to_json(box));
      box_lines[row] += to_text({{"image", name}, {"detections", detections}}) + '\n';
    }
    flowers[row] = std::move(photos.flowers);
    const std::scoped_lock lock(counting);
    progress.advance();
  });

  robot::Truth truth{.synthetic = true};
  for (const auto& row : flowers) truth.flowers.insert(truth.flowers.end(), row.begin(), row.end());
  write_file(folder / "boxes.json", std::accumulate(box_lines.begin(), box_lines.end(), std::string()));
  write_file(folder / "truth.json", to_text(robot::to_json(truth)) + '\n');
  return static_cast<int>(truth.flowers.size());
}

}  // namespace floret::synth
