#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/error.hpp"
#include "formats/pickle.hpp"
#include "formats/safetensors.hpp"
#include "support/files.hpp"

namespace floret::formats {
using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

TEST_CASE("a pickle is read as inert values, and every truncation is refused") {
  // pickle.dumps({"a": [-2, 1.5, None, -(2**40)]}, 2)
  const std::string bytes =
      "\x80\x02}q\0X\x01\0\0\0aq\x01]q\x02(J\xfe\xff\xff\xffG?\xf8\0\0\0\0\0\0N\x8a\x06\0\0\0\0\0\xff"
      "es."s;
  const Pickle pickle(bytes);
  const Pickled& list = pickle.root().at("a");
  CHECK(list.item(0).integer() == -2);
  CHECK(list.item(1).number == 1.5);
  CHECK(list.item(2).kind == Pickled::Kind::none);
  CHECK(list.item(3).integer() == -(1LL << 40));
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_THROWS_AS(Pickle(bytes.substr(0, size)), InputError);
}

TEST_CASE("a pickle that names os.system is refused") {
  CHECK_THROWS_WITH(Pickle("\x80\x02"
                           "cposix\nsystem\nX\x04\0\0\0true\x85R."s),
                    ContainsSubstring("posix.system"));
}

TEST_CASE("safetensors from the reference writer round-trip, and truncations are refused") {
  const std::string bytes = read_file(test::source_file("tests/golden/nms_v8.safetensors"));
  Safetensors contents = parse_safetensors(bytes);
  CHECK(contents.tensors.at("pred").shape == std::vector<std::int64_t>{1, 7, 80});
  contents.metadata["name"] = "红花 \"<\"";
  const std::string written = serialise(contents);
  const Safetensors again = parse_safetensors(written);
  CHECK(again.metadata == contents.metadata);
  for (const auto& [name, entry] : contents.tensors) CHECK(again.tensors.at(name).bytes == entry.bytes);
  for (std::size_t size = 0; size < bytes.size(); size += 97)
    CHECK_THROWS_AS(parse_safetensors(bytes.substr(0, size)), InputError);
}

}  // namespace floret::formats
