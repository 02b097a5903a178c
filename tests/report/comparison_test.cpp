#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/random.hpp"
#include "formats/csv.hpp"
#include "report/comparison_formats.hpp"

namespace floret::report {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;

ComparedRow row_scoring(const std::string& name, const std::map<int, double>& by_seed, RowCosts costs = {}) {
  ComparedRow row{.name = name, .costs = costs};
  for (const auto& [seed, value] : by_seed) {
    const Score score{10, value, value, value, value, value / 2};
    row.results[seed] = {score, {score}, {1, 0.5, 0}};
  }
  return row;
}

}  // namespace

TEST_CASE("intervals use Student's t, and cover the truth 95 times in 100") {
  // The two-sided 5% points of the printed tables.
  for (const auto& [count, t] :
       {std::pair{2, 12.7062}, {3, 4.3027}, {4, 3.1824}, {5, 2.7764}, {10, 2.2622}, {31, 2.0423}}) {
    std::vector<double> values(count);
    values[0] = 1;
    const metrics::Estimate found = metrics::estimate(values);
    CHECK_THAT(*found.deviation, WithinAbs(1 / std::sqrt(count), 1e-12));
    CHECK_THAT(*found.margin * count, WithinAbs(t, 1e-4));
  }
  CHECK_FALSE(metrics::estimate({3}).margin);
  Random random{1};
  int false_findings = 0;
  for (int trial = 0; trial < 4000; ++trial)
    false_findings += metrics::estimate({random.normal(), random.normal(), random.normal()}).is_clear();
  CHECK_THAT(false_findings / 4000.0, WithinAbs(0.05, 0.011));
}

TEST_CASE("differences are paired by seed, and marked where they include zero") {
  const Comparison comparison{
      .names = {"flower"},
      .rows = {row_scoring("base", {{0, 0.50}, {1, 0.60}, {2, 0.70}}),
               row_scoring("steady", {{0, 0.52}, {1, 0.63}, {2, 0.725}}),
               row_scoring("partial", {{1, 0.70}, {2, 0.69}}), row_scoring("outsider", {{ComparedRow::no_seed, 0.4}}),
               row_scoring("failed", {})}};
  // The gains are 2, 3 and 2.5: their deviation is 0.5, and 4.3027 × 0.5 / √3 is 1.24. Unpaired, they would drown.
  const std::string text = to_markdown(comparison);
  CHECK_THAT(text, ContainsSubstring("| base | 3 | 60.0 ± 10.0 |"));
  CHECK_THAT(text, ContainsSubstring("| steady | +2.5 [+1.3, +3.7] | +2.5 [+1.3, +3.7] |"));
  CHECK_THAT(text, ContainsSubstring("| partial | +4.5 [-65.4, +74.4] n.s. |"));
  CHECK_THAT(text, ContainsSubstring("| outsider | -20.0 (no interval) | - |"));
  CHECK_THAT(text, ContainsSubstring("| failed | 0 | - |"));

  const Json rows = to_json(comparison)["rows"];
  CHECK(rows[1]["ap50_from_baseline_includes_zero"] == 0);
  CHECK_THAT(rows[2]["ap50_from_previous"], WithinAbs(0.0175, 1e-12));
  CHECK(rows[0]["ap50_from_baseline"].is_null());
  const std::vector<formats::CsvRow> csv = formats::parse_csv(to_csv(comparison));
  const auto column = std::ranges::find(csv[0].fields, "ap50_from_baseline_low") - csv[0].fields.begin();
  CHECK_THAT(std::stod(csv[2].fields.at(column)), WithinAbs(0.025 - 0.012421, 1e-6));
}

TEST_CASE("the weighted score is MSDP-Net's Eq. 4") {
  const auto scores = weighted_scores({row_scoring("small", {{0, 0.5}}, {.megabytes = 10, .milliseconds = 2}),
                                       row_scoring("middle", {{0, 0.8}}, {.megabytes = 20, .milliseconds = 4}),
                                       row_scoring("large", {{0, 0.9}}, {.megabytes = 50, .milliseconds = 10}),
                                       row_scoring("untimed", {{0, 1}}, {.megabytes = 5})});
  CHECK_THAT(*scores[0], WithinAbs(0.2, 1e-12));
  CHECK_THAT(*scores[1], WithinAbs(0.7 * 0.75 + 0.2 * 150 / 400 - 0.1 * 0.25, 1e-12));
  CHECK_THAT(*scores[2], WithinAbs(0.6, 1e-12));
  CHECK_FALSE(scores[3]);
  CHECK(weighted_scores({row_scoring("alone", {{0, 0.5}}, {.megabytes = 10, .milliseconds = 2})})[0] == 0);
}

TEST_CASE("users' text stays text in every format") {
  const std::string name = "=1|<script>\"a\"</script> [x](y) 5%_\\input{z}\n\x1b";
  Comparison comparison{name, name,  {name}, {name}, {row_scoring(name, {{0, 0.5}}), row_scoring("b", {{0, 0.6}})},
                        true, {name}};
  comparison.rows[0].history = parse_history("epoch,box_loss,ap50\n1,2.5,\n2,2,0.5\n");
  CHECK_THAT(to_html(comparison), !ContainsSubstring("<script") && ContainsSubstring("&#60;script&#62;"));
  CHECK_THAT(to_markdown(comparison),
             ContainsSubstring(R"(| =1\|\<script\>"a"\</script\> [x\](y) 5%\_\\input{z}\\x0a\\x1b |)"));
  CHECK_THAT(to_latex(comparison),
             !ContainsSubstring("\\input") && ContainsSubstring(R"(5\%\_\textbackslash{}input\{z\})"));
  CHECK_THAT(to_terminal(comparison), !ContainsSubstring("\x1b"));
  const std::vector<formats::CsvRow> csv = formats::parse_csv(to_csv(comparison));
  REQUIRE(csv.size() == 3);
  CHECK(csv[1].fields[0].starts_with("'=1|<script>\"a\""));
  CHECK(csv[2].fields.size() > 20);
}

TEST_CASE("histories are averaged over the runs that reached each epoch") {
  const History mean = mean_history({parse_history("epoch,box_loss,ap50\n1,4,\n2,2,0.5\n"),
                                     parse_history("epoch,box_loss,ap50\n1,2,\n2,nan,0.7\n3,1,0.8\n")});
  CHECK(mean.at("box_loss") == std::vector<cv::Point2d>{{1, 3}, {2, 2}, {3, 1}});
  CHECK(mean.at("ap50") == std::vector<cv::Point2d>{{2, 0.6}, {3, 0.8}});
}

}  // namespace floret::report
