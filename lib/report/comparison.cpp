#include "report/comparison.hpp"

namespace floret::report {
namespace {

template <class Choose>
std::optional<metrics::Estimate> over_seeds(const ComparedRow& row, double Score::* field, const Choose& choose) {
  std::vector<double> values;
  for (const auto& [seed, result] : row.results)
    if (const Score score = choose(result); score.labels > 0) values.push_back(score.*field);
  return values.empty() ? std::nullopt : std::optional{metrics::estimate(values)};
}

}  // namespace

RunResult RunResult::of(const Scores& scores) {
  RunResult result{scores.all, scores.classes, std::vector<float>(Curves::points), scores.sizes[0]};
  const auto labelled = std::ranges::count_if(scores.classes, [](const Score& score) { return score.labels > 0; });
  for (const Curves& curves : scores.curves)
    for (int i = 0; labelled > 0 && i < Curves::points; ++i)
      result.precision_at_recall[i] += curves.precision_at_recall[i] / labelled;
  return result;
}

RunResult RunResult::from_json(const Json& json) {
  RunResult result{metrics::score_from_json(json), {}, json.at("precision_at_recall")};
  for (const Json& score : json.at("classes")) result.classes.push_back(metrics::score_from_json(score));
  if (json.contains("small")) result.small = metrics::score_from_json(json.at("small"));
  return result;
}

Json RunResult::to_json() const {
  Json json = metrics::to_json(all);
  for (const Score& score : classes) json["classes"].push_back(metrics::to_json(score));
  json["small"] = metrics::to_json(small);
  json["precision_at_recall"] = precision_at_recall;
  return json;
}

std::optional<metrics::Estimate> mean_score(const ComparedRow& row, double Score::* field,
                                            std::optional<int> class_id) {
  return over_seeds(row, field,
                    [&](const RunResult& result) { return class_id ? result.classes.at(*class_id) : result.all; });
}

std::optional<metrics::Estimate> mean_small_score(const ComparedRow& row, double Score::* field) {
  return over_seeds(row, field, [](const RunResult& result) { return result.small; });
}

std::optional<metrics::Estimate> paired_difference(const ComparedRow& row, const ComparedRow& reference,
                                                   double Score::* field) {
  const auto own = mean_score(row, field);
  const auto other = mean_score(reference, field);
  if (!own || !other) return {};
  if (row.is_other_detector() || reference.is_other_detector()) return metrics::Estimate{own->mean - other->mean};
  std::vector<double> differences;
  for (const auto& [seed, result] : row.results)
    if (reference.results.contains(seed))
      differences.push_back(result.all.*field - reference.results.at(seed).all.*field);
  return differences.empty() ? std::nullopt : std::optional{metrics::estimate(differences)};
}

std::vector<std::optional<double>> weighted_scores(const std::vector<ComparedRow>& rows) {
  constexpr std::array weights{0.2, 0.3, 0.2, 0.2, -0.1};
  std::map<std::size_t, std::array<double, weights.size()>> terms;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto precision = mean_score(rows[i], &Score::precision);
    const auto recall = mean_score(rows[i], &Score::recall);
    const auto ap = mean_score(rows[i], &Score::ap50);
    if (const RowCosts& costs = rows[i].costs; precision && recall && ap && costs.milliseconds && costs.megabytes)
      terms[i] = {precision->mean, recall->mean, ap->mean, 1000 / *costs.milliseconds, *costs.megabytes};
  }
  std::vector<std::optional<double>> scores(rows.size());
  for (const auto& [row, values] : terms) {
    double sum = 0;
    for (std::size_t term = 0; term < weights.size(); ++term) {
      double low = values[term];
      double high = low;
      for (const auto& other : terms) {
        low = std::min(low, other.second[term]);
        high = std::max(high, other.second[term]);
      }
      if (high > low) sum += weights[term] * (values[term] - low) / (high - low);
    }
    scores[row] = sum;
  }
  return scores;
}

void to_json(Json& json, const RowCosts& costs) {
  json = Json::object();
  for (const auto& [key, field] : cost_fields)
    if (costs.*field) json[key] = *(costs.*field);
}

void from_json(const Json& json, RowCosts& costs) {
  for (const auto& [key, field] : cost_fields)
    if (json.contains(key)) costs.*field = json[key].get<double>();
}

}  // namespace floret::report
