#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"
#include "metrics/scores.hpp"

namespace floret::metrics {

struct ScoreColumn {
  const char *key, *title;
  double Score::* field;
};

inline constexpr std::array<ScoreColumn, 5> score_columns{{{"precision", "P", &Score::precision},
                                                           {"recall", "R", &Score::recall},
                                                           {"f1", "F1", &Score::f1},
                                                           {"ap50", "AP50", &Score::ap50},
                                                           {"ap50_95", "AP50-95", &Score::ap50_95}}};

const char* method_name(ApMethod method);

Json to_json(const Score& score);
Score score_from_json(const Json& json);

/// The overall scores at the top level, with `classes` as a list and `sizes` by name. Without labels a score is null.
Json to_json(const Scores& scores, const std::vector<std::string>& names);

/// A header, then a row for all classes, each class, each size and each tag.
TextRows score_rows(const Scores& scores, const std::vector<std::string>& names, const std::vector<TagScore>& tags);
/// A line that gives the AP method and the confidence.
std::string method_note(const Scores& scores);
/// Both, for a terminal.
std::string to_table(const Scores& scores, const std::vector<std::string>& names,
                     const std::vector<TagScore>& tags = {});

}  // namespace floret::metrics
