#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace floret::formats {

/// One value of a Python pickle. A call or an instance is only a record of what the pickle asked for: nothing that it
/// names is looked up or run.
struct Pickled {
  enum class Kind { none, number, text, sequence, dict, global, object, persistent_id };

  Kind kind = Kind::none;
  double number = 0;
  std::string text;                   ///< Also "module.name" of a global, or of an object's class or function.
  std::vector<const Pickled*> items;  ///< Also an object's arguments, and the parts of a persistent id.
  std::vector<std::pair<const Pickled*, const Pickled*>> entries;  ///< Of a dict, or an object such as OrderedDict.
  const Pickled* state = nullptr;                                  ///< An object's attributes.

  /// The dict entry or attribute of that name; null if it is absent or None.
  const Pickled* find(std::string_view key) const;

  // These throw InputError if the value has another form.
  const Pickled& at(std::string_view key) const;
  const Pickled& item(std::size_t index) const;
  std::int64_t integer() const;
};

/// Reads protocols 2 to 5. Values may refer to each other in cycles, so the Pickle owns them all.
class Pickle {
 public:
  /// Throws InputError if the bytes are malformed, or name a function of the operating system or the interpreter.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& root() const { return *root_; }

 private:
  std::deque<Pickled> values_;
  const Pickled* root_;
};

}  // namespace floret::formats
