#include "export/onnx/free_size.hpp"

#include "core/error.hpp"
#include "image/letterbox.hpp"

namespace floret::exporting::onnx {
namespace {

[[noreturn]] void refuse_free_size() {
  reject(
      "a module depends on the input's size in a way that ONNX export cannot follow; for an open batch size alone, "
      "give --set export.batch=auto instead of --dynamic");
}

/// factor · rows^row_power · columns^column_power, with the input's sides counted in coarsest cells.
struct Monomial {
  double factor;
  int row_power, column_power;
};

Monomial fitted(double at_first, double at_second) {
  constexpr double tolerance = 1e-6;  // fp32's rounding
  for (const int row_power : {0, 1, -1}) {
    for (const int column_power : {0, 1, -1}) {
      const auto at = [&](cv::Size size) {
        const cv::Size cells = size / image::input_multiple;
        return std::pow(cells.height, row_power) * std::pow(cells.width, column_power);
      };
      const double factor = at_first / at(probe_sizes[0]);
      if (std::abs(factor * at(probe_sizes[1]) - at_second) <= tolerance * std::abs(at_second))
        return {factor, row_power, column_power};
    }
  }
  refuse_free_size();
}

/// The operators that compute constants from the input's shape.
class SizeFormulas {
 public:
  explicit SizeFormulas(const std::string& input) : graph_("size_") {
    const std::string shape = graph_.add("Shape", {input});
    const std::string cells = graph_.add("Div", {shape, graph_.ints({image::input_multiple})});
    rows_ = graph_.add("Gather", {cells, graph_.ints({2})});
    columns_ = graph_.add("Gather", {cells, graph_.ints({3})});
  }

  void define(const std::string& name, const Tensor& at_first, const Tensor& at_second) {
    constexpr std::int64_t most_numbers = 8;  // a shape, or a scale for each axis
    if (at_first.sizes() != at_second.sizes() || at_first.numel() > most_numbers) refuse_free_size();
    std::vector<std::string> numbers;
    for (std::int64_t i = 0; i < at_first.numel(); ++i) {
      const Monomial number = fitted(at_first.flatten()[i].item<double>(), at_second.flatten()[i].item<double>());
      numbers.push_back(at_first.is_floating_point() ? real(number) : integer(number));
    }
    const std::string list = graph_.add("Concat", numbers, {{"axis", std::int64_t{0}}});
    graph_.add("Reshape", {list, graph_.ints(at_first.sizes().vec())}, {}, name);
  }

  const Graph& graph() const { return graph_; }

 private:
  /// In integers throughout, which is all that some runtimes allow in a shape.
  std::string integer(const Monomial& number) {
    if (number.factor != std::round(number.factor) || number.row_power < 0 || number.column_power < 0)
      refuse_free_size();
    std::string value = graph_.ints({std::llround(number.factor)});
    if (number.row_power > 0) value = graph_.add("Mul", {value, rows_});
    if (number.column_power > 0) value = graph_.add("Mul", {value, columns_});
    return value;
  }

  std::string real(const Monomial& number) {
    std::string value = graph_.constant(at::tensor({number.factor}));
    for (const auto& [side, power] : {std::pair{rows_, number.row_power}, {columns_, number.column_power}})
      if (power != 0) value = graph_.add(power > 0 ? "Mul" : "Div", {value, graph_.cast(side, at::kFloat)});
    return value;
  }

  Graph graph_;
  std::string rows_, columns_;
};

}  // namespace

void free_input_size(Graph& graph, const Graph& other, const std::string& input) {
  if (!graph.has_operators_of(other)) refuse_free_size();
  SizeFormulas formulas(input);
  for (std::size_t i = 0; i < graph.constants().size(); ++i) {
    const auto& [name, at_first] = graph.constants()[i];
    const Tensor& at_second = other.constants().at(i).second;
    if (!at_first.equal(at_second)) formulas.define(name, at_first, at_second);
  }
  graph.prepend(formulas.graph());
}

}  // namespace floret::exporting::onnx
