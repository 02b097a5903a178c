#pragma once

#include <opencv2/core/mat.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/box.hpp"
#include "core/files.hpp"

namespace floret::dataset {

struct Sample {
  fs::path image;
  std::vector<Label> labels;  ///< In fractions of the upright image.
  fs::path label_file;        ///< Empty if the image has none.
  std::vector<Label> crowds;  ///< Regions, in fractions, whose objects are not labelled one by one.
};

struct Dataset {
  fs::path descriptor;  ///< The data.yaml, or the folder if there is none.
  std::vector<std::string> names;
  std::map<std::string, std::vector<Sample>> splits;  ///< "train", "val", "test"; each sorted by path.
  std::vector<fs::path> folders;  ///< Those that were searched, with all below them, for images and labels.
};

/// Receives each image once, decoded as read_image gives it. Called from several threads at once.
using ImageSink = std::function<void(const std::string& split, std::size_t index, const cv::Mat& image)>;

/// Lists the given splits (all, if none is given) of a data.yaml or a data set's folder and reads their labels. Logs
/// what it left out or clipped. Throws one InputError that lists every problem with its file and line.
Dataset read_dataset(const fs::path& path, const std::vector<std::string>& splits);

/// Decodes every image once, for `sink`, and warns of near-duplicates across splits. Throws one InputError that names
/// every unreadable image.
void visit_images(const Dataset& dataset, const ImageSink& sink);

}  // namespace floret::dataset
