#include "dataset/descriptor.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/limits.hpp"
#include "dataset/class_names.hpp"
#include "dataset/split_paths.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

std::string yaml_text(const YAML::Node& node, std::string_view what) {
  if (node.IsNull()) reject("{} is missing; if it is the word null, put it in quotes", what);
  if (!node.IsScalar()) reject("{} must be plain text; put it in quotes", what);
  if (node.Scalar().size() > limits::name_bytes) reject("{} is longer than {} bytes", what, limits::name_bytes);
  return node.Scalar();
}

int yaml_count(const YAML::Node& node, std::string_view what, int low) {
  const std::string text = yaml_text(node, what);
  const std::optional<double> value = formats::decimal_number(formats::without_blanks(text));
  if (!value || *value != std::floor(*value) || *value < low || *value > limits::classes)
    reject("{} is {}; it must be an integer from {} to {}", what, formats::excerpt(text), low, limits::classes);
  return static_cast<int>(*value);
}

std::vector<std::string> yaml_names(const YAML::Node& node) {
  if (node.size() == 0) reject("names must be a list, such as [bud, bloom], or a map from class numbers to names");
  if (node.size() > limits::classes) reject("more than {} classes", limits::classes);
  std::map<int, std::string> by_number;
  for (const auto& entry : node) {
    const int number = node.IsMap() ? yaml_count(entry.first, "a key of names", 0) : static_cast<int>(by_number.size());
    const std::string name = yaml_text(node.IsMap() ? entry.second : entry, fmt::format("class {}'s name", number));
    require_utf8_name(name);
    if (!by_number.emplace(number, name).second) reject("names gives class {} twice", number);
  }
  std::vector<std::string> names;
  for (const auto& [number, name] : by_number) {
    if (number != std::ssize(names)) reject("names lacks class {}; classes count from 0 without gaps", names.size());
    names.push_back(name);
  }
  return names;
}

YAML::Node load_yaml(const fs::path& file, Problems& problems) {
  const std::string text = formats::with_plain_spaces(read_text(file, limits::descriptor_bytes));
  const std::vector<std::string_view> lines = formats::lines_of(text);
  try {
    const YAML::Node document = YAML::Load(fmt::to_string(fmt::join(lines, "\n")));
    if (document.IsMap()) return document;
    problems.error(file, 0, "not a data.yaml, which has keys such as train, val and names");
  } catch (const YAML::DeepRecursion& error) {
    problems.error(file, error.mark.line + 1, fmt::format("YAML is nested {} deep, which is the limit", error.depth()));
  } catch (const YAML::Exception& error) {
    const std::string_view line = std::size_t(error.mark.line) < lines.size() ? lines[error.mark.line] : "";
    problems.error(file, error.mark.line + 1,
                   fmt::format("not valid YAML: {} in {}{}", error.msg, formats::excerpt(line),
                               line.starts_with('\t') ? "; indent with spaces, not tabs" : ""));
  }
  return {};
}

Descriptor describe_file(const fs::path& file) {
  Descriptor result{.origin = file};
  Problems& problems = result.problems;
  const YAML::Node document = load_yaml(file, problems);
  if (problems.errors() > 0) return result;
  result.folder = fs::canonical(fs::absolute(file).parent_path());
  const auto line_of = [](const YAML::Node& node) { return node.Mark().line + 1; };

  std::map<std::string, YAML::Node> values;
  for (const auto& entry : document) {
    const std::string spelled = formats::ascii_lower(entry.first.Scalar());
    const std::string split = split_called(spelled);
    const std::string key = split.empty() ? spelled : split;
    if (entry.second.IsNull() || (entry.second.IsScalar() && entry.second.Scalar().empty())) continue;
    if (!values.emplace(key, entry.second).second)
      problems.error(file, line_of(entry.first), fmt::format("{} is given twice", key));
  }
  const auto read = [&](const std::string& key, const std::function<void(const YAML::Node&)>& step) {
    if (values.contains(key)) problems.attempt(file, line_of(values.at(key)), [&] { step(values.at(key)); });
  };

  fs::path root;
  read("path", [&](const YAML::Node& node) { root = formats::written_path(yaml_text(node, "path")); });
  read("kpt_shape", [](const YAML::Node&) { reject("this is a keypoint set; floret reads boxes and polygons"); });
  read("names", [&](const YAML::Node& node) {
    result.names = yaml_names(node);
    result.classes = result.names.size();
  });
  read("nc", [&](const YAML::Node& node) {
    const int count = yaml_count(node, "nc", 1);
    if (result.classes && count != result.classes) reject("nc is {}, but names has {}", count, *result.classes);
    result.classes = count;
  });
  std::vector<SplitPath> paths;
  for (const char* split : split_names) {
    read(split, [&](const YAML::Node& node) {
      if (node.size() > limits::split_paths) reject("{} has more than {} paths", split, limits::split_paths);
      for (const YAML::Node& item : node.IsSequence() ? node.as<std::vector<YAML::Node>>() : std::vector{node}) {
        const fs::path entry = formats::written_path(yaml_text(item, fmt::format("a path in {}", split)));
        const int line = line_of(item);
        result.splits[split].unfound.attempt(
            file, line, [&] { paths.push_back(find_split_path(split, line, entry, root, result.folder)); });
      }
    });
  }
  for (const SplitPath& path : paths) {
    SplitSources& sources = result.splits[path.split];
    if (sources.unfound.attempt(file, path.line, [&] { require_moved_together(path, paths); }))
      sources.places.push_back(path.place);
  }
  if (result.splits.empty()) problems.error(file, 0, "no train, val or test key says where the images are");
  return result;
}

std::set<fs::path> children_of(const fs::path& folder) {
  std::error_code absent;
  const fs::directory_iterator entries(folder, absent);
  return {begin(entries), end(entries)};
}

/// data.yaml, or else the folder's only YAML file.
std::optional<fs::path> find_descriptor(const fs::path& folder) {
  std::vector<std::string> found;
  for (const fs::path& file : children_of(folder)) {
    const std::string name = file.filename().string();
    const std::string extension = formats::extension_of(file);
    if ((extension != ".yaml" && extension != ".yml") || name.starts_with('.')) continue;
    if (formats::ascii_lower(name) == "data.yaml") return file;
    found.push_back(name);
  }
  if (found.size() > 1) reject("this folder holds {}; name the one to use", fmt::join(found, ", "));
  return found.empty() ? std::nullopt : std::optional{folder / found[0]};
}

Descriptor describe_folder(const fs::path& folder) {
  Descriptor result{.origin = folder, .folder = fs::canonical(folder)};
  fs::path images = result.folder;
  for (const fs::path& child : children_of(result.folder))
    if (formats::ascii_lower(child.filename().string()) == "images") images = child;
  // The first of these that finds a split: images/train, train, train.txt.
  for (const auto& [parent, lists] : {std::pair{images, false}, {result.folder, false}, {result.folder, true}}) {
    for (const fs::path& child : children_of(parent)) {
      const std::string split = split_called((lists ? child.stem() : child.filename()).string());
      if (!split.empty() && (lists ? formats::extension_of(child) == ".txt" : formats::is_folder(child)))
        result.splits[split].places.push_back(child);
    }
    if (!result.splits.empty()) return result;
  }
  result.splits["train"].places = {images};
  return result;
}

}  // namespace

std::string split_called(const std::string& word) {
  static const std::map<std::string, std::string> spellings{{"train", "train"}, {"training", "train"}, {"val", "val"},
                                                            {"valid", "val"},   {"validation", "val"}, {"test", "test"},
                                                            {"testing", "test"}};
  const auto found = spellings.find(formats::ascii_lower(word));
  return found == spellings.end() ? "" : found->second;
}

Descriptor read_descriptor(const fs::path& path) {
  Descriptor result{.origin = path};
  result.problems.attempt(path, 0, [&] {
    const std::optional<fs::path> file = formats::is_folder(path) ? find_descriptor(path) : path;
    result = file ? describe_file(*file) : describe_folder(path);
  });
  for (auto& [split, sources] : result.splits) {
    for (const auto& [other, theirs] : result.splits)
      if (other != split) std::ranges::copy(theirs.places, std::back_inserter(sources.other_splits));
  }
  return result;
}

std::string format_descriptor(const std::vector<std::string>& names, const std::vector<std::string>& splits) {
  YAML::Emitter yaml;
  yaml << YAML::BeginMap;
  for (const std::string& split : splits) yaml << split << "images/" + split;
  yaml << "names" << YAML::BeginSeq;
  for (const std::string& name : names) yaml << YAML::DoubleQuoted << name;  // or "no" and "1" would stop being text
  yaml << YAML::EndSeq << YAML::EndMap;
  return std::string(yaml.c_str()) + '\n';
}

}  // namespace floret::dataset
