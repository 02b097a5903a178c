#include "plan/stored_plan.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "plan/stored_tensor.hpp"

namespace floret::plan {
namespace {

struct NodeKind {
  std::string_view name;
  Op op;
  Block block = Block::foreign;
};

constexpr std::array<NodeKind, 10> node_kinds{{{"conv", Op::conv},
                                               {"affine", Op::affine},
                                               {"add", Op::add},
                                               {"concat", Op::concat},
                                               {"slice", Op::slice},
                                               {"max_pool", Op::max_pool},
                                               {"upsample", Op::upsample},
                                               {"dysample", Op::dysample},
                                               {"ema", Op::module, Block::ema},
                                               {"cbam", Op::module, Block::cbam}}};

constexpr std::array<std::pair<std::string_view, Activation>, 3> activation_names{
    {{"none", Activation::none}, {"silu", Activation::silu}, {"relu", Activation::relu}}};

constexpr int smallest_input_side = 32;

/// The whole numbers of a node, or of a head, by their keys. One that has its default value is not written.
template <class SomeNode>
auto numbers_of_node(SomeNode& node) {
  return std::array{std::pair{"stride", &node.geometry.stride},      std::pair{"padding", &node.geometry.padding},
                    std::pair{"dilation", &node.geometry.dilation},  std::pair{"groups", &node.geometry.groups},
                    std::pair{"first_channel", &node.first_channel}, std::pair{"radius", &node.radius}};
}

template <class SomeHead>
auto numbers_of_head(SomeHead& head) {
  return std::array{
      std::pair{"box_channels", &head.box_channels}, std::pair{"predictions_per_cell", &head.predictions_per_cell},
      std::pair{"row_length", &head.row_length},     std::pair{"first_class", &head.first_class},
      std::pair{"gate_begin", &head.gate_begin},     std::pair{"gate_end", &head.gate_end}};
}

template <class Numbers>
void write_numbers(const Numbers& numbers, const Numbers& defaults, Json& fields) {
  for (std::size_t i = 0; i < numbers.size(); ++i)
    if (*numbers[i].second != *defaults[i].second) fields[numbers[i].first] = *numbers[i].second;
}

int number_below(const Json& value, std::int64_t limit, std::string_view what) {
  if (!value.is_number_integer() || value < 0 || value >= limit)
    reject("{} is {}; it must be a whole number below {}", what, printable(to_text(value)), limit);
  return value.get<int>();
}

template <class Numbers>
void read_numbers(const Json& fields, const Numbers& numbers) {
  for (const auto& [key, number] : numbers)
    if (fields.contains(key)) *number = number_below(fields[key], std::numeric_limits<int>::max(), key);
}

std::vector<int> read_indices(const Json& list, std::size_t values) {
  if (!list.is_array() || list.size() > limits::plan_nodes) reject("a list of maps is malformed");
  std::vector<int> indices;
  for (const Json& index : list)
    indices.push_back(number_below(index, static_cast<std::int64_t>(values), "a map's number"));
  return indices;
}

class PlanReader {
 public:
  explicit PlanReader(const formats::Safetensors& file) : file_(file) {
    model_.plan.values.push_back({{1, 3}, "input"});
  }

  Model read(const Json& stored) && {
    const Json& nodes = stored.at("nodes");
    if (nodes.size() > limits::plan_nodes)
      reject("it has {} nodes, and the limit is {}", nodes.size(), limits::plan_nodes);
    for (const Json& fields : nodes)
      with_origin(fmt::format("node {}", model_.plan.values.size()), [&] { read_node(fields); });
    model_.plan.outputs = read_indices(stored.at("outputs"), model_.plan.values.size());
    read_numbers(stored.at("head"), numbers_of_head(model_.head));
    model_.head.has_objectness = !model_.head.has_box_maps();
    model_.head.has_anchor_boxes = !model_.head.has_box_maps();
    stored.at("anchor_sizes").get_to(model_.anchor_sizes);
    infer_shapes(model_, smallest_input_side, smallest_input_side);
    return std::move(model_);
  }

 private:
  void read_node(const Json& fields) {
    Plan& plan = model_.plan;
    const auto op = fields.at("op").get<std::string>();
    const auto* kind = std::ranges::find(node_kinds, op, &NodeKind::name);
    if (kind == node_kinds.end())
      reject("'{}' is not an operation that this floret knows; update floret", printable(op));
    const std::string activation_name = fields.value("activation", "none");
    const auto* activation =
        std::ranges::find(activation_names, activation_name, [](const auto& pair) { return pair.first; });
    if (activation == activation_names.end()) reject("'{}' is not an activation", printable(activation_name));

    Node node{.op = kind->op,
              .inputs = read_indices(fields.at("inputs"), plan.values.size()),
              .outputs = {static_cast<int>(plan.values.size())},
              .activation = activation->second,
              .block = kind->block};
    read_numbers(fields, numbers_of_node(node));
    if (fields.contains("weight")) node.weight = array_named(fields["weight"]);
    if (fields.contains("bias")) node.bias = array_named(fields["bias"]);
    for (const Json& name : fields.value("parameters", Json::array())) node.parameters.push_back(array_named(name));
    const int channels =
        node.op == Op::slice ? number_below(fields.at("channels"), std::numeric_limits<int>::max(), "channels") : 0;
    plan.values.push_back({{1, channels}, fields.at("name").get<std::string>()});
    plan.nodes.push_back(std::move(node));
  }

  Array array_named(const Json& name) {
    Array array = read_array(file_, name.get<std::string>());
    values_read_ += array.values().size();  // many nodes may name one tensor
    if (values_read_ > limits::plan_weights) reject("it has more than {} weights", limits::plan_weights);
    return array;
  }

  const formats::Safetensors& file_;
  Model model_;
  std::uint64_t values_read_ = 0;
};

}  // namespace

Json to_stored(const Model& model, const std::function<std::string(const Array&)>& name_array) {
  // In the file, node n makes map n, and the input is map 0.
  std::map<int, int> numbers{{0, 0}};
  const auto renumbered = [&](std::vector<int> values) {
    for (int& value : values) value = numbers.at(value);
    return values;
  };
  Json stored{{"anchor_sizes", model.anchor_sizes}};
  const Node usual_node{};
  for (const Node& node : model.plan.nodes) {
    const int output = node.outputs[0];
    const auto is_its_kind = [&](const NodeKind& kind) { return kind.op == node.op && kind.block == node.block; };
    Json fields{{"op", std::ranges::find_if(node_kinds, is_its_kind)->name},
                {"name", model.plan.values[output].name},
                {"inputs", renumbered(node.inputs)}};
    write_numbers(numbers_of_node(node), numbers_of_node(usual_node), fields);
    for (const auto& [name, activation] : activation_names)
      if (activation == node.activation && activation != Activation::none) fields["activation"] = name;
    if (node.op == Op::slice) fields["channels"] = model.plan.channels(output);
    if (node.weight) fields["weight"] = name_array(node.weight);
    if (node.bias) fields["bias"] = name_array(node.bias);
    for (const Array& parameter : node.parameters) fields["parameters"].push_back(name_array(parameter));
    stored["nodes"].push_back(std::move(fields));
    numbers[output] = static_cast<int>(stored["nodes"].size());
  }
  stored["outputs"] = renumbered(model.plan.outputs);
  const HeadLayout usual_head;
  write_numbers(numbers_of_head(model.head), numbers_of_head(usual_head), stored["head"]);
  return stored;
}

Model from_stored(const Json& stored, const formats::Safetensors& file) {
  return with_origin("its plan", [&] {
    try {
      return PlanReader(file).read(stored);
    } catch (const Json::exception& error) {
      reject("it is malformed: {}", printable(error.what()));
    }
  });
}

}  // namespace floret::plan
