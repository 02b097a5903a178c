#include <opencv2/core/utility.hpp>

#include <algorithm>
#include <ctime>

#include "apps/floret/commands.hpp"
#include "apps/floret/positioning.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "metrics/statistics.hpp"
#include "robot/cycle_check.hpp"
#include "stereo/depth_maps.hpp"
#include "stereo/rectifier.hpp"
#include "synth/rows.hpp"

namespace floret::cli {
namespace {

/// Milliseconds by the clock and on all processors together.
cv::Vec2d time_once(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  const Stopwatch clock;
  work();
  return {1000 * clock.seconds(), 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC};
}

double median_time(const std::vector<cv::Vec2d>& times, int kind) {
  std::vector<double> values(times.size());
  std::ranges::transform(times, values.begin(), [&](const cv::Vec2d& time) { return time[kind]; });
  return metrics::median(values);
}

/// The median time that a scan's checks take for each stop of some rows.
double checks_ms_a_stop(const Rig& rig, int seed) {
  constexpr int rows = 3;
  constexpr int rounds = 5;
  const Locator locator{rig};
  const stereo::StereoCamera camera(rig);
  std::vector<double> times_ms;
  for (int row = 0; row < rows; ++row) {
    std::vector<synth::StopPhoto> photos = synth::RowCamera(rig).photograph(seed, row).stops;
    for (synth::StopPhoto& photo : photos)
      for (Detection& detection : photo.boxes) detection.box = locator.rectify_box(detection.box);
    for (int round = 0; round < rounds; ++round) {
      robot::CycleCheck check(camera);
      double total_ms = 0;
      for (std::size_t stop = 0; stop < photos.size(); ++stop) {
        const StereoFrame frame = locator.rectify(photos[stop].left, photos[stop].right);
        total_ms += time_once([&] { check.add_stop(frame, photos[stop].boxes, rig.rail.stops_mm[stop]); })[0];
      }
      total_ms += time_once([&] { check.finish(); })[0];
      times_ms.push_back(total_ms / photos.size());
    }
  }
  return metrics::median(times_ms);
}

int run_bench_locate(const Arguments& arguments) {
  constexpr int boxes = 30;
  constexpr int rounds = 21;
  Rig rig = Rig::load(arguments.text("rig", "msdp-net"));
  const double checks_ms = checks_ms_a_stop(rig, arguments.integer("seed", 0));
  rig.rail.stops_mm.resize(1);
  const Locator locator{rig};
  const synth::StopPhoto photo = synth::RowCamera(rig).photograph(arguments.integer("seed", 0), 0).stops[0];
  const StereoFrame frame = locator.rectify(photo.left, photo.right);
  const cv::Mat right = stereo::Rectifier(rig.camera.right, rig.camera.size).whole(photo.right);
  // Cropped boxes cost nothing, so they would flatter the time.
  std::vector<Detection> detections = photo.boxes;
  for (Detection& detection : detections) detection.box = locator.rectify_box(detection.box);
  const std::vector<Target> all = locator.locate(frame, std::exchange(detections, {}));
  for (const Target& target : all)
    if (target.status != Status::cropped && detections.size() < boxes) detections.push_back(target.detection);

  std::vector<cv::Vec2d> ours;
  std::vector<cv::Vec2d> dense;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(time_once([&] { locator.locate(frame, detections); }));
    dense.push_back(time_once([&] { stereo::dense_disparity(rig, frame.left, right); }));
  }
  Json result{{"boxes", detections.size()}, {"threads", cv::getNumThreads()}, {"checks_ms_a_stop", checks_ms}};
  std::vector<std::vector<std::string>> rows{
      {"median ms", fmt::format("{} boxes", detections.size()), "SGBM", "ratio"}};
  for (const int kind : {0, 1}) {
    const double locate_ms = median_time(ours, kind);
    const double sgbm_ms = median_time(dense, kind);
    const char* name = kind == 0 ? "wall" : "cpu";
    result[name] = {{"locate_ms", locate_ms}, {"sgbm_ms", sgbm_ms}, {"ratio", sgbm_ms / locate_ms}};
    rows.push_back({name, fmt::format("{:.2f}", locate_ms), fmt::format("{:.1f}", sgbm_ms),
                    fmt::format("{:.1f}", sgbm_ms / locate_ms)});
  }
  print_result(arguments, result,
               format_table(rows) + fmt::format("A scan's checks take {:.2f} ms a stop.\n", checks_ms));
  return 0;
}

}  // namespace

Command bench_locate_command() {
  return {"bench locate",
          "time locating 30 boxes against full-frame SGBM, and a scan's checks, on synthetic rows",
          "",
          {{"rig", "RIG", "a rig file or name (default msdp-net)"}, {"seed", "N", "of the field (default 0)"}},
          run_bench_locate};
}

}  // namespace floret::cli
