#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace floret::cli {

/// An option such as {"data", "D", "a data.yaml or a data set's folder"}. One without a `value` is a flag.
struct Option {
  std::string name, value, help;
  bool takes_list = false;  ///< The words after it, up to the next option, are all its values.
};

/// A command line, parsed. Getters throw InputError, naming the option.
class Arguments {
 public:
  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::string> positional;

  /// The same for the same command line.
  std::string request() const { return to_text(Json::array({options, positional})); }
  bool has(const std::string& name) const { return options.contains(name); }
  /// Every value of an option that may be repeated or takes a list.
  std::vector<std::string> all(const std::string& name) const;
  /// The value of an option that must be given.
  std::string text(const std::string& name) const;
  std::string text(const std::string& name, const std::string& fallback) const;
  double number(const std::string& name) const;
  double number(const std::string& name, double fallback) const;
  int integer(const std::string& name, int fallback) const;
  /// Empty if the option is not given.
  std::vector<int> integers(const std::string& name, char separator) const;
};

/// A subcommand. --help and --json are added to all.
struct Command {
  std::string name;  ///< "train", or "data check"
  std::string summary;
  std::string positional;  ///< "SOURCE...", or empty if it takes none
  std::vector<Option> options;
  std::function<int(const Arguments&)> run;  ///< Returns the exit status.
};

/// Throws if what was printed did not all arrive, as on a full disk.
void flush_results();

/// Prints a command's result: `json` on one line if --json was given, else `text`.
void print_result(const Arguments& arguments, const Json& json, const std::string& text);

/// Finds the command that `words` name and runs it.
int dispatch(std::vector<std::string> words);

}  // namespace floret::cli
