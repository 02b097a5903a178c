#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataset/problems.hpp"

namespace floret::dataset {

constexpr std::array<const char*, 3> split_names{"train", "val", "test"};

/// Where a split's images are.
struct SplitSources {
  std::vector<fs::path> places;        ///< Folders, and text files of paths.
  Problems unfound;                    ///< These matter only to a command that needs the split.
  std::vector<fs::path> other_splits;  ///< Their places, whose images must not stand in for missing ones.
};

/// What a data.yaml says, or what a folder without one implies.
struct Descriptor {
  fs::path origin;  ///< The file, or the folder if there is none.
  fs::path folder;
  std::vector<std::string> names;  ///< Empty if not given.
  std::optional<int> classes;      ///< From `names` or `nc`.
  std::map<std::string, SplitSources> splits;
  Problems problems;  ///< If there are any, the rest is incomplete.
};

/// "train", "val" or "test" for any usual spelling of those, else empty.
std::string split_called(const std::string& word);

/// Takes a data.yaml or a folder. A folder with no descriptor and no folders named for splits is all "train".
Descriptor read_descriptor(const fs::path& path);

/// A data.yaml for images/SPLIT and labels/SPLIT beside it.
std::string format_descriptor(const std::vector<std::string>& names, const std::vector<std::string>& splits);

}  // namespace floret::dataset
