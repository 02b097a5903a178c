#pragma once

#include <floret/calibration.hpp>

#include <map>
#include <string_view>

#include "core/json.hpp"

namespace floret::stereo {

/// The keys of a calibration file, whatever its syntax. Keys ignore letter case, an INI key is "SECTION.key", and a
/// matrix is its values in row order. Getters throw InputError, naming the file and the key.
class CalibrationFields {
 public:
  /// INI, YAML (which includes JSON) or OpenCV's XML.
  explicit CalibrationFields(const CalibrationText& file);
  CalibrationFields(const Json& object, std::string origin);

  const std::string& origin() const { return origin_; }
  bool has(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  std::vector<double> numbers(std::string_view key) const;
  double number(std::string_view key) const { return matrix<1, 1>(key)(0, 0); }
  double number(std::string_view key, double fallback) const { return has(key) ? number(key) : fallback; }
  template <int Rows, int Columns>
  cv::Matx<double, Rows, Columns> matrix(std::string_view key) const {
    return cv::Matx<double, Rows, Columns>(exactly(key, Rows * Columns).data());
  }

  void merge(const CalibrationFields& other);

 private:
  void read_ini(const std::string& text);
  void read_yaml(const std::string& text);
  void read_xml(const std::string& text);
  void add(std::string_view key, const std::vector<std::string>& words);
  std::vector<double> exactly(std::string_view key, std::size_t count) const;

  std::string origin_;
  std::map<std::string, std::vector<std::string>> words_;
};

}  // namespace floret::stereo
