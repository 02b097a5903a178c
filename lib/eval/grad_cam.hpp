#pragma once

#include <floret/runtime.hpp>

#include <opencv2/core/mat.hpp>

#include <memory>

#include "core/files.hpp"

namespace floret::eval {

struct GradCamOptions {
  std::vector<std::string> layers;     ///< Indices or roles; by default those that feed the head
  std::string class_name;              ///< A name or a number; by default each prediction's best class
  std::string method = "grad-cam";     ///< Or "hires-cam"
  std::optional<double> confidence;    ///< By default the weights' own
  std::optional<cv::Size> input_size;  ///< By default that of training
  RuntimeOptions runtime;              ///< An automatic precision is fp32

  /// A table of all but the first two, bound to this object.
  SettingTable settings();
};

struct HeatMap {
  cv::Mat heat;         ///< From 0 to 1 in fp32, of the image's size
  int predictions = 0;  ///< How many are above the confidence. If none is, the map explains the strongest.
};

/// Shows where a model finds its evidence (Selvaraju and others, 2017). What is explained is the summed log-odds of the
/// predictions above the confidence, before suppression. Each channel of a layer is weighted by that sum's gradient:
/// by its mean over the map in Grad-CAM, and cell by cell in HiResCAM (Draelos and Carin, 2020). Layers' maps are
/// added.
class GradCam {
 public:
  GradCam(const fs::path& weights, GradCamOptions options);

  /// Takes 8-bit BGR.
  HeatMap explain(const cv::Mat& image) const;

  /// Such as "layers 15, 18, 21; any class".
  std::string describe() const;

 private:
  struct Model;
  std::shared_ptr<const Model> model_;
};

}  // namespace floret::eval
