#include "metrics/summary.hpp"

#include <fmt/format.h>

namespace floret::metrics {
namespace {

constexpr std::array<const char*, 3> size_names{"small", "medium", "large"};

TextRows named_rows(const std::vector<std::pair<std::string, Score>>& scores) {
  TextRows rows{{"", "labels"}};
  for (const ScoreColumn& column : score_columns) rows[0].emplace_back(column.title);
  for (const auto& [name, score] : scores) {
    rows.push_back({name, std::to_string(score.labels)});
    for (const ScoreColumn& column : score_columns)
      rows.back().push_back(score.labels > 0 ? fmt::format("{:.4f}", score.*column.field) : "-");
  }
  return rows;
}

}  // namespace

const char* method_name(ApMethod method) { return method == ApMethod::coco ? "coco" : "ultralytics"; }

Json to_json(const Score& score) {
  Json json{{"labels", score.labels}};
  for (const ScoreColumn& column : score_columns)
    json[column.key] = score.labels > 0 ? Json(score.*column.field) : Json(nullptr);
  return json;
}

Score score_from_json(const Json& json) {
  Score score{json.at("labels")};
  for (const ScoreColumn& column : score_columns)
    if (score.labels > 0) score.*column.field = json.at(column.key);
  return score;
}

Json to_json(const Scores& scores, const std::vector<std::string>& names) {
  Json json = to_json(scores.all);
  json["confidence"] = scores.confidence;
  json["method"] = method_name(scores.method);
  json["classes"] = Json::array();
  for (std::size_t i = 0; i < scores.classes.size(); ++i) {
    json["classes"].push_back(to_json(scores.classes[i]));
    json["classes"].back().update({{"class", i}, {"name", names.at(i)}});
  }
  for (std::size_t i = 0; i < size_names.size(); ++i) json["sizes"][size_names[i]] = to_json(scores.sizes[i]);
  return json;
}

TextRows score_rows(const Scores& scores, const std::vector<std::string>& names, const std::vector<TagScore>& tags) {
  std::vector<std::pair<std::string, Score>> rows{{"all", scores.all}};
  for (std::size_t i = 0; i < scores.classes.size(); ++i) rows.emplace_back("  " + names.at(i), scores.classes[i]);
  for (std::size_t i = 0; i < size_names.size(); ++i)
    rows.emplace_back(fmt::format("{} boxes", size_names[i]), scores.sizes[i]);
  for (const auto& [column, value, images, tagged] : tags)
    rows.emplace_back(fmt::format("{}: {} ({} images)", column, value.empty() ? "none given" : value, images),
                      tagged.all);
  return named_rows(rows);
}

std::string method_note(const Scores& scores) {
  return fmt::format("AP by the {} method. P, R and F1 are class means at confidence {:.3f} and IoU 0.5.",
                     method_name(scores.method), scores.confidence);
}

std::string to_table(const Scores& scores, const std::vector<std::string>& names, const std::vector<TagScore>& tags) {
  return format_table(score_rows(scores, names, tags)) + method_note(scores) + '\n';
}

}  // namespace floret::metrics
