#include "runtime/predict/predict_sources.hpp"

#include <fmt/ranges.h>

#include <deque>
#include <fstream>
#include <future>
#include <set>
#include <sstream>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "image/draw.hpp"
#include "image/image.hpp"
#include "runtime/predict/video_output.hpp"
#include "runtime/results_folder.hpp"

namespace floret::runtime {
namespace {

/// Rows of class, and centre and size in fractions.
std::string yolo_rows(const FrameResult& result, bool with_scores) {
  std::string text;
  for (const Detection& detection : result.detections) {
    const Box box = scaled(detection.box, 1.F / result.size.width, 1.F / result.size.height);
    text += fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}", detection.class_id, (box.x1 + box.x2) / 2,
                        (box.y1 + box.y2) / 2, box.width(), box.height());
    text += with_scores ? fmt::format(" {:.5f}\n", detection.score) : "\n";
  }
  return text;
}

/// Decodes the next images, and writes the last results, while the detector works on the present one.
class PredictionPipeline {
 public:
  PredictionPipeline(const Detector& detector, const PredictionOutput& output,
                     const std::function<void(const FrameResult&)>& report)
      : detector_(detector), output_(output), report_(report), depth_(std::clamp(cv::getNumberOfCPUs(), 2, 8)) {
    if (output.folder.empty()) return;
    folder_.emplace(output.folder, output.request);
    json_.exceptions(std::ios::failbit | std::ios::badbit);
    if (output.json) json_.open(output.folder / "detections.jsonl");
  }

  void run(const std::vector<MediaFile>& files) {
    std::deque<std::future<cv::Mat>> decoded;
    std::vector<std::string> faults;
    auto unread = files.begin();
    for (const MediaFile& file : files) {
      for (; unread != files.end() && decoded.size() < depth_; ++unread)
        decoded.push_back(std::async(
            std::launch::async, [unread] { return unread->is_video ? cv::Mat() : image::read_image(unread->file); }));
      try {
        file.is_video ? run_video(file) : run_image(file, decoded.front().get());
      } catch (const InputError& error) {
        faults.emplace_back(error.what());
      }
      decoded.pop_front();
    }
    wait_for_writes(0);
    if (folder_) folder_->finish();
    if (!faults.empty())
      reject("{} of {} files were not read:\n{}", faults.size(), files.size(), fmt::join(faults, "\n"));
  }

 private:
  bool saves(bool kind) const { return kind && !output_.folder.empty(); }

  fs::path place(const char* subfolder, const fs::path& name, const char* extension) const {
    fs::path file = (output_.folder / subfolder / name).concat(extension);
    fs::create_directories(file.parent_path());
    return file;
  }

  /// Annotation tools look for the names beside the labels.
  void name_classes_in(const fs::path& folder) {
    if (named_folders_.insert(folder).second)
      write_file(folder / "classes.txt", fmt::format("{}\n", fmt::join(detector_.names(), "\n")));
  }

  FrameResult detect(const MediaFile& file, std::optional<int> frame, const cv::Mat& image) {
    FrameResult result{file.file, frame, image.size(), detector_.detect(image)};
    report_(result);
    if (saves(output_.json)) json_ << to_text(to_json(result, detector_.names())) << '\n' << std::flush;
    if (saves(output_.labels)) {
      const fs::path name = frame ? file.name / fmt::format("{:06}", *frame) : file.name;
      const fs::path target = place("labels", name, ".txt");
      name_classes_in(target.parent_path());
      // One that an interrupted run left is whole, and its owner may have corrected it since.
      if (!fs::exists(target))
        write_later([target, text = yolo_rows(result, output_.scores)] { write_file(target, text); });
    }
    return result;
  }

  void run_image(const MediaFile& file, cv::Mat image) {
    const FrameResult result = detect(file, std::nullopt, image);
    if (!saves(output_.pictures)) return;
    write_later([this, result, image = std::move(image), target = place("pictures", file.name, ".jpg")] {
      image::draw_detections(image, result.detections, detector_.names());
      image::write_image(target, image);
    });
  }

  void run_video(const MediaFile& file) {
    cv::VideoCapture capture(fs::absolute(file.file).string());
    std::optional<VideoOutput> drawn;
    int count = 0;
    for (cv::Mat image; capture.read(image); ++count) {
      const FrameResult result = detect(file, count, image);
      if (!saves(output_.pictures)) continue;
      const char* extension = file.file.extension() == ".avi" ? ".avi" : ".mp4";
      if (!drawn) drawn.emplace(place("pictures", file.name, extension), capture.get(cv::CAP_PROP_FPS), image.size());
      image::draw_detections(image, result.detections, detector_.names());
      drawn->write(image);
    }
    if (drawn) drawn->finish();
    if (count == 0) reject("{}: not a video that this OpenCV can read", file.file.string());
    // Many containers only estimate their length, so a frame or two short means nothing.
    constexpr double least_read_share = 0.98;
    constexpr double forgiven_frames = 2;
    if (const double stated = capture.get(cv::CAP_PROP_FRAME_COUNT);
        count < least_read_share * stated - forgiven_frames)
      log_warning(fmt::format("{}: only {} of its {:.0f} frames could be read", file.file.string(), count, stated));
  }

  void write_later(std::function<void()> write) {
    wait_for_writes(depth_);
    writes_.push_back(std::async(std::launch::async, std::move(write)));
  }

  void wait_for_writes(std::size_t allowed) {
    while (writes_.size() > allowed) {
      std::future<void> oldest = std::move(writes_.front());
      writes_.pop_front();
      oldest.get();
    }
  }

  const Detector& detector_;
  const PredictionOutput& output_;
  const std::function<void(const FrameResult&)>& report_;
  std::size_t depth_;
  std::optional<ResultsFolder> folder_;
  std::ofstream json_;
  std::set<fs::path> named_folders_;
  std::deque<std::future<void>> writes_;
};

}  // namespace

Json to_json(const FrameResult& result, const std::vector<std::string>& names) {
  const auto rounded = [](double value, double steps) { return std::round(value * steps) / steps; };
  Json detections = Json::array();
  for (const auto& [box, score, class_id] : result.detections) {
    detections.push_back(
        {{"box", {rounded(box.x1, 1e3), rounded(box.y1, 1e3), rounded(box.x2, 1e3), rounded(box.y2, 1e3)}},
         {"score", rounded(score, 1e6)},
         {"class", class_id},
         {"name", names.at(class_id)}});
  }
  Json json{{"image", result.file.string()},
            {"width", result.size.width},
            {"height", result.size.height},
            {"detections", detections}};
  if (result.frame) json["frame"] = *result.frame;
  return json;
}

void PredictionOutput::choose(const std::string& kinds) {
  const std::map<std::string, bool*> flags{
      {"pictures", &pictures}, {"labels", &labels}, {"scores", &scores}, {"json", &json}};
  for (const auto& [kind, flag] : flags) *flag = false;
  std::istringstream list(kinds);
  for (std::string kind; std::getline(list, kind, ',');) {
    if (!flags.contains(kind))
      reject("cannot save '{}'; the kinds are pictures, labels, scores and json", printable(kind));
    *flags.at(kind) = true;
  }
  labels |= scores;
}

void predict_sources(const Detector& detector, const std::vector<MediaFile>& files, const PredictionOutput& output,
                     const std::function<void(const FrameResult&)>& report) {
  PredictionPipeline(detector, output, report).run(files);
}

}  // namespace floret::runtime
