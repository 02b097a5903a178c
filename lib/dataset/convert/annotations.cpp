#include "dataset/convert/annotations.hpp"

#include "core/limits.hpp"
#include "dataset/class_names.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {

int Annotations::class_named(std::string_view written) {
  const std::string name{formats::without_blanks(formats::with_plain_spaces(written))};
  if (const auto found = classes_.find(name); found != classes_.end()) return found->second;
  if (name.empty() || name.size() > limits::name_bytes)
    reject("a class name must have 1 to {} bytes", limits::name_bytes);
  require_utf8_name(name);
  if (names.size() == limits::classes) reject("more than {} classes", limits::classes);
  names.push_back(name);
  classes_[name] = static_cast<int>(names.size()) - 1;
  return classes_[name];
}

}  // namespace floret::dataset
