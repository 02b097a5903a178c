#include "nn/weights.hpp"

#include "core/json.hpp"
#include "core/limits.hpp"
#include "image/letterbox.hpp"
#include "nn/upstream_checkpoint.hpp"

namespace floret::nn {
namespace {

constexpr int weights_version = 1;

bool is_name_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [](const Json& name) { return name.is_string(); });
}

bool is_range_map(const Json& value) {
  return value.is_object() && std::all_of(value.begin(), value.end(), [](const Json& range) {
           return range.is_array() && range.size() == 2 && range[0].is_number() && range[1].is_number() &&
                  range[0] <= range[1];
         });
}

SettingTable description_of(Weights& weights) {
  SettingTable table;
  weights.model.declare(table);
  image::declare_input_size(table, "imgsz", weights.input_size);
  table.add("confidence", weights.confidence, {0, 1}, "");
  table.add("iou", weights.iou, {0, 1}, "");
  table.add({"names", "", "a list of class names", [&] { return Json(weights.names); }, is_name_list,
             [&](const Json& value) { value.get_to(weights.names); }});
  table.add({"int8_ranges", "", "a map of [low, high]", [&] { return Json(weights.int8_ranges); }, is_range_map,
             [&](const Json& value) { value.get_to(weights.int8_ranges); }});
  return table;
}

constexpr std::string_view zip_signature = "PK\x03\x04";

constexpr std::size_t header_length_bytes = 8;

void check_start(std::string_view bytes) {
  if (bytes.empty()) reject("the file is empty");
  const bool has_json_header = bytes.size() > header_length_bytes && bytes[header_length_bytes] == '{';
  if (!bytes.starts_with(zip_signature) && !has_json_header)
    reject("neither a floret .safetensors file nor a YOLO .pt file");
}

Weights parse_weights(std::string_view bytes) {
  check_start(bytes);
  if (bytes.starts_with(zip_signature)) return parse_upstream_checkpoint(bytes);
  const TensorFile file = TensorFile::parse(bytes);
  file.require_format("weights", weights_version);
  Weights weights{.tensors = file.tensors};
  description_of(weights).apply(parse_json(file.text("description"), "its description"), "its description");
  return weights;
}

}  // namespace

Weights Weights::read(const fs::path& file) {
  if (fs::is_regular_file(file)) {  // so that a video given by mistake is not read whole
    const std::string start = read_file_start(file, header_length_bytes + 1);
    with_origin(file.string(), [&] { check_start(start); });
  }
  const std::string bytes = read_file(file, limits::weights_bytes);
  return with_origin(file.string(), [&] {
    Weights weights = parse_weights(bytes);
    if (std::ssize(weights.names) != weights.model.class_count())
      reject("it names {} classes, but its network has {}", weights.names.size(), weights.model.class_count());
    for (const auto& [name, tensor] : weights.tensors)
      if (!tensor.isfinite().all().item<bool>()) reject("the tensor {} holds values that are not finite", name);
    return weights;
  });
}

void Weights::write(const fs::path& file) const {
  Weights copy = *this;
  TensorFile contents{{{"description", to_text(description_of(copy).values())}}, tensors};
  contents.set_format("weights", weights_version);
  contents.write(file);
}

std::shared_ptr<Network> Weights::build(at::Device device) const {
  auto network = std::make_shared<Network>(model);
  with_origin("the weights do not fit their network", [&] { copy_exactly(tensors, network->state()); });
  network->eval();
  network->to(device);
  return network;
}

double transfer(const Network& source, Network& target) {
  TensorMap by_role;
  for (const auto& [name, tensor] : source.state()) by_role[source.role_name(name)] = tensor;
  double filled = 0;
  for (const auto& [name, tensor] : target.state()) {
    const auto found = by_role.find(target.role_name(name));
    if (found == by_role.end() || found->second.sizes() != tensor.sizes() || name.ends_with(".anchors")) continue;
    tensor.detach().copy_(found->second.detach());
    if (tensor.requires_grad()) filled += tensor.numel();
  }
  return filled / target.parameter_count();
}

}  // namespace floret::nn
