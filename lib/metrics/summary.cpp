#include "metrics/summary.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace floret {
namespace {

struct ScoreColumn {
  const char *key, *title;
  double Score::* field;
};

constexpr std::array<ScoreColumn, 5> score_columns{{{"precision", "P", &Score::precision},
                                                    {"recall", "R", &Score::recall},
                                                    {"f1", "F1", &Score::f1},
                                                    {"ap50", "AP50", &Score::ap50},
                                                    {"ap50_95", "AP50-95", &Score::ap50_95}}};

constexpr std::array<const char*, 3> size_names{"small", "medium", "large"};

const char* method_name(ApMethod method) { return method == ApMethod::coco ? "coco" : "ultralytics"; }

Json score_json(const Score& score) {
  Json json{{"labels", score.labels}};
  for (const ScoreColumn& column : score_columns)
    json[column.key] = score.labels > 0 ? Json(score.*column.field) : Json(nullptr);
  return json;
}

}  // namespace

Json to_json(const Scores& scores, const std::vector<std::string>& names) {
  Json json = score_json(scores.all);
  json["confidence"] = scores.confidence;
  json["method"] = method_name(scores.method);
  json["classes"] = Json::array();
  for (std::size_t i = 0; i < scores.classes.size(); ++i) {
    json["classes"].push_back(score_json(scores.classes[i]));
    json["classes"].back().update({{"class", i}, {"name", names.at(i)}});
  }
  for (std::size_t i = 0; i < size_names.size(); ++i) json["sizes"][size_names[i]] = score_json(scores.sizes[i]);
  return json;
}

std::string to_table(const Scores& scores, const std::vector<std::string>& names) {
  std::vector<std::vector<std::string>> rows{{"", "labels"}};
  for (const ScoreColumn& column : score_columns) rows[0].emplace_back(column.title);
  const auto add_row = [&](const std::string& name, const Score& score) {
    rows.push_back({name, std::to_string(score.labels)});
    for (const ScoreColumn& column : score_columns)
      rows.back().push_back(score.labels > 0 ? fmt::format("{:.4f}", score.*column.field) : "-");
  };
  add_row("all", scores.all);
  for (std::size_t i = 0; i < scores.classes.size(); ++i) add_row("  " + names.at(i), scores.classes[i]);
  for (std::size_t i = 0; i < size_names.size(); ++i) add_row(fmt::format("{} boxes", size_names[i]), scores.sizes[i]);
  return fmt::format("{}AP by the {} method. P, R and F1 are class means at confidence {:.3f} and IoU 0.5.\n",
                     format_table(rows), method_name(scores.method), scores.confidence);
}

}  // namespace floret
