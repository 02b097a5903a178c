#include "train/epoch_text.hpp"

#include <fmt/format.h>

#include "metrics/summary.hpp"

namespace floret::training {

std::string results_header(const std::vector<std::string>& loss_terms) {
  std::string line = "epoch,lr";
  for (const std::string& term : loss_terms) line += fmt::format(",{}_loss", term);
  for (const metrics::ScoreColumn& column : metrics::score_columns) line += fmt::format(",{}", column.key);
  return line + '\n';
}

std::string results_row(const EpochReport& report) {
  std::string line = fmt::format("{},{:.6g}", report.epoch, report.learning_rate);
  for (const LossTerm& term : report.losses) line += fmt::format(",{:.5f}", term.value);
  for (const metrics::ScoreColumn& column : metrics::score_columns)
    line += report.scores ? fmt::format(",{:.5f}", report.scores->all.*column.field) : ",";
  return line + '\n';
}

std::string log_line(const EpochReport& report) {
  std::string line = fmt::format("epoch {}/{}", report.epoch, report.epochs);
  for (const LossTerm& term : report.losses) line += fmt::format("  {} {:.4f}", term.name, term.value);
  if (report.scores)
    line += fmt::format("  AP50 {:.3f}  AP50-95 {:.3f}", report.scores->all.ap50, report.scores->all.ap50_95);
  return fmt::format("{}  {:.1f} images/s", line, report.images_per_second);
}

}  // namespace floret::training
