#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "augment/expand.hpp"
#include "dataset/shots.hpp"
#include "dataset/split/split.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

struct InterruptedSet : TemporaryFolder {
  fs::path data = path() / "set";
  fs::path out = path() / "out";

  InterruptedSet() {
    for (int i = 0; i < 10; ++i)
      test::write_labelled(*this, fmt::format("set/{}/{}", i < 8 ? "train" : "val", i), test::picture(i));
  }

  /// Another process copies some images to `out` and is killed, so that no destructor runs.
  void kill_a_writer() const {
    const Dataset dataset = read_dataset(data, {});
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
      try {
        DatasetWriter writer(out, dataset);
        writer.copy("test", dataset.splits.at("train"));
        raise(SIGKILL);
      } catch (const std::exception&) {
        _exit(1);
      }
    }
    int status = 0;
    waitpid(child, &status, 0);
    REQUIRE(WIFSIGNALED(status));
  }

  /// Every file below a folder, hidden ones included.
  static std::map<fs::path, std::string> contents_of(const fs::path& folder) {
    std::map<fs::path, std::string> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
      if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = read_file(entry.path());
    return files;
  }
};

}  // namespace

TEST_CASE_METHOD(InterruptedSet, "after a kill, data split and data augment give what an unbroken run gives") {
  const bool augments = GENERATE(false, true);
  const auto run = [&](const fs::path& folder) {
    return augments ? augment::expand_dataset(data, folder, {}) : split_dataset({data}, folder, {});
  };
  const auto source = contents_of(data);
  kill_a_writer();
  CHECK_THROWS_WITH(read_dataset(out, {}), ContainsSubstring("no images"));
  run(out);
  run(path() / "unbroken");
  CHECK((contents_of(out) == contents_of(path() / "unbroken")));
  CHECK((contents_of(data) == source));
  CHECK_THROWS_WITH(run(out), ContainsSubstring("already holds files"));
}

TEST_CASE_METHOD(InterruptedSet, "a command that stopped while moving its results into place can be repeated") {
  const Dataset dataset = read_dataset(data, {});
  {
    DatasetWriter writer(out, dataset);
    writer.copy("test", dataset.splits.at("train"));
    write("out/images/obstacle", "");
    CHECK_THROWS_AS(writer.finish(), fs::filesystem_error);
  }
  REQUIRE(fs::exists(out / "labels/test"));
  fs::remove_all(out / "images");
  split_dataset({data}, out, {});
  split_dataset({data}, path() / "unbroken", {});
  CHECK((contents_of(out) == contents_of(path() / "unbroken")));
}

TEST_CASE_METHOD(InterruptedSet, "files that the user put beside a killed command's leftovers are kept") {
  kill_a_writer();
  const fs::path own = write(GENERATE("out/labels/train/0.txt", "out/data.yaml", "out/notes.md"), "mine");
  CHECK_THROWS_WITH(split_dataset({data}, out, {}), ContainsSubstring("already holds files"));
  CHECK(read_file(own) == "mine");
}

TEST_CASE_METHOD(InterruptedSet, "a running command's files are not taken for leftovers") {
  const Dataset dataset = read_dataset(data, {});
  DatasetWriter writer(out, dataset);
  writer.copy("train", dataset.splits.at("train"));
  CHECK_THROWS_WITH(split_dataset({data}, out, {}), ContainsSubstring("another command is writing"));
  CHECK(writer.finish().splits.at(0).images == 8);
}

}  // namespace floret::dataset
