#include "eval/model_classes.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace floret::eval {
namespace {

/// The model's number for each class of the data.
std::vector<int> model_classes(const std::vector<std::string>& data, const std::vector<std::string>& model) {
  std::vector<int> numbers(data.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (data == model) return numbers;
  if (std::ranges::all_of(data, [&](const std::string& name) { return std::ranges::count(model, name) == 1; })) {
    for (std::size_t i = 0; i < data.size(); ++i) numbers[i] = std::ranges::find(model, data[i]) - model.begin();
    return numbers;
  }
  const auto listed = [](const auto& names) {
    return printable(fmt::format("{}{}", fmt::join(names.begin(), names.begin() + std::min<int>(names.size(), 5), ", "),
                                 names.size() > 5 ? ", …" : ""));
  };
  if (data.size() != model.size())
    reject("the data set has {} classes ({}), but the model has {} ({})", data.size(), listed(data), model.size(),
           listed(model));
  log_warning(fmt::format("the data set's classes ({}) are matched to the model's ({}) by number", listed(data),
                          listed(model)));
  return numbers;
}

}  // namespace

dataset::Dataset with_model_classes(dataset::Dataset dataset, const std::vector<std::string>& names) {
  const std::vector<int> numbers = model_classes(dataset.names, names);
  for (dataset::Sample& sample : dataset.splits.begin()->second) {
    std::erase_if(sample.crowds, [&](const Label& crowd) { return crowd.class_id >= std::ssize(numbers); });
    for (auto* labels : {&sample.labels, &sample.crowds})
      for (Label& label : *labels) label.class_id = numbers[label.class_id];
  }
  dataset.names = names;
  return dataset;
}

}  // namespace floret::eval
