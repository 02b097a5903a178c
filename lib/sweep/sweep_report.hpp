#pragma once

#include <floret/sweep.hpp>

#include "core/files.hpp"
#include "report/comparison.hpp"

namespace floret::sweeps {

/// What report_sweep does, returning the comparison itself.
report::Comparison write_reports(const fs::path& folder, const ReportOptions& options = {});

}  // namespace floret::sweeps
