#include "report/comparison_formats.hpp"

#include <fmt/ranges.h>

#include "formats/csv.hpp"
#include "report/comparison_tables.hpp"
#include "report/html.hpp"

namespace floret::report {
namespace {

std::string markdown_text(std::string_view plain) {
  const std::string text = printable(plain);
  const auto is_word = [&](std::size_t i) { return i < text.size() && std::isalnum(std::uint8_t(text[i])); };
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    // An underscore inside a word, and a bracket that no link follows, are already plain.
    bool is_special = std::string_view("\\`*<>|#&~$").find(text[i]) != std::string_view::npos;
    if (text[i] == '_') is_special = !is_word(i - 1) || !is_word(i + 1);
    if (text[i] == ']') is_special = text.find_first_of("([:", i + 1) == i + 1;
    result += is_special ? std::string{'\\', text[i]} : std::string{text[i]};
  }
  return result;
}

std::string latex_text(std::string_view plain) {
  static const std::vector<std::pair<std::string_view, std::string_view>> spellings{{"\\", "\\textbackslash{}"},
                                                                                    {"&", "\\&"},
                                                                                    {"%", "\\%"},
                                                                                    {"$", "\\$"},
                                                                                    {"#", "\\#"},
                                                                                    {"_", "\\_"},
                                                                                    {"{", "\\{"},
                                                                                    {"}", "\\}"},
                                                                                    {"~", "\\textasciitilde{}"},
                                                                                    {"^", "\\textasciicircum{}"},
                                                                                    {"<", "\\textless{}"},
                                                                                    {">", "\\textgreater{}"},
                                                                                    {"|", "\\textbar{}"},
                                                                                    {"[", "{[}"},
                                                                                    {"*", "{*}"},
                                                                                    {"±", "$\\pm$"},
                                                                                    {"✓", "\\checkmark{}"}};
  const std::string text = printable(plain);
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const auto found =
        std::ranges::find_if(spellings, [&](const auto& entry) { return rest.starts_with(entry.first); });
    result += found == spellings.end() ? rest.substr(0, 1) : found->second;
    rest.remove_prefix(found == spellings.end() ? 1 : found->first.size());
  }
  return result;
}

std::string joined(std::vector<std::string> cells, std::string (*escape)(std::string_view), const char* separator) {
  for (std::string& cell : cells) cell = escape(cell);
  return fmt::format("{}", fmt::join(cells, separator));
}

std::string comparison_plots(const Comparison& comparison) {
  std::vector<std::string> names;
  std::vector<History> histories;
  std::vector<Series> curves;
  std::vector<Series> against_latency;
  for (const ComparedRow& row : comparison.rows) {
    names.push_back(row.name);
    histories.push_back(row.history);
    std::vector<History> seeds;
    seeds.reserve(row.results.size());
    for (const auto& [seed, result] : row.results) seeds.push_back({{"", over_unit_range(result.precision_at_recall)}});
    curves.push_back({row.name, mean_history(seeds)[""]});
    Series& dot = against_latency.emplace_back(Series{row.name});
    if (const auto ap = mean_score(row, &Score::ap50); ap && row.costs.milliseconds) {
      dot.points = {{*row.costs.milliseconds, ap->mean}};
      dot.spread = ap->deviation.value_or(0);
    }
  }
  return html::heading("Curves") + plot_legend(names) +
         html::flow(plot_histories(names, histories) + plot("Precision against recall", "recall", curves) +
                    plot("AP50 against latency", "ms", against_latency)) +
         html::note(
             "Lines are means over the seeds, and bars one standard deviation. Each kind of box loss has a scale "
             "of its own, so rank rows by AP.");
}

}  // namespace

std::string to_terminal(const Comparison& comparison) {
  std::string text = printable(comparison.title) + '\n' + printable(comparison.subtitle) + '\n';
  for (const auto& [title, rows, note] : tables_of(comparison))
    text += fmt::format("\n{}{}\n", format_table(rows), note);
  return fmt::format("{}\n{}\n", text, joined(comparison.notes, printable, "\n"));
}

Json to_json(const Comparison& comparison) {
  Json json{{"title", comparison.title}, {"subtitle", comparison.subtitle}, {"notes", comparison.notes}};
  for (const nlohmann::ordered_json& row : figures_of(comparison)) json["rows"].emplace_back(row);
  return json;
}

std::string to_markdown(const Comparison& comparison) {
  std::string text = fmt::format("# {}\n\n{}\n", markdown_text(comparison.title), markdown_text(comparison.subtitle));
  for (const auto& [title, rows, note] : tables_of(comparison)) {
    text += fmt::format("\n## {}\n\n", title);
    for (const auto& row : rows) {
      text += fmt::format("| {} |\n", joined(row, markdown_text, " | "));
      if (&row == rows.data())
        text += fmt::format("|---|{}\n", fmt::join(std::vector<const char*>(row.size() - 1, "--:|"), ""));
    }
    text += fmt::format("\n{}\n", note);
  }
  return fmt::format("{}\n## Notes\n\n- {}\n", text, joined(comparison.notes, markdown_text, "\n- "));
}

std::string to_csv(const Comparison& comparison) {
  std::vector<std::string> header;
  std::string lines;
  for (const nlohmann::ordered_json& row : figures_of(comparison)) {
    std::vector<std::string> cells;
    for (const auto& [key, value] : row.items()) {
      if (lines.empty()) header.push_back(key);
      if (value.is_string())
        cells.push_back(formats::csv_text(value.get<std::string>()));
      else
        cells.push_back(value.is_null() ? "" : value.dump());
    }
    lines += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return joined(header, formats::csv_text, ",") + '\n' + lines;
}

std::string to_latex(const Comparison& comparison) {
  std::string text = fmt::format(
      "\\documentclass{{article}}\n\\usepackage[T1]{{fontenc}}\n\\usepackage[margin=2cm]{{geometry}}\n"
      "\\usepackage{{amssymb,booktabs,graphicx}}\n\\begin{{document}}\n\\section*{{{}}}\n{}\n",
      latex_text(comparison.title), latex_text(comparison.subtitle));
  for (const auto& [title, rows, note] : tables_of(comparison)) {
    text += fmt::format(
        "\n\\begin{{table}}[!ht]\n\\centering\n\\caption{{{}. {}}}\\smallskip\n"
        "\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n"
        "\\begin{{tabular}}{{l{}}}\n\\toprule\n",
        title, latex_text(note), std::string(rows[0].size() - 1, 'r'));
    for (const auto& row : rows)
      text += joined(row, latex_text, " & ") + (&row == rows.data() ? " \\\\\n\\midrule\n" : " \\\\\n");
    text += "\\bottomrule\n\\end{tabular}}\n\\end{table}\n";
  }
  return fmt::format("{}\n{}\n\\end{{document}}\n", text, joined(comparison.notes, latex_text, "\n\n"));
}

std::string to_html(const Comparison& comparison) {
  std::string body = html::note(comparison.subtitle);
  for (const auto& [title, rows, note] : tables_of(comparison))
    body += html::heading(title) + html::table(rows) + html::note(note);
  body += comparison_plots(comparison) + html::heading("Notes");
  for (const std::string& note : comparison.notes) body += html::note(note);
  return html::page(comparison.title, body);
}

}  // namespace floret::report
