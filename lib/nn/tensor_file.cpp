#include "nn/tensor_file.hpp"

#include "core/error.hpp"
#include "formats/safetensors.hpp"

namespace floret::nn {
namespace {

struct StoredType {
  std::string_view name;
  at::ScalarType type;
};
constexpr std::array<StoredType, 8> stored_types{{{"F64", at::kDouble},
                                                  {"F32", at::kFloat},
                                                  {"F16", at::kHalf},
                                                  {"BF16", at::kBFloat16},
                                                  {"I64", at::kLong},
                                                  {"I32", at::kInt},
                                                  {"I8", at::kChar},
                                                  {"U8", at::kByte}}};

}  // namespace

TensorFile TensorFile::parse(std::string_view bytes) {
  const formats::Safetensors contents = formats::parse_safetensors(bytes);
  TensorFile result{contents.metadata, {}};
  for (const auto& [name, entry] : contents.tensors) {
    const Tensor tensor = at::empty(entry.shape, std::ranges::find(stored_types, entry.type, &StoredType::name)->type);
    std::ranges::copy(entry.bytes, static_cast<char*>(tensor.data_ptr()));
    result.tensors[name] = tensor;
  }
  return result;
}

TensorFile TensorFile::read(const fs::path& file) {
  const std::string bytes = read_file(file);
  return with_origin(file.string(), [&] { return parse(bytes); });
}

std::string TensorFile::serialised() const {
  formats::Safetensors contents{metadata, {}};
  std::vector<Tensor> packed;
  for (const auto& [name, tensor] : tensors) {
    const Tensor& data = packed.emplace_back(tensor.detach().cpu().contiguous());
    contents.tensors[name] = {std::string(std::ranges::find(stored_types, data.scalar_type(), &StoredType::type)->name),
                              data.sizes().vec(),
                              {static_cast<const char*>(data.const_data_ptr()), data.nbytes()}};
  }
  return formats::serialise(contents);
}

void TensorFile::set_format(const std::string& kind, int version) {
  metadata["floret"] = kind;
  metadata["format_version"] = std::to_string(version);
}

void TensorFile::require_format(const std::string& kind, int version) const {
  formats::require_format(metadata, kind, version);
}

const std::string& TensorFile::text(const std::string& key) const { return formats::text_in(metadata, key); }

}  // namespace floret::nn
