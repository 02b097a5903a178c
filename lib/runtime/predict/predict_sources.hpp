#pragma once

#include <floret/detector.hpp>

#include <functional>

#include "core/json.hpp"
#include "runtime/media_files.hpp"

namespace floret::runtime {

struct FrameResult {
  fs::path file;
  std::optional<int> frame;  ///< In a video, from 0
  cv::Size size;
  std::vector<Detection> detections;
};

Json to_json(const FrameResult& result, const std::vector<std::string>& names);

struct PredictionOutput {
  fs::path folder;      ///< New or empty. Without one, nothing is written.
  std::string request;  ///< See ResultsFolder
  bool pictures = true, labels = true, json = true;
  bool scores = false;  ///< As the labels' sixth column

  /// Takes a list such as "pictures,labels".
  void choose(const std::string& kinds);
};

/// Runs the detector over each image and each video's frames, and reports them in order. An unreadable file does not
/// stop the others: one InputError at the end names them all.
void predict_sources(const Detector& detector, const std::vector<MediaFile>& files, const PredictionOutput& output,
                     const std::function<void(const FrameResult&)>& report);

}  // namespace floret::runtime
