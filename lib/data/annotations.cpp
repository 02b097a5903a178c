#include "data/annotations.hpp"

#include "core/limits.hpp"

namespace floret {

int Annotations::class_named(const std::string& name) {
  if (const auto found = classes_.find(name); found != classes_.end()) return found->second;
  if (name.empty() || name.size() > limits::name_bytes)
    reject("a class name must have 1 to {} bytes", limits::name_bytes);
  if (names.size() == limits::classes) reject("more than {} classes", limits::classes);
  names.push_back(name);
  return classes_[name] = static_cast<int>(names.size()) - 1;
}

}  // namespace floret
