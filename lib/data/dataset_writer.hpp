#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "data/dataset.hpp"

namespace floret {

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

/// Writes images/SPLIT, labels/SPLIT and a data.yaml into a new folder outside the data set it is made from. The
/// images stay hidden until `finish`, so that an interrupted command leaves nothing that reads as a smaller set.
class DatasetWriter {
 public:
  DatasetWriter(fs::path folder, const Dataset& source);

  /// Copies the images byte for byte, and so their label files, which keeps polygons. A sample without a label file
  /// has its labels written.
  void copy(const std::string& split, const std::vector<Sample>& samples);

  /// Names the files of a new image after `name`, with a number added if that is taken. The caller writes them.
  Sample reserve(const std::string& split, const fs::path& name);

  /// Writes data.yaml, and counts what is there by reading it back.
  WrittenDataset finish();

 private:
  fs::path folder_;
  std::vector<std::string> names_;
  std::map<std::string, std::set<std::string>> stems_;  ///< By split; in lower case, as on Windows.
};

}  // namespace floret
