// Field numbers are those of ONNX's schema, https://github.com/onnx/onnx/blob/main/onnx/onnx.proto.

#include "export/onnx/graph.hpp"

#include <google/protobuf/unknown_field_set.h>

#include <bit>

#include "core/error.hpp"

namespace floret::onnx {
namespace {

/// One protobuf message, written field by field, which spares the build a copy of the schema.
class Message {
 public:
  Message& put(int field, std::int64_t value) { return fields_.AddVarint(field, value), *this; }
  Message& put(int field, const std::string& bytes) { return fields_.AddLengthDelimited(field, bytes), *this; }
  Message& put(int field, const Message& message) { return put(field, message.bytes()); }
  Message& put_float(int field, float value) {
    return fields_.AddFixed32(field, std::bit_cast<std::uint32_t>(value)), *this;
  }

  template <class T>
  Message& put(int field, const std::vector<T>& values) {
    for (const T& value : values) put(field, value);
    return *this;
  }

  std::string bytes() const {
    std::string result;
    if (!fields_.SerializeToString(&result)) throw std::runtime_error("the model is too large for an ONNX file");
    return result;
  }

 private:
  google::protobuf::UnknownFieldSet fields_;
};

std::int64_t type_number(at::ScalarType type) {
  static const std::map<at::ScalarType, int> numbers{
      {at::kFloat, 1}, {at::kByte, 2}, {at::kChar, 3},  {at::kShort, 5},   {at::kInt, 6},
      {at::kLong, 7},  {at::kBool, 9}, {at::kHalf, 10}, {at::kDouble, 11}, {at::kBFloat16, 16}};
  if (!numbers.contains(type)) reject("ONNX export does not know the type {}", c10::toString(type));
  return numbers.at(type);
}

std::string tensor_proto(const std::string& name, const Tensor& data) {
  enum Field { dims = 1, data_type = 2, name_field = 8, raw_data = 9 };
  return Message()
      .put(dims, data.sizes().vec())
      .put(data_type, type_number(data.scalar_type()))
      .put(name_field, name)
      .put(raw_data, std::string(static_cast<const char*>(data.const_data_ptr()), data.nbytes()))
      .bytes();
}

std::string attribute_proto(const std::string& name, const Attributes::mapped_type& value) {
  enum Field { name_field = 1, f = 2, i = 3, s = 4, ints = 8, type = 20 };
  Message message;
  message.put(name_field, name);
  if (const auto* number = std::get_if<float>(&value)) message.put_float(f, *number).put(type, 1);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) message.put(i, *integer).put(type, 2);
  if (const auto* text = std::get_if<std::string>(&value)) message.put(s, *text).put(type, 3);
  if (const auto* list = std::get_if<Ints>(&value)) message.put(ints, *list).put(type, 7);
  return message.bytes();
}

std::string value_info_proto(const Graph::Port& port) {
  enum Field { name = 1, type = 2, tensor_type = 1, elem_type = 1, shape = 2, dim = 1, dim_value = 1, dim_param = 2 };
  Message sides;
  for (const auto& side : port.shape) {
    const auto* free = std::get_if<std::string>(&side);
    sides.put(dim, free ? Message().put(dim_param, *free) : Message().put(dim_value, std::get<std::int64_t>(side)));
  }
  return Message()
      .put(name, port.name)
      .put(type, Message().put(tensor_type, Message().put(elem_type, type_number(at::kFloat)).put(shape, sides)))
      .bytes();
}

}  // namespace

std::string Graph::add(const std::string& op, const std::vector<std::string>& inputs, const Attributes& attributes,
                       std::string output) {
  enum Field { input_field = 1, output_field = 2, name = 3, op_type = 4, attribute = 5 };
  const std::string node_name = prefix_ + op + '_' + std::to_string(nodes_.size());
  if (output.empty()) output = node_name + "_output";
  Message node;
  node.put(input_field, inputs).put(output_field, output).put(name, node_name).put(op_type, op);
  for (const auto& [key, value] : attributes) node.put(attribute, attribute_proto(key, value));
  nodes_.push_back(node.bytes());
  results_.insert(output);
  return output;
}

std::string Graph::initializer(const Tensor& tensor) {
  const std::string name = prefix_ + "constant_" + std::to_string(constants_.size());
  return constants_.emplace_back(name, tensor.detach().contiguous()).first;
}

std::string Graph::cast(const std::string& value, at::ScalarType type) {
  return add("Cast", {value}, {{"to", type_number(type)}});
}

void Graph::prepend(const Graph& first) {
  std::erase_if(constants_, [&](const auto& constant) { return first.results_.contains(constant.first); });
  constants_.insert(constants_.end(), first.constants_.begin(), first.constants_.end());
  nodes_.insert(nodes_.begin(), first.nodes_.begin(), first.nodes_.end());
}

std::string Graph::constant(const Tensor& tensor) { return initializer(tensor.to(at::kFloat)); }

std::string Graph::ints(const Ints& values) { return initializer(at::tensor(values)); }

std::string Graph::serialise(const Port& input, const Port& output,
                             const std::map<std::string, std::string>& metadata) const {
  enum GraphField { node = 1, name = 2, initializer_field = 5, input_field = 11, output_field = 12 };
  enum ModelField {
    ir_version = 1,
    producer_name = 2,
    producer_version = 3,
    graph = 7,
    opset_import = 8,
    metadata_props = 14
  };
  enum PairField { key_field = 1, value_field = 2 };
  std::vector<std::string> initializers;
  initializers.reserve(constants_.size());
  for (const auto& [constant_name, data] : constants_) initializers.push_back(tensor_proto(constant_name, data));
  Message model;
  model.put(ir_version, 8).put(producer_name, "floret").put(producer_version, FLORET_VERSION);
  model.put(graph, Message()
                       .put(node, nodes_)
                       .put(name, "floret")
                       .put(initializer_field, initializers)
                       .put(input_field, value_info_proto(input))
                       .put(output_field, value_info_proto(output)));
  model.put(opset_import, Message().put(key_field, "").put(value_field, opset));
  for (const auto& [key, value] : metadata)
    model.put(metadata_props, Message().put(key_field, key).put(value_field, value));
  return model.bytes();
}

}  // namespace floret::onnx
