#pragma once

#include "core/files.hpp"
#include "nn/module.hpp"

namespace floret::nn {

/// A safetensors file, with its tensors on the CPU.
struct TensorFile {
  std::map<std::string, std::string> metadata;
  TensorMap tensors;

  static TensorFile parse(std::string_view bytes);
  /// Errors start with the file's name.
  static TensorFile read(const fs::path& file);
  /// Atomic. The same contents give the same bytes.
  void write(const fs::path& file) const { write_file(file, serialised()); }
  std::string serialised() const;

  /// Marks the file as a floret file of that kind.
  void set_format(const std::string& kind, int version);
  /// Throws InputError unless the file is of that kind and no newer than `version`.
  void require_format(const std::string& kind, int version) const;
  /// Throws InputError if there is no such entry.
  const std::string& text(const std::string& key) const;
};

}  // namespace floret::nn
