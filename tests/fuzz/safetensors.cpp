#include "formats/safetensors.hpp"

#include "fuzz/bytes.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  const floret::formats::Safetensors contents = floret::formats::parse_safetensors(bytes);
  const std::string written = floret::formats::serialise(contents);
  floret::formats::Safetensors again;
  try {
    again = floret::formats::parse_safetensors(written);
  } catch (const floret::InputError&) {
    floret::fuzz::require(false);
  }
  floret::fuzz::require(again.metadata == contents.metadata && again.tensors.size() == contents.tensors.size());
  for (const auto& [name, entry] : contents.tensors)
    floret::fuzz::require(again.tensors.at(name).shape == entry.shape && again.tensors.at(name).bytes == entry.bytes);
}
