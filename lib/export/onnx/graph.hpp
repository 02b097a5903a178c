#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "ops/runtime.hpp"

namespace floret::onnx {

using Ints = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::variant<std::int64_t, float, std::string, Ints>>;

/// An ONNX model under construction. Tensors are referred to by name.
class Graph {
 public:
  static constexpr int opset = 17;

  /// Adds an operator with one output, and returns that.
  std::string add(const std::string& op, const std::vector<std::string>& inputs, const Attributes& attributes = {},
                  std::string output = "");
  /// In fp32.
  std::string constant(const Tensor& tensor);
  std::string number(double value) { return constant(at::scalar_tensor(value)); }
  std::string ints(const Ints& values);

  struct Port {
    std::string name;
    Ints shape;  ///< A first side of -1 is the dynamic batch
  };
  std::string serialise(const Port& input, const Port& output,
                        const std::map<std::string, std::string>& metadata) const;

 private:
  std::string initializer(const Tensor& tensor);

  std::vector<std::string> nodes_, initializers_;  ///< Serialised
};

}  // namespace floret::onnx
