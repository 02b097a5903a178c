#pragma once

#include "dataset/dataset.hpp"

namespace floret::eval {

/// A data set of one split, with its classes named and numbered as the model's: by name if it can, else by position.
dataset::Dataset with_model_classes(dataset::Dataset dataset, const std::vector<std::string>& names);

}  // namespace floret::eval
