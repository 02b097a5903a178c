#pragma once

#include "report/comparison.hpp"

namespace floret::report {

/// Plain text throughout. The first row is the header, and the first column names the rows.
struct TitledTable {
  std::string title;
  TextRows rows;
  std::string note;
};

/// Scores, differences and costs, as people read them.
std::vector<TitledTable> tables_of(const Comparison& comparison);

/// Every figure of those and the differences of P, R and F1, unrounded, with scores as fractions. A row is a flat
/// object whose keys keep their order; what is unknown is null.
std::vector<nlohmann::ordered_json> figures_of(const Comparison& comparison);

}  // namespace floret::report
