#pragma once

#include <string>

#include "core/temporary_folder.hpp"

namespace floret::test {

/// A file of the checkout, such as "tests/golden/metrics.json".
fs::path source_file(const std::string& name);

/// A file of the reference folder (FLORET_SHARED, by default ../shared). Skips the test, saying so, if it is absent.
fs::path shared_file(const std::string& name);

using floret::TemporaryFolder;

}  // namespace floret::test
