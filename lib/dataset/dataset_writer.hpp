#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "dataset/dataset.hpp"
#include "dataset/staging_folder.hpp"

namespace floret::dataset {

/// create_output_folder, which also refuses a folder inside one of `sources`: later reads would take it for data.
void create_folder_outside(const fs::path& folder, const std::vector<fs::path>& sources);

/// What a command wrote.
struct WrittenDataset {
  struct Split {
    std::string name;
    int images = 0, boxes = 0;
  };
  fs::path descriptor;
  std::vector<Split> splits;
};

Json to_json(const WrittenDataset& written);
std::string to_table(const WrittenDataset& written);

/// The sample's label file, which keeps its polygons, or else its labels as rows.
std::string stored_label_text(const Sample& sample);

/// Writes images/SPLIT, labels/SPLIT and a data.yaml into a new folder outside the data set it is made from. They
/// stay hidden until `finish`, so an interrupted command leaves nothing that reads as a smaller set, and can be
/// repeated.
class DatasetWriter {
 public:
  DatasetWriter(fs::path folder, const Dataset& source);

  /// Copies the images byte for byte, each with its `label_text` and its crowds, and returns the files that it wrote.
  std::vector<Sample> copy(const std::string& split, const std::vector<Sample>& samples,
                           const std::function<std::string(const Sample&)>& label_text = stored_label_text);

  /// Names the files of a new image after `name`, with a number added if that is taken. The caller writes them.
  Sample reserve(const std::string& split, const fs::path& name);

  /// Writes data.yaml, and counts what is there by reading it back.
  WrittenDataset finish();

 private:
  fs::path folder_;
  StagingFolder staging_;
  std::vector<std::string> names_;
  std::map<std::string, std::set<std::string>> stems_;  ///< By split; in lower case, as on Windows.
};

}  // namespace floret::dataset
