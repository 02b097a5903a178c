#include "core/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/json.hpp"
#include "support/files.hpp"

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

TEST_CASE("bad JSON is refused with its origin and line") {
  CHECK_THROWS_WITH(parse_json("{\n\"a\": }", "x.json"), ContainsSubstring("x.json") && ContainsSubstring("line 2"));
  CHECK_THROWS_WITH(parse_json(std::string(100000, '[') + std::string(100000, ']'), "x"), ContainsSubstring("nested"));
}

}  // namespace floret
