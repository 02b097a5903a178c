#include <floret/train.hpp>

#include "formats/csv.hpp"
#include "support/shapes.hpp"
#include "support/tensors.hpp"

namespace floret::test {
namespace {

TrainOptions four_short_epochs(const floret::TemporaryFolder& folder, const std::string& model) {
  TrainOptions options = options_for(model);
  options.data = write_shapes(folder, 8, 3).string();
  options.model.width = 0.0625;
  options.input_size = {64, 64};
  options.batch = 4;
  options.epochs = 4;
  options.val_every = 2;
  return options;
}

}  // namespace

TEST_CASE("the callback gets each epoch's row of results.csv, once that is written, and changes nothing") {
  const floret::TemporaryFolder folder;
  const TrainOptions options = four_short_epochs(folder, GENERATE("yolov8n", "yolov5n"));
  int calls = 0;
  const auto compare_with_file = [&](const EpochReport& report) {
    ++calls;
    const std::vector<formats::CsvRow> rows = formats::parse_csv(read_text(folder / "watched/results.csv"));
    REQUIRE(std::ssize(rows) == 1 + calls);
    std::map<std::string, double> row;
    for (std::size_t i = 0; i < rows.back().fields.size(); ++i)
      row[rows.front().fields[i]] = std::stod(rows.back().fields[i]);
    CHECK(report.epoch == row.at("epoch"));
    CHECK(report.epochs == 4);
    CHECK_THAT(report.learning_rate, WithinRel(row.at("lr"), 1e-5));
    CHECK(report.losses.size() == 3);
    for (const LossTerm& term : report.losses) CHECK_THAT(term.value, WithinAbs(row.at(term.name + "_loss"), 1e-5));
    REQUIRE(report.scores.has_value() == (calls % 2 == 0));
    if (report.scores) CHECK_THAT(report.scores->all.recall, WithinAbs(row.at("recall"), 1e-5));
    if (report.is_best)
      CHECK((read_file(folder / "watched/best.safetensors") == read_file(folder / "watched/last.safetensors")));
    return AfterEpoch::go_on;
  };
  train(options, folder / "watched", {.on_epoch = compare_with_file});
  CHECK(calls == 4);
  train(options, folder / "alone");
  CHECK((read_file(folder / "watched/last.safetensors") == read_file(folder / "alone/last.safetensors")));
}

TEST_CASE("a run that the callback stops is validated and finished, like one that stopped early") {
  const int last_epoch = GENERATE(1, 2, 3, 4);
  const floret::TemporaryFolder folder;
  const auto stop_there = [&](const EpochReport& report) {
    return report.epoch == last_epoch ? AfterEpoch::stop : AfterEpoch::go_on;
  };
  const TrainSummary summary = train(four_short_epochs(folder, "yolov8n"), folder / "run", {.on_epoch = stop_there});
  CHECK_FALSE(summary.interrupted);
  CHECK(summary.epochs == last_epoch);
  CHECK(summary.scores.all.labels == 6);
  CHECK(fs::exists(folder / "run/best.safetensors"));
  CHECK(fs::exists(folder / "run/report.html"));
  const std::vector<formats::CsvRow> rows = formats::parse_csv(read_text(folder / "run/results.csv"));
  CHECK(std::ssize(rows) == 1 + last_epoch);
  CHECK(rows.back().fields.size() == rows.front().fields.size());
  CHECK(resume(folder / "run").epochs == last_epoch);
}

TEST_CASE("a callback's exception reaches the caller, and the run resumes to the same weights") {
  const floret::TemporaryFolder folder;
  const TrainOptions options = four_short_epochs(folder, "yolov8n");
  const auto fail = [](const EpochReport&) -> AfterEpoch { throw std::runtime_error("the logger is down"); };
  CHECK_THROWS_WITH(train(options, folder / "broken", {.on_epoch = fail}), "the logger is down");
  resume(folder / "broken");
  train(options, folder / "whole");
  CHECK((read_file(folder / "broken/last.safetensors") == read_file(folder / "whole/last.safetensors")));
}

}  // namespace floret::test
