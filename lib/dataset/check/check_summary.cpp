#include "dataset/check/check_summary.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace floret::dataset {
namespace {

struct CountColumn {
  const char *key, *title;
  int SplitCounts::* field;
};

constexpr std::array<CountColumn, 5> count_columns{{{"images", "images", &SplitCounts::images},
                                                    {"boxes", "boxes", &SplitCounts::boxes},
                                                    {"missing_labels", "no label file", &SplitCounts::missing_labels},
                                                    {"empty_labels", "empty label file", &SplitCounts::empty_labels},
                                                    {"clipped", "clipped boxes", &SplitCounts::clipped}}};

std::string splits_table(const CheckReport& report) {
  std::vector<std::vector<std::string>> rows{{"split"}};
  for (const CountColumn& column : count_columns) rows[0].emplace_back(column.title);
  for (const std::string& split : report.splits) {
    rows.push_back({split});
    for (const CountColumn& column : count_columns)
      rows.back().push_back(std::to_string(report.counts.at(split).*column.field));
  }
  return format_table(rows);
}

std::string classes_table(const CheckReport& report) {
  std::vector<std::vector<std::string>> rows{{"class", "name"}};
  rows[0].insert(rows[0].end(), report.splits.begin(), report.splits.end());
  for (std::size_t i = 0; i < report.names.size(); ++i) {
    rows.push_back({std::to_string(i), report.names[i]});
    for (const std::string& split : report.splits)
      rows.back().push_back(std::to_string(report.class_boxes.at(split)[i]));
  }
  return format_table(rows, 2);
}

std::string sizes_table(const BoxSizes& sizes) {
  std::vector<std::vector<std::string>> rows{
      {fmt::format("shorter side at {}x{}", sizes.input.width, sizes.input.height), "boxes", "share"}};
  for (std::size_t i = 0; i < head_strides.size(); ++i)
    rows.push_back({fmt::format("under {} px (P{})", head_strides[i], i + 2), std::to_string(sizes.under_stride[i]),
                    fmt::format("{:.1f}%", 100.0 * sizes.under_stride[i] / sizes.boxes)});
  return fmt::format("{}The median is {:.1f} px. {}\n", format_table(rows), sizes.median,
                     sizes.suggests_p2()
                         ? "Many boxes are thinner than a P3 cell: try a P2 head (--set model.p2=true) "
                           "or a larger --imgsz."
                         : "Few boxes are thinner than a P3 cell, so their size alone does not call for a P2 head.");
}

}  // namespace

Json to_json(const CheckReport& report) {
  Json json{
      {"splits", Json::object()}, {"classes", Json::array()}, {"problems", Json::array()}, {"leaks", Json::array()}};
  for (const auto& [split, counts] : report.counts)
    for (const CountColumn& column : count_columns) json["splits"][split][column.key] = counts.*column.field;
  for (std::size_t i = 0; i < report.names.size(); ++i) {
    json["classes"].push_back({{"class", i}, {"name", report.names[i]}});
    for (const auto& [split, boxes] : report.class_boxes) json["classes"][i]["boxes"][split] = boxes[i];
  }
  json["box_sizes"] = {{"median_px", report.sizes.median}, {"suggests_p2", report.sizes.suggests_p2()}};
  for (std::size_t i = 0; i < head_strides.size(); ++i)
    json["box_sizes"]["under_px"][std::to_string(head_strides[i])] = report.sizes.under_stride[i];
  for (const Problem& problem : report.problems.all())
    json["problems"].push_back({{"severity", problem.is_error ? "error" : "warning"},
                                {"file", problem.file.string()},
                                {"line", problem.line > 0 ? Json(problem.line) : Json(nullptr)},
                                {"message", problem.message}});
  for (const Leak& leak : report.leaks)
    json["leaks"].push_back({{"image", leak.image.string()},
                             {"split", leak.split},
                             {"original", leak.original.string()},
                             {"original_split", leak.original_split}});
  return json;
}

std::string to_table(const CheckReport& report) {
  Problems listed = leak_warnings(report.leaks);
  listed.append(report.problems);
  std::string text;
  for (const bool errors : {false, true})
    for (const Problem& problem : listed.all())
      if (problem.is_error == errors) text += fmt::format("{}: {}\n", errors ? "error" : "warning", problem.text());
  if (!text.empty()) text += '\n';
  if (!report.splits.empty()) text += splits_table(report) + '\n';
  if (report.sizes.boxes > 0) text += classes_table(report) + '\n' + sizes_table(report.sizes) + '\n';

  const std::size_t errors = report.problems.errors();
  text += fmt::format("Errors: {}. Warnings: {}. Leaks: {}.\n", errors, report.problems.all().size() - errors,
                      report.leaks.size());
  if (!report.leaks.empty())
    text += "Leaks inflate scores; 'floret data split' keeps copies and second shots together.\n";
  if (errors == 0 && !(report.counts.contains("train") && report.counts.contains("val")))
    text += "Training needs train and val splits, which 'floret data split' makes.\n";
  return text;
}

}  // namespace floret::dataset
