#include "nn/upstream_modules.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "nn/blocks.hpp"

namespace floret::nn {
namespace {

const formats::Pickled* child_named(const formats::Pickled& module, std::string_view name) {
  return module.at("_modules").find(name);
}

bool is_set(const formats::Pickled& module, std::string_view flag) {
  return module.find(flag) && module.at(flag).number != 0;
}

/// Walks one layer's modules.
class LayerCheck {
 public:
  LayerCheck(const LayerSpec& spec, int index) : spec_(spec), index_(index) {}

  void run(const formats::Pickled& layer) const { visit(layer, ""); }

 private:
  using Children = std::map<std::string, std::string>;  ///< Classes by name

  [[noreturn]] void refuse(const std::string& path, const std::string& difference) const {
    reject("layer {}{} {}", index_, printable(path), difference);
  }

  /// For an attribute that is one number, or one for each axis.
  void require(const formats::Pickled& module, const std::string& path, const char* key, double expected) const {
    const formats::Pickled& value = module.at(key);
    for (const formats::Pickled* number : value.items.empty() ? std::vector{&value} : value.items) {
      if (number->kind == formats::Pickled::Kind::number && number->number == expected) continue;
      const std::string found = number->text.empty() ? fmt::to_string(number->number) : printable(number->text);
      refuse(path, fmt::format("has {} {}, where floret's has {}", key, found, expected));
    }
  }

  void require_children(const formats::Pickled& module, const std::string& path, const Children& expected) const {
    for (const auto& [name, child] : module.at("_modules").entries) {
      if (child->kind == formats::Pickled::Kind::none) continue;
      const std::string place = path + '.' + name->text;
      const auto wanted = expected.find(name->text);
      if (wanted == expected.end()) refuse(place, fmt::format("is a {}, which floret's lacks", class_of(*child)));
      if (class_of(*child) != wanted->second)
        refuse(place, fmt::format("is a {}, where floret's is a {}", class_of(*child), wanted->second));
      visit(*child, place);
    }
    for (const auto& [name, kind] : expected)
      if (!child_named(module, name)) refuse(path, fmt::format("lacks its {}, '{}'", kind, name));
  }

  void visit(const formats::Pickled& module, const std::string& path) const {
    check_forward(module, path);
    const std::string kind = class_of(module);
    if (kind == "Conv2d") check_convolution(module, path);
    if (kind == "MaxPool2d") check_pool(module, path);
    if (kind == "Concat") require(module, path, "d", 1);
    if (kind == "Upsample") {
      require(module, path, "scale_factor", 2);
      if (module.at("mode").text != "nearest") refuse(path, "does not upsample by nearest neighbour");
    }
    if (kind == "Bottleneck" && is_set(module, "add") != (spec_.type == "backbone_block"))
      refuse(path, is_set(module, "add") ? "has a shortcut, which floret's lacks" : "lacks floret's shortcut");
    if (kind == "SPPF" && is_set(module, "add")) refuse(path, "has a shortcut, which floret's lacks");
    if (kind == "SPPF" && module.find("n")) require(module, path, "n", Sppf::pools);
    require_children(module, path, children_for(module, path));
  }

  /// Upstream rebinds `forward` on an instance to fuse or export it, which changes no result.
  void check_forward(const formats::Pickled& module, const std::string& path) const {
    const formats::Pickled* bound = module.find("forward");
    if (!bound) return;
    const std::string method = bound->items.size() == 2 ? bound->item(1).text : "";
    const bool is_fused = method == "forward_fuse" && !child_named(module, "bn");
    if (!is_fused && method != "forward_split" && method != "forward") refuse(path, "has a forward pass of its own");
  }

  void check_convolution(const formats::Pickled& conv, const std::string& path) const {
    require(conv, path, "stride", spec_.type == "conv" ? spec_.stride : 1);
    const std::int64_t padding = (conv.at("kernel_size").item(0).integer() - 1) / 2;
    require(conv, path, "padding", padding);
    require(conv, path, "dilation", 1);
    require(conv, path, "groups", 1);
    if (conv.at("padding_mode").text != "zeros") refuse(path, "does not pad with zeros");
  }

  void check_pool(const formats::Pickled& pool, const std::string& path) const {
    constexpr int radius = Sppf::pool_size / 2;
    require(pool, path, "kernel_size", Sppf::pool_size);
    require(pool, path, "padding", radius);
    require(pool, path, "stride", 1);
    require(pool, path, "dilation", 1);
  }

  Children children_for(const formats::Pickled& module, const std::string& path) const {
    const std::string kind = class_of(module);
    if (kind == "Conv") return parts_of_conv(module, path);
    if (kind == "Bottleneck") return {{"cv1", "Conv"}, {"cv2", "Conv"}};
    if (kind == "C2f") return {{"cv1", "Conv"}, {"cv2", "Conv"}, {"m", "ModuleList"}};
    if (kind == "C3") return {{"cv1", "Conv"}, {"cv2", "Conv"}, {"cv3", "Conv"}, {"m", "Sequential"}};
    if (kind == "SPPF") return {{"cv1", "Conv"}, {"cv2", "Conv"}, {"m", "MaxPool2d"}};
    if (kind == "DFL") return {{"conv", "Conv2d"}};
    if (kind == "Detect" && !module.find("reg_max")) return {{"m", "ModuleList"}};
    if (kind == "Detect") return {{"cv2", "ModuleList"}, {"cv3", "ModuleList"}, {"dfl", "DFL"}};
    if (kind == "Sequential" && spec_.type == "head") return {{"0", "Conv"}, {"1", "Conv"}, {"2", "Conv2d"}};
    if (kind != "ModuleList" && kind != "Sequential") return {};

    // The tensors show whether a list has the right length.
    std::string member = "Bottleneck";
    if (spec_.type == "head") member = path == ".m" ? "Conv2d" : "Sequential";
    Children members;
    for (const auto& entry : module.at("_modules").entries) members[entry.first->text] = member;
    return members;
  }

  Children parts_of_conv(const formats::Pickled& conv, const std::string& path) const {
    const formats::Pickled* activation = child_named(conv, "act");
    const bool may_lack_silu = spec_.type == "sppf" && path == ".cv1";
    const bool lacks_silu = may_lack_silu && activation && class_of(*activation) == "Identity";
    Children parts{{"conv", "Conv2d"}, {"act", lacks_silu ? "Identity" : "SiLU"}};
    // A run on several GPUs saves SyncBatchNorm, which is the same in evaluation.
    if (const formats::Pickled* norm = child_named(conv, "bn"))
      parts["bn"] = class_of(*norm) == "SyncBatchNorm" ? "SyncBatchNorm" : "BatchNorm2d";
    return parts;
  }

  const LayerSpec& spec_;
  int index_;
};

/// A normalisation that only adds the bias of a fused convolution.
void unfold_bias(const std::string& prefix, TensorMap& tensors) {
  const auto bias = tensors.extract(prefix + "conv.bias");
  if (!bias) reject("{} has neither a normalisation nor a bias", printable(prefix));
  tensors[prefix + "bn.bias"] = bias.mapped();
  tensors[prefix + "bn.weight"] = at::ones_like(bias.mapped());
  tensors[prefix + "bn.running_mean"] = at::zeros_like(bias.mapped());
  tensors[prefix + "bn.running_var"] = at::full_like(bias.mapped(), 1 - conv_norm_eps);
  tensors[prefix + "bn.num_batches_tracked"] = at::zeros({}, at::kLong);
}

}  // namespace

std::string class_of(const formats::Pickled& object) {
  return printable(object.text.substr(object.text.rfind('.') + 1));
}

void check_layer(const formats::Pickled& layer, const LayerSpec& spec, int index) {
  LayerCheck(spec, index).run(layer);
}

void adapt_normalisation(const formats::Pickled& module, const std::string& prefix, TensorMap& tensors) {
  if (class_of(module) != "Conv") {
    for (const auto& [name, child] : module.at("_modules").entries)
      if (child->kind != formats::Pickled::Kind::none) adapt_normalisation(*child, prefix + name->text + ".", tensors);
    return;
  }
  const formats::Pickled* norm = child_named(module, "bn");
  if (!norm) return unfold_bias(prefix, tensors);
  const auto variance = tensors.find(prefix + "bn.running_var");
  const auto weight = tensors.find(prefix + "bn.weight");
  const double eps = norm->at("eps").number;
  if (eps == conv_norm_eps || variance == tensors.end() || weight == tensors.end()) return;
  weight->second = weight->second * ((variance->second + conv_norm_eps) / (variance->second + eps)).sqrt();
}

}  // namespace floret::nn
