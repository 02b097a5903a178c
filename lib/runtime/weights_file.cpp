#include "runtime/weights_file.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace floret::runtime {
namespace {

constexpr std::size_t header_length_bytes = 8;

bool is_name_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [](const Json& name) { return name.is_string(); });
}

bool is_range_map(const Json& value) {
  constexpr double largest_activation = 1e30;
  return value.is_object() && std::all_of(value.begin(), value.end(), [](const Json& range) {
           return range.is_array() && range.size() == 2 && range[0].is_number() && range[1].is_number() &&
                  range[0] <= range[1] && range[0] >= -largest_activation && range[1] <= largest_activation;
         });
}

void check_start(const fs::path& file, std::string_view bytes) {
  if (bytes.empty()) reject("{}: the file is empty", file.string());
  const bool has_json_header = bytes.size() > header_length_bytes && bytes[header_length_bytes] == '{';
  if (!is_checkpoint(bytes) && !has_json_header)
    reject("{}: neither a floret .safetensors file nor a YOLO .pt file", file.string());
}

}  // namespace

std::string read_weights_file(const fs::path& file) {
  // A video that is given by mistake is not read whole.
  if (fs::is_regular_file(file)) check_start(file, read_file_start(file, header_length_bytes + 1));
  std::string bytes = read_file(file, limits::weights_bytes);
  check_start(file, bytes);
  return bytes;
}

bool is_checkpoint(std::string_view bytes) {
  constexpr std::string_view zip_signature = "PK\x03\x04";
  return bytes.starts_with(zip_signature);
}

Setting class_names_setting(std::vector<std::string>& names) {
  return {"names",
          "",
          "a list of class names",
          [&] { return Json(names); },
          is_name_list,
          [&](const Json& value) { value.get_to(names); }};
}

Setting int8_ranges_setting(plan::ActivationRanges& ranges) {
  return {"int8_ranges",          "",
          "a map of [low, high]", [&] { return Json(ranges); },
          is_range_map,           [&](const Json& value) { value.get_to(ranges); }};
}

}  // namespace floret::runtime
