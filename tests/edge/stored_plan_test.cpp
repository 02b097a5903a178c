#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/random.hpp"
#include "formats/safetensors.hpp"
#include "runtime/cpu/executor.hpp"
#include "runtime/planned_weights.hpp"
#include "support/files.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A good file, to be damaged.
struct StoredWeights {
  explicit StoredWeights(const std::string& name)
      : bytes(read_file(source_file("tests/formats/weights-2") / name)),
        file(formats::parse_safetensors(bytes)),
        plan(parse_json(file.metadata["plan"], name)) {}

  runtime::PlannedWeights parse_with(const std::string& place, const Json& value) {
    Json changed = plan;
    changed[Json::json_pointer(place)] = value;
    file.metadata["plan"] = to_text(changed);
    return runtime::PlannedWeights::parse(formats::serialise(file), "");
  }

  std::string bytes;
  formats::Safetensors file;
  Json plan;
};

}  // namespace

TEST_CASE("a plan whose indices, shapes or tensors do not fit is refused with the cause") {
  StoredWeights stored("cyolo.safetensors");
  const auto check_refusal = [&](const std::string& place, const Json& value, const std::string& cause) {
    CAPTURE(place);
    CHECK_THROWS_WITH(stored.parse_with(place, value), ContainsSubstring(cause));
  };
  CHECK_NOTHROW(stored.parse_with("/nodes/0/inputs/0", 0));
  check_refusal("/nodes/0/inputs/0", 1, "node 1: a map's number is 1");
  check_refusal("/nodes/0/inputs", Json::array(), "no input");
  check_refusal("/nodes/0/op", "softmax", "'softmax' is not an operation");
  check_refusal("/nodes/0/padding", 0, "padding");
  check_refusal("/nodes/0/stride", 0, "stride");
  check_refusal("/nodes/0/groups", 0, "groups");
  check_refusal("/nodes/0/weight", "absent", "the tensor absent is missing");
  check_refusal("/nodes/0/weight", "model.1.conv.weight", "do not fit its input");
  check_refusal("/outputs/0", 3, "a map of scores does not fit");
  check_refusal("/head/gate_end", 99, "gate");
  check_refusal("/anchor_sizes", Json::array(), "unknown kind");
  check_refusal("/nodes", 7, "malformed");
  check_refusal("/foreign_modules", {"se"}, "only LibTorch can run its module [\"se\"]");

  std::string& weight = stored.bytes;
  const std::size_t first = stored.file.tensors["model.0.conv.weight"].bytes.data() - weight.data();
  weight.replace(first, 2, "\xff\x7f");  // NaN in fp16
  check_refusal("/nodes/0/inputs/0", 0, "not finite");
}

TEST_CASE("a plan with any one number changed is refused, or runs") {
  int accepted = 0;
  for (const char* name : {"wed.safetensors", "cyolo.safetensors", "flowers-int8.safetensors"}) {
    StoredWeights stored(name);
    const Json flat = stored.plan.flatten();
    std::vector<std::string> places;
    for (const auto& [place, value] : flat.items())
      if (value.is_number_integer()) places.push_back(place);
    Random random{0};
    for (int trial = 0; trial < 25; ++trial) {
      const std::string& place = places[random.below(places.size())];
      const int value = flat[place].get<int>() + random.below(7) - 4;
      CAPTURE(name, place, value);
      try {
        runtime::PlannedWeights weights = stored.parse_with(place, value);
        const runtime::FittedImage image{cv::Mat(32, 32, CV_8UC3, cv::Scalar::all(90)),
                                         image::fit_letterbox({32, 32}, {32, 32}, true)};
        runtime::cpu::WeightCache cache;
        const auto executor = runtime::cpu::make_executor(weights.model, {}, cache);
        CHECK_FALSE(executor->detect({&image, 1}, {.confidence = 0}).front().empty());
        ++accepted;
      } catch (const InputError& error) {
        CHECK_THAT(error.what(), ContainsSubstring("its plan: "));
      }
    }
  }
  CHECK(accepted > 10);
}

}  // namespace floret::test
