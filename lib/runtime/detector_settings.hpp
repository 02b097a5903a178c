#pragma once

#include <floret/detector.hpp>
#include <floret/settings.hpp>

namespace floret::runtime {

/// A table of all of `options`, bound to it.
SettingTable settings_of(DetectorOptions& options);

}  // namespace floret::runtime
