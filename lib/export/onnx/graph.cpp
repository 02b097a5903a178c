#include "export/onnx/graph.hpp"

#include <google/protobuf/util/message_differencer.h>

#include "core/error.hpp"

namespace floret::exporting::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

TensorProto::DataType onnx_type(at::ScalarType type) {
  static const std::map<at::ScalarType, TensorProto::DataType> types{
      {at::kFloat, TensorProto::FLOAT},      {at::kByte, TensorProto::UINT8},   {at::kChar, TensorProto::INT8},
      {at::kShort, TensorProto::INT16},      {at::kInt, TensorProto::INT32},    {at::kLong, TensorProto::INT64},
      {at::kBool, TensorProto::BOOL},        {at::kHalf, TensorProto::FLOAT16}, {at::kDouble, TensorProto::DOUBLE},
      {at::kBFloat16, TensorProto::BFLOAT16}};
  if (!types.contains(type)) reject("ONNX export does not know the type {}", c10::toString(type));
  return types.at(type);
}

void write_tensor(const std::string& name, const Tensor& data, TensorProto& tensor) {
  tensor.set_name(name);
  tensor.set_data_type(onnx_type(data.scalar_type()));
  tensor.mutable_dims()->Add(data.sizes().begin(), data.sizes().end());
  tensor.set_raw_data(data.const_data_ptr(), data.nbytes());
}

void write_attribute(const std::string& name, const Attributes::mapped_type& value, AttributeProto& attribute) {
  attribute.set_name(name);
  if (const auto* number = std::get_if<float>(&value)) {
    attribute.set_type(AttributeProto::FLOAT);
    attribute.set_f(*number);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    attribute.set_type(AttributeProto::INT);
    attribute.set_i(*integer);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    attribute.set_type(AttributeProto::STRING);
    attribute.set_s(*text);
  } else {
    const Ints& list = std::get<Ints>(value);
    attribute.set_type(AttributeProto::INTS);
    attribute.mutable_ints()->Add(list.begin(), list.end());
  }
}

void write_port(const Graph::Port& port, ::onnx::ValueInfoProto& value) {
  value.set_name(port.name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(TensorProto::FLOAT);
  for (const auto& side : port.shape) {
    auto& dimension = *type.mutable_shape()->add_dim();
    if (const auto* name = std::get_if<std::string>(&side))
      dimension.set_dim_param(*name);
    else
      dimension.set_dim_value(std::get<std::int64_t>(side));
  }
}

}  // namespace

std::string Graph::add(const std::string& op, const std::vector<std::string>& inputs, const Attributes& attributes,
                       std::string output) {
  const std::string name = prefix_ + op + '_' + std::to_string(nodes_.size());
  if (output.empty()) output = name + "_output";
  ::onnx::NodeProto& node = nodes_.emplace_back();
  node.set_name(name);
  node.set_op_type(op);
  for (const std::string& input : inputs) node.add_input(input);
  node.add_output(output);
  for (const auto& [key, value] : attributes) write_attribute(key, value, *node.add_attribute());
  return output;
}

std::string Graph::initializer(const Tensor& tensor) {
  const std::string name = prefix_ + "constant_" + std::to_string(constants_.size());
  return constants_.emplace_back(name, tensor.detach().contiguous()).first;
}

std::string Graph::cast(const std::string& value, at::ScalarType type) {
  return add("Cast", {value}, {{"to", std::int64_t{onnx_type(type)}}});
}

bool Graph::has_operators_of(const Graph& other) const {
  return std::ranges::equal(nodes_, other.nodes_, google::protobuf::util::MessageDifferencer::Equals);
}

void Graph::prepend(const Graph& first) {
  for (const ::onnx::NodeProto& node : first.nodes_)
    std::erase_if(constants_, [&](const auto& constant) { return constant.first == node.output(0); });
  constants_.insert(constants_.end(), first.constants_.begin(), first.constants_.end());
  nodes_.insert(nodes_.begin(), first.nodes_.begin(), first.nodes_.end());
}

std::string Graph::constant(const Tensor& tensor) { return initializer(tensor.to(at::kFloat)); }

std::string Graph::ints(const Ints& values) { return initializer(at::tensor(values)); }

std::string Graph::serialise(const Port& input, const Port& output,
                             const std::map<std::string, std::string>& metadata) const {
  ::onnx::ModelProto model;
  model.set_ir_version(::onnx::IR_VERSION_2021_7_30);  // the one of opset 17
  model.set_producer_name("floret");
  model.set_producer_version(FLORET_VERSION);
  auto& standard_operators = *model.add_opset_import();
  standard_operators.set_domain("");
  standard_operators.set_version(opset);
  for (const auto& [key, value] : metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }

  ::onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("floret");
  graph.mutable_node()->Add(nodes_.begin(), nodes_.end());
  for (const auto& [name, data] : constants_) write_tensor(name, data, *graph.add_initializer());
  write_port(input, *graph.add_input());
  write_port(output, *graph.add_output());

  std::string bytes;
  if (!model.SerializeToString(&bytes)) throw std::runtime_error("the model is too large for an ONNX file");
  return bytes;
}

}  // namespace floret::exporting::onnx
