#include "formats/safetensors.hpp"

#include "fuzz/bytes.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  const Safetensors contents = parse_safetensors(bytes);
  const std::string written = serialise(contents);
  Safetensors again;
  try {
    again = parse_safetensors(written);
  } catch (const InputError&) {
    require(false);
  }
  require(again.metadata == contents.metadata && again.tensors.size() == contents.tensors.size());
  for (const auto& [name, entry] : contents.tensors)
    require(again.tensors.at(name).shape == entry.shape && again.tensors.at(name).bytes == entry.bytes);
}
