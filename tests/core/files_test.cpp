#include "core/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <sys/syscall.h>
#include <unistd.h>

#include <functional>

#include "core/json.hpp"
#include "core/parallel.hpp"
#include "support/files.hpp"

namespace {
std::function<void(int)> before_fsync;
}

/// Takes the place of the C library's in this program, so that a test can see what is synced.
extern "C" int fsync(int descriptor) {
  if (before_fsync) before_fsync(descriptor);
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}

namespace floret {
using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

TEST_CASE("text reads alike with a UTF-8 or UTF-16 mark") {
  const test::TemporaryFolder folder;
  CHECK(read_text(folder.write("a", "\xEF\xBB\xBFx\xE8\x8A\xB1")) == "x花");
  CHECK(read_text(folder.write("b", "\xFF\xFEx\0\xB1\x82"s)) == "x花");
  CHECK(read_text(folder.write("c", "\xFE\xFF\0x\x82\xB1"s)) == "x花");
  CHECK_THROWS_WITH(read_text(folder.write("d", "\xFF\xFEx")), ContainsSubstring("broken UTF-16"));
  CHECK_THROWS_WITH(read_text(folder / "absent"), ContainsSubstring("No such file"));
  CHECK_THROWS_WITH(read_text(folder.path()), ContainsSubstring("directory"));
}

TEST_CASE("a folder with files in it is never used for output") {
  const test::TemporaryFolder folder;
  create_output_folder(folder / "run");
  create_output_folder(folder / "run");
  folder.write("run/kept", "1");
  CHECK_THROWS_WITH(create_output_folder(folder / "run"), ContainsSubstring("already holds files"));
}

TEST_CASE("a file over its limit is refused by name") {
  const test::TemporaryFolder folder;
  const fs::path video = folder.write("row.mp4", "ftyp");
  fs::resize_file(video, 2ULL << 30U);
  CHECK_THROWS_WITH(read_text(video), ContainsSubstring("row.mp4: 2147483648 bytes, but the limit is 256 MiB"));
  CHECK_THROWS_WITH(read_json(video), ContainsSubstring("row.mp4: 2147483648 bytes"));
  CHECK_THROWS_WITH(read_file("/dev/zero", 1U << 20U), ContainsSubstring("/dev/zero: too long; the limit is 1 MiB"));
  CHECK(read_file_start(video, 5) == "ftyp\0"s);
  CHECK(read_file_start(folder.write("short", "ab"), 5) == "ab");
  CHECK(read_file(folder / "short", 2) == "ab");
}

TEST_CASE("writers of one file do not disturb each other") {
  const test::TemporaryFolder folder;
  constexpr int writers = 8;
  const auto content = [](std::size_t writer) { return std::string(50'000 + writer, static_cast<char>('a' + writer)); };
  const auto write_often = [&](std::size_t writer) {
    for (int i = 0; i < 10; ++i) write_file(folder / "sweep.json", content(writer));
  };
  REQUIRE_NOTHROW(parallel_for(writers, write_often, writers));
  const std::string result = read_file(folder / "sweep.json");
  CHECK(result == content(result.at(0) - 'a'));
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a file with the longest name can be written") {
  const test::TemporaryFolder folder;
  CHECK(read_file(folder.write(std::string(255, 'a'), "1")) == "1");
}

TEST_CASE("a folder is synced once the written file has its name") {
  const test::TemporaryFolder folder;
  bool is_synced = false;
  before_fsync = [&](int descriptor) {
    is_synced = fs::exists("/proc/self/fd/" + std::to_string(descriptor) + "/result");
  };
  write_file(folder / "result", "1");
  before_fsync = nullptr;
  CHECK(is_synced);
}

TEST_CASE("what killed writers left does not make a folder used") {
  const test::TemporaryFolder folder;
  folder.write("run/.sweep.json.partial", "{");
  folder.write("run/.0123456789abcdef.partial", "{");
  CHECK_NOTHROW(create_output_folder(folder / "run"));
}

TEST_CASE("JSON's depth is checked before its end is reached") {
  CHECK_THROWS_WITH(parse_json(std::string(1000, '['), "x"), ContainsSubstring("nested more than 64 deep"));
  CHECK(parse_json(std::string(64, '[') + std::string(64, ']'), "x").size() == 1);
  const std::string brackets(100, '[');
  CHECK(parse_json("/* " + brackets + " */ \"" + brackets + '"', "x") == brackets);
}

TEST_CASE("bad JSON is refused with its origin and line") {
  CHECK_THROWS_WITH(parse_json("{\n\"a\": }", "x.json"), ContainsSubstring("x.json") && ContainsSubstring("line 2"));
  CHECK_THROWS_WITH(parse_json(std::string(100000, '[') + std::string(100000, ']'), "x"), ContainsSubstring("nested"));
}

}  // namespace floret
