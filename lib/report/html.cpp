#include "report/html.hpp"

#include <fmt/format.h>
#include <opencv2/imgcodecs.hpp>

namespace floret::report::html {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2024; background: #fff; max-width: 1320px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin-bottom: .3em; overflow-wrap: anywhere }
h2 { font-size: 1.15em; margin: 1.8em 0 .5em; border-bottom: 1px solid #d8dce0 }
p, figcaption { color: #50565e; font-size: .87em; overflow-wrap: anywhere; margin: .4em 0 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: .87em; font-variant-numeric: tabular-nums }
th, td { padding: .25em .55em; text-align: right; border-bottom: 1px solid #e8ebee }
th { border-bottom: 1px solid #50565e; vertical-align: bottom }
td { white-space: pre }
.text { text-align: left }
td.text { white-space: pre-wrap; overflow-wrap: anywhere; min-width: 9em }
.flow { display: flex; flex-wrap: wrap; gap: 12px 16px }
figure { margin: 0; width: min-content }
figcaption { font-size: .78em }
img, svg { display: block }
svg text { font-size: 11px; fill: #50565e }
svg .title { font-size: 13px; font-weight: 600; fill: #1c2024 }
.key { display: inline-block; margin-right: 1em }
.key svg { display: inline; margin-right: .3em }
)";

std::string base64(const std::vector<uchar>& bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - i);
    std::uint32_t group = 0;
    for (std::size_t j = 0; j < count; ++j) group |= std::uint32_t{bytes[i + j]} << (16 - 8 * j);
    for (std::size_t j = 0; j < 4; ++j) text += j <= count ? digits[group >> (18 - 6 * j) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text))
    result +=
        std::string_view("&<>\"'").find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("&#{:d};", c);
  return result;
}

std::string heading(std::string_view text) { return fmt::format("<h2>{}</h2>\n", escaped(text)); }

std::string note(std::string_view text) { return fmt::format("<p>{}</p>\n", escaped(text)); }

std::string table(const TextRows& rows, std::size_t text_columns) {
  std::string text = "<div class=\"wide\"><table>\n";
  for (const auto& row : rows) {
    text += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i)
      text += fmt::format("<{0}{1}>{2}</{0}>", &row == rows.data() ? "th" : "td",
                          i < text_columns ? " class=\"text\"" : "", escaped(row[i]));
    text += "</tr>\n";
  }
  return text + "</table></div>\n";
}

std::string picture(const cv::Mat& image, const std::vector<std::string>& caption) {
  std::vector<uchar> bytes;
  cv::imencode(".jpg", image, bytes, {cv::IMWRITE_JPEG_QUALITY, 88});
  std::string lines;
  for (const std::string& line : caption) lines += (lines.empty() ? "" : "<br>") + escaped(line);
  return fmt::format("<figure><img alt=\"\" src=\"data:image/jpeg;base64,{}\"><figcaption>{}</figcaption></figure>\n",
                     base64(bytes), lines);
}

std::string flow(const std::string& items) { return "<div class=\"flow\">\n" + items + "</div>\n"; }

std::string page(std::string_view title, const std::string& body) {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width\"><title>{0}</title><style>{1}</style></head>\n"
      "<body><h1>{0}</h1>\n{2}</body></html>\n",
      escaped(title), style, body);
}

}  // namespace floret::report::html
