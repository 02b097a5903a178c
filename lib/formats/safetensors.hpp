#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace floret::formats {

/// The contents of a safetensors file (https://huggingface.co/docs/safetensors). It does not own the tensors' bytes.
struct Safetensors {
  struct Entry {
    std::string type;  ///< "F32", "I64" and so on
    std::vector<std::int64_t> shape;
    std::string_view bytes;  ///< Row-major and little-endian
  };

  std::map<std::string, std::string> metadata;
  std::map<std::string, Entry> tensors;
};

/// Throws InputError unless each tensor lies inside `bytes` and has the size that its type and shape give.
Safetensors parse_safetensors(std::string_view bytes);

std::string serialise(const Safetensors& contents);

}  // namespace floret::formats
