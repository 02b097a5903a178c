#include "export/onnx/operators.hpp"

#include <numeric>

#include "core/error.hpp"

namespace floret::exporting::onnx {
namespace {

using Names = std::vector<std::string>;
using plan::Op;

/// One node, with what its translations have in common.
struct Call {
  Graph& graph;
  const ops::RecordedPlan& plan;
  const plan::Node& node;
  const Names& inputs;

  const std::string& x() const { return inputs[0]; }
  const Ints& input_shape() const { return plan.values[node.inputs[0]].shape; }
  const Ints& output_shape(std::size_t i = 0) const { return plan.values[node.outputs[i]].shape; }
  const ops::LibTorchCall& aten() const { return plan.calls.at(node.call); }
  const c10::IValue& argument(std::size_t i) const { return aten().arguments.at(i); }
  std::int64_t axis(std::int64_t given) const { return given < 0 ? given + std::ssize(input_shape()) : given; }

  /// Argument 1, whether it is a tensor or a number.
  std::string operand() const {
    return argument(1).isTensor() ? inputs[1] : graph.number(argument(1).toScalar().toDouble());
  }

  /// For an argument that may be one number or one for each of the map's axes.
  Ints per_axis(std::size_t i) const {
    Ints values = argument(i).toIntVector();
    if (!values.empty()) values.resize(input_shape().size() - 2, values[0]);
    return values;
  }

  void require(bool holds, const char* what) const {
    if (!holds) reject("ONNX export does not know {} {}", aten().name, what);
  }

  std::string slice(std::int64_t along, std::int64_t first, std::size_t output = 0) const {
    require(along > 0, "along the batch");
    return graph.add(
        "Slice", {x(), graph.ints({first}), graph.ints({first + output_shape(output)[along]}), graph.ints({along})});
  }

  /// The output's shape, with `batch` for its first side.
  std::string shape_with(std::int64_t batch) const {
    Ints shape = output_shape();
    require(!shape.empty(), "to a single number");
    shape[0] = batch;
    return graph.ints(shape);
  }

  std::string activated(const std::string& value, Activation activation) const {
    if (activation == Activation::silu) return graph.add("Mul", {value, graph.add("Sigmoid", {value})});
    return activation == Activation::relu ? graph.add("Relu", {value}) : value;
  }
};

using Translation = std::function<std::string(const Call&)>;

Ints on_both_sides(Ints padding) {
  const Ints before = padding;
  padding.insert(padding.end(), before.begin(), before.end());
  return padding;
}

std::string convolution(const Call& c, std::size_t groups_argument) {
  c.require(!c.argument(4).isString() && (groups_argument == 6 || !c.argument(6).toBool()), "in this form");
  const Ints& weight = c.plan.values[c.node.inputs[1]].shape;
  return c.graph.add("Conv", c.inputs,
                     {{"kernel_shape", Ints(weight.begin() + 2, weight.end())},
                      {"strides", c.per_axis(3)},
                      {"pads", on_both_sides(c.per_axis(4))},
                      {"dilations", c.per_axis(5)},
                      {"group", c.argument(groups_argument).toInt()}});
}

std::string reduction(const Call& c, const std::string& op) {
  c.require(c.argument(1).isIntList() && !c.argument(1).toIntVector().empty(), "over all axes");
  Attributes attributes{{"keepdims", std::int64_t{c.argument(2).toBool()}}};
  if (op == "ReduceSum") return c.graph.add(op, {c.x(), c.graph.ints(c.argument(1).toIntVector())}, attributes);
  attributes["axes"] = c.argument(1).toIntVector();
  return c.graph.add(op, {c.x()}, attributes);
}

std::string transposition(const Call& c, Ints order) {
  for (std::int64_t& axis : order) axis = c.axis(axis);
  c.require(order[0] == 0, "that moves the batch");
  return c.graph.add("Transpose", {c.x()}, {{"perm", order}});
}

void add_elementwise(std::map<std::string, Translation>& table) {
  const std::map<std::string, std::string> unary{
      {"abs", "Abs"}, {"erf", "Erf"},   {"exp", "Exp"},         {"hardswish", "HardSwish"}, {"log", "Log"},
      {"neg", "Neg"}, {"relu", "Relu"}, {"sigmoid", "Sigmoid"}, {"sqrt", "Sqrt"},           {"tanh", "Tanh"}};
  for (const auto& entry : unary)
    table[entry.first] = [op = entry.second](const Call& c) { return c.graph.add(op, {c.x()}); };
  const std::map<std::string, std::string> binary{{"add", "Add"},     {"sub", "Sub"},       {"mul", "Mul"},
                                                  {"div", "Div"},     {"pow", "Pow"},       {"maximum", "Max"},
                                                  {"minimum", "Min"}, {"matmul", "MatMul"}, {"bmm", "MatMul"}};
  for (const auto& entry : binary) {
    table[entry.first] = [op = entry.second](const Call& c) {
      c.require(c.argument(0).isTensor() &&
                    (c.aten().arguments.size() < 3 || (c.argument(2).isScalar() && c.argument(2).toScalar().equal(1))),
                "with a factor or a rounding mode");
      return c.graph.add(op, {c.x(), c.operand()});
    };
  }
  table["square"] = [](const Call& c) { return c.graph.add("Mul", {c.x(), c.x()}); };
  table["rsqrt"] = [](const Call& c) { return c.graph.add("Div", {c.graph.number(1), c.graph.add("Sqrt", {c.x()})}); };
  table["silu"] = [](const Call& c) { return c.activated(c.x(), Activation::silu); };
  table["hardsigmoid"] = [](const Call& c) { return c.graph.add("HardSigmoid", {c.x()}, {{"alpha", 1.F / 6}}); };
  table["leaky_relu"] = [](const Call& c) {
    return c.graph.add("LeakyRelu", {c.x()}, {{"alpha", c.argument(1).toScalar().toFloat()}});
  };
  table["addcmul"] = [](const Call& c) {
    c.require(c.argument(3).toScalar().equal(1), "with a factor");
    return c.graph.add("Add", {c.x(), c.graph.add("Mul", {c.inputs[1], c.inputs[2]})});
  };
}

void add_rearrangements(std::map<std::string, Translation>& table) {
  for (const char* name : {"alias", "clone", "contiguous", "detach", "dropout"})
    table[name] = [](const Call& c) { return c.x(); };
  // Every value stays in fp32, but is rounded as the other type would round it.
  table["to"] = [](const Call& c) {
    const at::ScalarType type = c.plan.types[c.node.outputs[0]];
    return type == at::kFloat || type == at::kDouble ? c.x() : c.graph.cast(c.graph.cast(c.x(), type), at::kFloat);
  };
  table["type_as"] = table["to"];
  for (const char* name : {"flatten", "reshape", "squeeze", "unflatten", "unsqueeze", "view", "view_as"})
    table[name] = [](const Call& c) { return c.graph.add("Reshape", {c.x(), c.shape_with(-1)}); };
  for (const char* name : {"expand", "expand_as"})
    table[name] = [](const Call& c) {
      return c.input_shape() == c.output_shape() ? c.x() : c.graph.add("Expand", {c.x(), c.shape_with(1)});
    };
  table["permute"] = [](const Call& c) { return transposition(c, c.argument(1).toIntVector()); };
  table["transpose"] = [](const Call& c) {
    Ints order(c.input_shape().size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[c.axis(c.argument(1).toInt())], order[c.axis(c.argument(2).toInt())]);
    return transposition(c, order);
  };
  table["cat"] = [](const Call& c) { return c.graph.add("Concat", c.inputs, {{"axis", c.argument(1).toInt()}}); };
  table["slice"] = [](const Call& c) {
    c.require(c.aten().arguments.size() < 5 || c.argument(4).toInt() == 1, "with a step");
    const std::int64_t axis = c.axis(c.argument(1).toInt());
    const std::int64_t first = c.argument(2).isNone() ? 0 : c.argument(2).toInt();
    return c.input_shape() == c.output_shape() ? c.x()
                                               : c.slice(axis, first < 0 ? first + c.input_shape()[axis] : first);
  };
  table["narrow"] = table["slice"];
  table["pixel_shuffle"] = [](const Call& c) {
    return c.graph.add("DepthToSpace", {c.x()}, {{"blocksize", c.argument(1).toInt()}, {"mode", "CRD"}});
  };
}

void add_layers(std::map<std::string, Translation>& table) {
  table["mean"] = [](const Call& c) { return reduction(c, "ReduceMean"); };
  table["sum"] = [](const Call& c) { return reduction(c, "ReduceSum"); };
  table["amax"] = [](const Call& c) { return reduction(c, "ReduceMax"); };
  table["softmax"] = [](const Call& c) { return c.graph.add("Softmax", {c.x()}, {{"axis", c.argument(1).toInt()}}); };
  table["conv2d"] = [](const Call& c) { return convolution(c, 6); };
  table["conv1d"] = table["conv2d"];
  table["_convolution"] = [](const Call& c) { return convolution(c, 8); };
  table["linear"] = [](const Call& c) {
    const std::string product = c.graph.add("MatMul", {c.x(), c.graph.add("Transpose", {c.inputs[1]})});
    return c.inputs.size() > 2 ? c.graph.add("Add", {product, c.inputs[2]}) : product;
  };
  table["addmm"] = [](const Call& c) {
    c.require(c.argument(3).toScalar().equal(1) && c.argument(4).toScalar().equal(1), "with factors");
    return c.graph.add("Add", {c.graph.add("MatMul", {c.inputs[1], c.inputs[2]}), c.inputs[0]});
  };
  table["batch_norm"] = [](const Call& c) {
    c.require(c.inputs.size() == 5, "without weights or running statistics");
    return c.graph.add("BatchNormalization", c.inputs, {{"epsilon", static_cast<float>(c.argument(7).toDouble())}});
  };
  table["adaptive_avg_pool2d"] = [](const Call& c) {
    c.require(c.per_axis(1) == Ints{1, 1}, "to more than one pixel");
    return c.graph.add("GlobalAveragePool", {c.x()});
  };
  table["grid_sampler"] = [](const Call& c) {
    c.require(c.argument(2).toInt() == 0, "unless it is bilinear");
    const std::string padding = std::array{"zeros", "border", "reflection"}.at(c.argument(3).toInt());
    return c.graph.add(
        "GridSample", c.inputs,
        {{"mode", "bilinear"}, {"padding_mode", padding}, {"align_corners", std::int64_t{c.argument(4).toBool()}}});
  };
}

/// Its only constants that depend on the size are the two sides, so that free_input_size can replace them.
std::string cell_centres(const Call& c) {
  const Ints sides{c.output_shape()[2], c.output_shape()[3]};
  const auto along = [&](int axis, const Ints& shape) {
    const std::string centres =
        c.graph.add("Range", {c.graph.number(0.5), c.graph.number(sides[axis]), c.graph.number(1)});
    return c.graph.add("Expand", {c.graph.add("Reshape", {centres, c.graph.ints(shape)}), c.graph.ints(sides)});
  };
  const std::string xs = along(1, {1, 1, 1, -1});
  const std::string ys = along(0, {1, 1, -1, 1});
  return c.graph.add("Concat", {xs, ys}, {{"axis", std::int64_t{1}}});
}

Names translate_aten(const Call& c) {
  static const std::map<std::string, Translation> table = [] {
    std::map<std::string, Translation> all;
    for (const auto add : {add_elementwise, add_rearrangements, add_layers}) add(all);
    return all;
  }();
  const std::string name = c.aten().name.substr(c.aten().name.find("::") + 2);
  if (name == "chunk" || name == "split" || name == "split_with_sizes") {
    const std::int64_t axis = c.axis(c.argument(2).toInt());
    Names parts;
    for (std::int64_t first = 0; parts.size() < c.node.outputs.size(); first += c.output_shape(parts.size() - 1)[axis])
      parts.push_back(c.slice(axis, first, parts.size()));
    return parts;
  }
  c.require(table.contains(name), "yet; write the module with other operators");
  return {table.at(name)(c)};
}

}  // namespace

Names translate(Graph& graph, const ops::RecordedPlan& plan, const plan::Node& node, const Names& inputs) {
  const Call c{graph, plan, node, inputs};
  const auto [weight, bias] = ops::tensors_of(node);
  switch (node.op) {
    case Op::conv: {
      Attributes attributes{{"kernel_shape", Ints(2, node.kernel())},
                            {"strides", Ints(2, node.geometry.stride)},
                            {"pads", Ints(4, node.geometry.padding)}};
      if (node.geometry.dilation > 1) attributes["dilations"] = Ints(2, node.geometry.dilation);
      if (node.geometry.groups > 1) attributes["group"] = std::int64_t{node.geometry.groups};
      const std::string sums = graph.add("Conv", {c.x(), graph.constant(weight), graph.constant(bias)}, attributes);
      const std::string y = c.activated(sums, node.activation);
      return {inputs.size() > 1 ? graph.add("Add", {y, inputs[1]}) : y};
    }
    case Op::affine: {
      const std::string product = graph.add("Mul", {c.x(), graph.constant(weight.view({-1, 1, 1}))});
      return {c.activated(graph.add("Add", {product, graph.constant(bias.view({-1, 1, 1}))}), node.activation)};
    }
    case Op::add:
      return {graph.add("Add", inputs)};
    case Op::concat:
      return {graph.add("Concat", inputs, {{"axis", std::int64_t{1}}})};
    case Op::slice:
      return {c.slice(1, node.first_channel)};
    case Op::max_pool:
      return {graph.add(
          "MaxPool", inputs,
          {{"kernel_shape", Ints(2, 2 * node.radius + 1)}, {"strides", Ints(2, 1)}, {"pads", Ints(4, node.radius)}})};
    case Op::upsample:
      return {graph.add(
          "Resize", {c.x(), "", graph.constant(at::tensor({1, 1, 2, 2}))},
          {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}})};
    case Op::centres:
      return {cell_centres(c)};
    case Op::aten:
      return translate_aten(c);
    case Op::dysample:
    case Op::module:
      break;
  }
  throw std::logic_error("the plan was not recorded for export");
}

}  // namespace floret::exporting::onnx
