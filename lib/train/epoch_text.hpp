#pragma once

// An epoch's figures as results.csv and the log show them.

#include <floret/train.hpp>

#include <string>
#include <vector>

namespace floret::training {

/// The first line of results.csv.
std::string results_header(const std::vector<std::string>& loss_terms);

/// A line of results.csv. Its scores are empty if the epoch was not validated.
std::string results_row(const EpochReport& report);

std::string log_line(const EpochReport& report);

}  // namespace floret::training
