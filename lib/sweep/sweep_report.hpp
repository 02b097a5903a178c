#pragma once

#include <floret/sweep.hpp>

#include "core/files.hpp"
#include "report/comparison.hpp"

namespace floret {

/// What report_sweep does, returning the comparison itself.
Comparison write_reports(const fs::path& folder, const ReportOptions& options = {});

}  // namespace floret
