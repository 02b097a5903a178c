#pragma once

#include <floret/validate.hpp>

#include "dataset/dataset.hpp"

namespace floret {

/// A data set of one split, with its classes named and numbered as the model's: by name if it can, else by position.
Dataset with_model_classes(Dataset dataset, const std::vector<std::string>& names);

}  // namespace floret
