#include "formats/safetensors.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace floret::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t max_header_bytes = 100'000'000;  // the format's own limit

Safetensors::Entry parse_entry(const std::string& name, const Json& fields, std::string_view data) {
  static const std::map<std::string, int> sizes{{"F64", 8}, {"F32", 4}, {"F16", 2}, {"BF16", 2},
                                                {"I64", 8}, {"I32", 4}, {"I8", 1},  {"U8", 1}};
  const auto whole_number = [&](const Json& value) {
    if (!value.is_number_unsigned() || value > (1ULL << 48U)) reject("tensor '{}' has a bad size", printable(name));
    return value.get<std::int64_t>();
  };
  Safetensors::Entry entry{.type = fields.at("dtype")};
  if (!sizes.contains(entry.type)) reject("tensor '{}' has the type {}", printable(name), printable(entry.type));
  double size = sizes.at(entry.type);  // a double cannot wrap round
  for (const Json& side : fields.at("shape")) size *= entry.shape.emplace_back(whole_number(side));
  const std::int64_t begin = whole_number(fields.at("data_offsets").at(0));
  const std::int64_t end = whole_number(fields.at("data_offsets").at(1));
  if (end - begin != size) reject("tensor '{}' has a size that does not fit its shape", printable(name));
  if (std::cmp_greater(end, data.size())) reject("the file is truncated, in tensor '{}'", printable(name));
  entry.bytes = data.substr(begin, end - begin);
  return entry;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes) {
  std::uint64_t header_size = 0;
  if (bytes.size() <= sizeof header_size || bytes[sizeof header_size] != '{') reject("not a safetensors file");
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  if (header_size > max_header_bytes) reject("not a safetensors file");
  if (header_size > bytes.size()) reject("the file is truncated, in its header");

  const Json header = parse_json(bytes.substr(0, header_size), "the header");
  const std::string_view data = bytes.substr(header_size);
  Safetensors contents;
  std::size_t used = 0;
  try {
    for (const auto& [name, fields] : header.items()) {
      if (name == "__metadata__") {
        fields.get_to(contents.metadata);
        continue;
      }
      contents.tensors[name] = parse_entry(name, fields, data);
      used += contents.tensors[name].bytes.size();
    }
  } catch (const Json::exception& error) {
    reject("the header is malformed: {}", error.what());
  }
  if (used > data.size()) reject("the tensors overlap");
  return contents;
}

std::string serialise(const Safetensors& contents) {
  Json fields{{"__metadata__", contents.metadata}};
  std::size_t size = 0;
  for (const auto& [name, entry] : contents.tensors) {
    fields[name] = {{"dtype", entry.type}, {"shape", entry.shape}, {"data_offsets", {size, size + entry.bytes.size()}}};
    size += entry.bytes.size();
  }
  std::string header = to_text(fields);
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const std::uint64_t header_size = header.size();

  std::string bytes(reinterpret_cast<const char*>(&header_size), sizeof header_size);
  bytes.reserve(bytes.size() + header_size + size);
  bytes += header;
  for (const auto& [name, entry] : contents.tensors) bytes += entry.bytes;
  return bytes;
}

const std::string& text_in(const Metadata& metadata, const std::string& key) {
  if (!metadata.contains(key)) reject("its metadata lacks '{}'", key);
  return metadata.at(key);
}

void require_format(const Metadata& metadata, const std::string& kind, int version) {
  if (!metadata.contains("floret")) reject("this safetensors file was not written by floret");
  const std::string& found_kind = metadata.at("floret");
  if (found_kind != kind) reject("this is a floret {} file, not a {} file", printable(found_kind), kind);
  const Json found = parse_json(text_in(metadata, "format_version"), "format_version");
  if (!found.is_number_unsigned() || found > version)
    reject("its format version is {}, and this floret reads up to {}; update floret", to_text(found), version);
}

}  // namespace floret::formats
