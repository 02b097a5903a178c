#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "device/runtime.hpp"

namespace floret::exporting::onnx {

using Ints = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::variant<std::int64_t, float, std::string, Ints>>;

/// An ONNX model under construction. Tensors are referred to by name.
class Graph {
 public:
  static constexpr int opset = 17;

  /// The names that it makes up start with `prefix`.
  explicit Graph(std::string prefix = "") : prefix_(std::move(prefix)) {}

  /// Adds an operator with one output, and returns that.
  std::string add(const std::string& op, const std::vector<std::string>& inputs, const Attributes& attributes = {},
                  std::string output = "");
  /// In fp32.
  std::string constant(const Tensor& tensor);
  std::string number(double value) { return constant(at::scalar_tensor(value)); }
  std::string ints(const Ints& values);

  std::string cast(const std::string& value, at::ScalarType type);

  struct Port {
    std::string name;
    std::vector<std::variant<std::int64_t, std::string>> shape;  ///< A side that is free has a name
  };

  /// The constants in order, by name.
  const std::vector<std::pair<std::string, Tensor>>& constants() const { return constants_; }
  /// Whether the two differ only in their constants.
  bool has_operators_of(const Graph& other) const;
  /// Puts the operators and constants of `first` before these. Its results replace the constants of their names.
  void prepend(const Graph& first);

  std::string serialise(const Port& input, const Port& output,
                        const std::map<std::string, std::string>& metadata) const;

 private:
  std::string initializer(const Tensor& tensor);

  std::string prefix_;
  std::vector<::onnx::NodeProto> nodes_;
  std::vector<std::pair<std::string, Tensor>> constants_;
};

}  // namespace floret::exporting::onnx
