// The rules of docs/architecture.md, checked on the text of the sources.

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <regex>
#include <sstream>

#include "support/files.hpp"

namespace floret::test {
namespace {

struct Folder {
  std::string name;
  std::string name_space;  ///< Inside floret
};

/// A folder may include only itself and those before it.
const std::vector<Folder> layout{
    {"include", ""},         {"core", "inline core"},
    {"formats", "formats"},  {"image", "image"},
    {"dataset", "dataset"},  {"augment", "augment"},
    {"metrics", "metrics"},  {"report", "report"},
    {"kernels", "kernels"},  {"plan", "plan"},
    {"runtime", "runtime"},  {"stereo", "stereo"},
    {"robot", "robot"},      {"synth", "synth"},
    {"edge", "runtime"},     {"device", "device"},  // the first with LibTorch
    {"ops", "ops"},          {"nn", "nn"},
    {"loss", "loss"},        {"eval", "eval"},
    {"export", "exporting"}, {"train", "training"},
    {"check", "check"},      {"sweep", "sweeps"},
    {"bench", "bench"},
};

std::ptrdiff_t rank_of(const std::string& folder) {
  return std::ranges::find(layout, folder, &Folder::name) - layout.begin();
}

struct Source {
  std::string name;    ///< From the top of lib/
  std::string folder;  ///< The first part of that
  std::vector<std::string> lines;
};

std::vector<Source> library_sources() {
  const fs::path top = source_file("lib");
  std::vector<Source> sources;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(top)) {
    if (!entry.is_regular_file() || entry.path().parent_path() == top) continue;
    const fs::path name = entry.path().lexically_relative(top);
    Source& source = sources.emplace_back(Source{name, *name.begin()});
    std::istringstream text(read_file(entry.path()));
    for (std::string line; std::getline(text, line);) source.lines.push_back(line);
  }
  REQUIRE(sources.size() > layout.size());
  return sources;
}

/// With its quotes or angle brackets.
std::vector<std::string> includes_of(const Source& source) {
  constexpr std::string_view directive = "#include ";
  std::vector<std::string> includes;
  for (const std::string& line : source.lines)
    if (line.starts_with(directive)) includes.push_back(line.substr(directive.size()));
  return includes;
}

}  // namespace

TEST_CASE("no include points up the layout, and a public header includes only public ones") {
  for (const Source& source : library_sources()) {
    CAPTURE(source.name);
    REQUIRE(rank_of(source.folder) < std::ssize(layout));
    for (const std::string& include : includes_of(source)) {
      if (!include.starts_with('"') || include.ends_with(".inc\"")) continue;
      CAPTURE(include);
      CHECK(source.folder != "include");
      CHECK(rank_of(include.substr(1, include.find('/') - 1)) <= rank_of(source.folder));
    }
  }
}

TEST_CASE("the folders that a robot runs, and all but four public headers, include nothing of LibTorch") {
  const std::regex libtorch("<(ATen/|c10/|caffe2/|torch/|floret/(tensor|module|box_loss|extend)\\.hpp)");
  const std::vector<std::string> exposing{"include/floret/tensor.hpp", "include/floret/module.hpp",
                                          "include/floret/box_loss.hpp", "include/floret/extend.hpp"};
  for (const Source& source : library_sources()) {
    if (rank_of(source.folder) >= rank_of("device") || std::ranges::count(exposing, source.name) > 0) continue;
    for (const std::string& include : includes_of(source)) {
      CAPTURE(source.name, include);
      CHECK_FALSE(std::regex_search(include, libtorch));
    }
  }
}

TEST_CASE("a private header declares its names in its folder's namespace") {
  for (const Source& source : library_sources()) {
    if (source.folder == "include" || !source.name.ends_with(".hpp")) continue;
    const std::string own = "namespace floret::" + layout.at(rank_of(source.folder)).name_space;
    for (const std::string& line : source.lines) {
      CAPTURE(source.name, line);
      if (line.starts_with("namespace floret")) CHECK(line.starts_with(own));
    }
  }
}

TEST_CASE("only the table of families names a family") {
  const std::regex family_name("\"v[0-9]+\"");
  for (const Source& source : library_sources()) {
    if (source.name == "nn/families.cpp" || source.name == "include/floret/model.hpp") continue;  // the default
    for (const std::string& line : source.lines) {
      if (line.find("\"v") == std::string::npos) continue;
      CAPTURE(source.name, line);
      CHECK_FALSE(std::regex_search(line, family_name));
    }
  }
}

}  // namespace floret::test
