#include "apps/floret/command.hpp"

#include <cxxopts.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <system_error>

#include "apps/floret/commands.hpp"
#include "apps/floret/other_names.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/tokens.hpp"

namespace floret::cli {
namespace {

template <class T>
T parse_number(const std::string& name, const std::string& text, const char* kind) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value))
    reject("--{} is '{}'; it must be {}", name, printable(text), kind);
  return value;
}

std::string overview(const std::string& group) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, command] : commands())
    if (name.starts_with(group)) rows.push_back({"  " + name, command.summary});
  return fmt::format("usage: floret COMMAND [OPTION...]\n\n{}\n'floret COMMAND --help' lists a command's options.\n",
                     format_table(rows, 2));
}

/// Repeats a list option before each of its values, which is the form that cxxopts reads.
std::vector<std::string> spell_out_lists(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> result;
  std::string list;
  for (const std::string& word : words) {
    if (word.starts_with("--")) {
      const auto is_list = [&](const Option& option) { return option.takes_list && "--" + option.name == word; };
      list = std::ranges::any_of(command.options, is_list) ? word : "";
    } else if (!list.empty() && result.back() != list) {
      result.push_back(list);
    }
    result.push_back(word);
  }
  return result;
}

/// Answers a misspelt option, and Ultralytics' arguments in either of their forms, with floret's own.
void check_names(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> known{"json", "help"};
  for (const Option& option : command.options) known.push_back(option.name);
  const auto takes_value = [&](const std::string& word) {
    return std::ranges::any_of(
        command.options, [&](const Option& option) { return !option.value.empty() && "--" + option.name == word; });
  };
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const std::string& word = words[i];
    const bool is_setting = i > 0 && words[i - 1] == "--set";
    if (i > 0 && takes_value(words[i - 1]) && !is_setting) continue;
    const bool is_option = word.starts_with("--");
    const std::size_t equals = word.find('=');
    if (!is_option && (equals == std::string::npos || std::filesystem::exists(word))) continue;
    const std::string name = word.substr(0, equals).substr(is_option ? 2 : 0);
    const bool is_known = std::ranges::count(known, name) > 0;
    if (is_option && is_known) continue;
    if (is_known && !is_setting)
      reject("floret spells '{}' as --{} {}", printable(word), name, printable(word.substr(equals + 1)));
    if (const auto spelling = own_spelling(name); spelling && std::ranges::count(known, "set") > 0)
      reject("floret spells Ultralytics' '{}' as {}", name, *spelling);
    if (is_option)
      reject("unknown option '--{}'; did you mean '--{}'? See 'floret {} --help'", printable(name),
             nearest_word(name, known), command.name);
  }
}

int run_command(const Command& command, const std::vector<std::string>& words) {
  cxxopts::Options parser("floret " + command.name, command.summary);
  parser.custom_help(command.positional.empty() ? "[OPTION...]" : "[OPTION...] " + command.positional).set_width(110);
  for (const Option& option : command.options) {
    if (option.value.empty())
      parser.add_options()(option.name, option.help);
    else
      parser.add_options()(option.name, option.help, cxxopts::value<std::string>(), option.value);
  }
  parser.add_options()("json", "print the result as JSON")("h,help", "print this help");

  check_names(command, words);
  const std::vector<std::string> spelled = spell_out_lists(command, words);
  std::vector<const char*> argv{"floret"};
  for (const std::string& word : spelled) argv.push_back(word.c_str());
  Arguments arguments;
  try {
    const auto parsed = parser.parse(static_cast<int>(argv.size()), argv.data());
    for (const auto& option : parsed.arguments()) arguments.options[option.key()].push_back(option.value());
    arguments.positional = parsed.unmatched();
  } catch (const cxxopts::exceptions::exception& error) {
    reject("{}; see 'floret {} --help'", error.what(), command.name);
  }
  if (arguments.has("help")) {
    fmt::print("{}", parser.help());
    return 0;
  }
  if (command.positional.empty() && !arguments.positional.empty())
    reject("unexpected '{}'; see 'floret {} --help'", printable(arguments.positional.front()), command.name);
  return command.run(arguments);
}

}  // namespace

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? options.at(name) : std::vector<std::string>{};
}

std::string Arguments::text(const std::string& name) const {
  if (!has(name)) reject("--{} is required", name);
  return options.at(name).back();
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? text(name) : fallback;
}

double Arguments::number(const std::string& name) const { return parse_number<double>(name, text(name), "a number"); }

double Arguments::number(const std::string& name, double fallback) const { return has(name) ? number(name) : fallback; }

int Arguments::integer(const std::string& name, int fallback) const {
  return has(name) ? parse_number<int>(name, text(name), "an integer") : fallback;
}

std::vector<int> Arguments::integers(const std::string& name, char separator) const {
  const std::string list = text(name, "");
  std::vector<int> values;
  for (const std::string_view field : formats::fields_of(list, {&separator, 1}))
    values.push_back(parse_number<int>(name, std::string(field), "made of integers"));
  return values;
}

void flush_results() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the results");
}

void print_result(const Arguments& arguments, const Json& json, const std::string& text) {
  fmt::print("{}", arguments.has("json") ? to_text(json) + '\n' : text);
  flush_results();
}

int dispatch(std::vector<std::string> words) {
  if (words.size() > 1 && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::string name;
  for (auto word = words.begin(); word != words.end() && !word->starts_with('-') && *word != "help"; ++word) {
    name += *word;
    const bool goes_on = word + 1 != words.end() && commands().contains(name + ' ' + word[1]);
    if (const auto found = commands().find(name); found != commands().end() && !goes_on)
      return run_command(found->second, {word + 1, words.end()});
    name += ' ';
    if (std::ranges::none_of(commands(), [&](const auto& entry) { return entry.first.starts_with(name); })) {
      std::vector<std::string> names;
      for (const auto& entry : commands()) names.push_back(entry.first);
      name.pop_back();
      reject("unknown command '{}'; did you mean '{}'?", printable(name), nearest_word(name, names));
    }
  }
  const std::string last = words.empty() ? "" : words.back();
  if (last == "--version") {
    fmt::print("floret {}\n", FLORET_VERSION);
    return 0;
  }
  const bool asked = last == "--help" || last == "-h" || last == "help";
  fmt::print(asked ? stdout : stderr, "{}", overview(name));
  return asked ? 0 : 2;
}

}  // namespace floret::cli
