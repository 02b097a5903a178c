// The bytes are a plan's JSON. Its tensors are made up here: each has the shape that its name spells, such as
// "8x3x3x3".

#include <charconv>
#include <sstream>

#include "fuzz/bytes.hpp"
#include "plan/passes.hpp"
#include "plan/stored_plan.hpp"
#include "runtime/cpu/executor.hpp"

namespace {

floret::formats::Safetensors tensors_named_in(const floret::Json& stored) {
  constexpr std::int64_t most_values = 1 << 14;
  static const std::vector<float> values(most_values, 0.01F);
  floret::formats::Safetensors file;
  for (const floret::Json& leaf : stored.flatten()) {
    if (!leaf.is_string()) continue;
    floret::formats::Safetensors::Entry entry{"F32"};
    std::istringstream sides(leaf.get<std::string>());
    std::int64_t count = 1;
    for (std::string word; count <= most_values && std::getline(sides, word, 'x');) {
      std::uint16_t side = 0;
      std::from_chars(word.data(), word.data() + word.size(), side);
      count *= entry.shape.emplace_back(side);
    }
    if (count > most_values) continue;
    entry.bytes = {reinterpret_cast<const char*>(values.data()), count * sizeof(float)};
    file.tensors[leaf] = entry;
  }
  return file;
}

}  // namespace

void floret::fuzz::test_bytes(std::string_view bytes) {
  const Json stored = parse_json(bytes, "the plan");
  plan::Model model = plan::from_stored(stored, tensors_named_in(stored));
  plan::fuse(model.plan);
  const runtime::FittedImage image{cv::Mat(32, 32, CV_8UC3, cv::Scalar::all(90)),
                                   image::fit_letterbox({32, 32}, {32, 32}, true)};
  runtime::cpu::ExecutorOptions options;
  if (bytes.size() % 2 == 0)
    for (const plan::Value& value : model.plan.values) options.int8_ranges[value.name] = {-1, 1};
  runtime::cpu::WeightCache cache;
  const auto found = make_executor(model, options, cache)->detect({&image, 1}, {});
  for (const Detection& detection : found.front())
    require(detection.class_id < model.head.row_length - model.head.first_class);
}
