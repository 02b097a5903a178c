#pragma once

#include <cstdint>

#include "augment/render_kernel.hpp"

namespace floret::augment {

/// Writes the plan's image as packed RGB. It gives the bytes of RenderPixels, a stage at a time, which vectorises.
void render_image(const RenderPlan& plan, std::uint8_t* rgb);

}  // namespace floret::augment
