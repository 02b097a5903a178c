#pragma once

// A comparison as each kind of document. Users' text stays text in all of them.

#include "report/comparison.hpp"

namespace floret::report {

std::string to_terminal(const Comparison& comparison);
/// Its rows are those of the CSV file.
Json to_json(const Comparison& comparison);
std::string to_markdown(const Comparison& comparison);
std::string to_csv(const Comparison& comparison);
/// A whole document. Its tables need the packages amssymb, booktabs and graphicx.
std::string to_latex(const Comparison& comparison);
/// One file that needs no other, with the curves too.
std::string to_html(const Comparison& comparison);

}  // namespace floret::report
