#pragma once

#include "formats/safetensors.hpp"
#include "plan/plan.hpp"

namespace floret::plan {

/// A tensor of a weights file, in fp32 whatever it is stored in, and channels-last if it has four axes. Throws
/// InputError if it is missing, or has a value that is not finite.
Array read_array(const formats::Safetensors& file, const std::string& name);

}  // namespace floret::plan
