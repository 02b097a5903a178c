#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace floret::formats {

using Metadata = std::map<std::string, std::string>;

/// The contents of a safetensors file (https://huggingface.co/docs/safetensors). It does not own the tensors' bytes.
struct Safetensors {
  struct Entry {
    std::string type;  ///< "F32", "I64" and so on
    std::vector<std::int64_t> shape;
    std::string_view bytes;  ///< Row-major and little-endian
  };

  Metadata metadata;
  std::map<std::string, Entry> tensors;
};

/// Throws InputError unless each tensor lies inside `bytes` and has the size that its type and shape give.
Safetensors parse_safetensors(std::string_view bytes);

std::string serialise(const Safetensors& contents);

/// Throws InputError if there is no such entry.
const std::string& text_in(const Metadata& metadata, const std::string& key);

/// Throws InputError unless the file is a floret file of that kind, and no newer than `version`.
void require_format(const Metadata& metadata, const std::string& kind, int version);

}  // namespace floret::formats
