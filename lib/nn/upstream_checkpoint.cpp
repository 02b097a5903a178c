#include "nn/upstream_checkpoint.hpp"

#include <caffe2/serialize/in_memory_adapter.h>
#include <caffe2/serialize/inline_container.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/pickle.hpp"
#include "image/letterbox.hpp"
#include "nn/upstream_modules.hpp"

namespace floret::nn {
namespace {

/// In bytes. A real tensor's name is under a third as long; a longer one means modules that contain themselves.
constexpr std::size_t longest_module_path = 200;
/// The last layer of the backbone, in each family that a checkpoint can hold.
constexpr int sppf_layer = 9;

using Kind = formats::Pickled::Kind;

/// The zip file that torch.save writes: a pickle, and the storages that it refers to.
class Archive {
 public:
  explicit Archive(std::string_view bytes)
      : zip_(std::make_shared<caffe2::serialize::MemoryReadAdapter>(bytes.data(), bytes.size())),
        budget_(4 * bytes.size()) {}

  Tensor record(const std::string& name) {
    spend(zip_.getRecordSize(name));
    auto [data, size] = zip_.getRecord(name);
    return at::from_blob(data.get(), {static_cast<std::int64_t>(size)}, at::kByte).clone();
  }

  /// Adds the parameters and buffers of a pickled module and its children.
  void collect(const formats::Pickled& module, const std::string& prefix, TensorMap& tensors) {
    if (prefix.size() > longest_module_path) reject("its modules are nested too deeply");
    spend(64);
    for (const char* group : {"_parameters", "_buffers"})
      for (const auto& [name, value] : module.at(group).entries)
        if (value->kind != Kind::none && name->text != "anchor_grid") tensors[prefix + name->text] = tensor(*value);
    for (const auto& [name, child] : module.at("_modules").entries)
      if (child->kind != Kind::none) collect(*child, prefix + name->text + ".", tensors);
  }

 private:
  /// A small file must not unpack into a huge amount of work.
  void spend(std::size_t bytes) {
    if (bytes > budget_) reject("it unpacks to far more than its size");
    budget_ -= bytes;
  }

  Tensor tensor(const formats::Pickled& value) {
    static const std::map<std::string, at::ScalarType> types{{"HalfStorage", at::kHalf},
                                                             {"BFloat16Storage", at::kBFloat16},
                                                             {"FloatStorage", at::kFloat},
                                                             {"DoubleStorage", at::kDouble},
                                                             {"LongStorage", at::kLong}};
    const formats::Pickled& call = class_of(value).starts_with("_rebuild_parameter") ? value.item(0) : value;
    const formats::Pickled& storage_id = call.item(0);
    const std::string type = class_of(storage_id.item(1));
    const std::string& key = storage_id.item(2).text;
    if (!types.contains(type)) reject("it holds a tensor of type {}", type);
    if (!storages_.contains(key)) storages_[key] = record("data/" + key);

    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    for (const formats::Pickled* side : call.item(2).items) shape.push_back(side->integer());
    for (const formats::Pickled* stride : call.item(3).items) strides.push_back(stride->integer());
    const Tensor view = storages_[key].view(types.at(type)).as_strided(shape, strides, call.item(1).integer());
    spend(view.numel());
    return view.is_floating_point() ? view.to(at::kFloat) : view;
  }

  caffe2::serialize::PyTorchStreamReader zip_;
  std::size_t budget_;
  TensorMap storages_;
};

std::vector<const formats::Pickled*> children_of(const formats::Pickled& module) {
  std::vector<const formats::Pickled*> children;
  for (const auto& entry : module.at("_modules").entries) children.push_back(entry.second);
  return children;
}

ModelConfig read_scale(const formats::Pickled& yaml) {
  ModelConfig config;
  if (const formats::Pickled* scales = yaml.find("scales"); scales && !scales->entries.empty()) {
    const formats::Pickled* name = yaml.find("scale");
    const formats::Pickled& scale = name && !name->text.empty() ? scales->at(name->text) : *scales->entries[0].second;
    config.depth = scale.item(0).number;
    config.width = scale.item(1).number;
    config.max_channels = scale.item(2).integer();
  } else {
    config.depth = yaml.at("depth_multiple").number;
    config.width = yaml.at("width_multiple").number;
    // The released YOLOv8m, l and x have their cap written into each layer, where SPPF's shows it.
    config.max_channels = yaml.at("backbone").item(sppf_layer).item(3).item(0).integer();
  }
  return config;
}

const Family& family_of_head(const formats::Pickled& head) {
  for (const Family& family : families())
    if (head.find(family.checkpoint.head_attribute)) return family;
  reject("its head is of no family that floret has");
}

/// Tensor shapes alone would pass a network that is wired another way.
void check_wiring(const std::vector<const formats::Pickled*>& layers, const ModelConfig& config) {
  const Family& family = family_of(config);
  const std::string& block = family.checkpoint.block_class;
  const std::map<std::string, std::string> classes{{"conv", "Conv"},  {"backbone_block", block}, {"neck_block", block},
                                                   {"sppf", "SPPF"},  {"upsample", "Upsample"},  {"concat", "Concat"},
                                                   {"head", "Detect"}};
  const std::vector<LayerSpec> specs = resolve_layers(config);
  for (int i = 0; i < std::min(std::ssize(layers), std::ssize(specs)); ++i) {
    if (class_of(*layers[i]) != classes.at(specs[i].type))
      reject("layer {} is a {}, where {} has a {}", i, class_of(*layers[i]), family.title, classes.at(specs[i].type));
    const formats::Pickled& from = layers[i]->at("f");
    std::vector<int> inputs;
    for (const formats::Pickled* input : from.kind == Kind::number ? std::vector{&from} : from.items)
      inputs.push_back(input->integer() + (input->integer() < 0 ? i : 0));
    if (inputs != specs[i].inputs) reject("layer {} reads other layers than in {}", i, family.title);
  }
  if (layers.size() != specs.size())
    reject("it has {} layers, where {} has {}", layers.size(), family.title, specs.size());
}

std::vector<std::string> read_names(const formats::Pickled& network, int classes) {
  std::vector<std::string> names(classes);
  for (int i = 0; i < classes; ++i) names[i] = std::to_string(i);
  const auto name = [&](std::int64_t index, const formats::Pickled& value) {
    if (index >= 0 && index < classes)
      names[index] = value.kind == Kind::text ? value.text : fmt::to_string(value.number);
  };
  if (const formats::Pickled* given = network.find("names")) {
    for (std::size_t i = 0; i < given->items.size(); ++i) name(i, given->item(i));
    for (const auto& [index, value] : given->entries) name(index->integer(), *value);
  }
  return names;
}

cv::Size read_input_size(const formats::Pickled& checkpoint) {
  for (const char* key : {"train_args", "opt"}) {
    const formats::Pickled* size = checkpoint.find(key) ? checkpoint.at(key).find("imgsz") : nullptr;
    if (!size || size->number < 1 || size->number > image::longest_input_side) continue;
    const int side = image::input_multiple * static_cast<int>(std::ceil(size->number / image::input_multiple));
    return {side, side};
  }
  return {640, 640};
}

Weights read_archive(std::string_view bytes) {
  Archive archive(bytes);
  const Tensor pickled = archive.record("data.pkl");
  const formats::Pickle pickle({static_cast<const char*>(pickled.const_data_ptr()), pickled.nbytes()});
  const formats::Pickled* network = pickle.root().find(pickle.root().find("ema") ? "ema" : "model");
  if (!network || !network->find("yaml")) reject("not a checkpoint of Ultralytics or YOLOv5: it holds no such network");

  return with_origin("not a YOLOv8 or anchor-based YOLOv5 detector", [&] {
    const std::vector<const formats::Pickled*> layers = children_of(network->at("_modules").at("model"));
    if (layers.size() <= sppf_layer) reject("it has {} layers", layers.size());
    const formats::Pickled& head = *layers.back();
    if (class_of(head) != "Detect") reject("its head is a {}", class_of(head));
    Weights weights{.model = read_scale(network->at("yaml")), .input_size = read_input_size(pickle.root())};
    ModelConfig& model = weights.model;
    model.family = family_of_head(head).name;
    model.classes = head.at("nc").integer();
    model.p2 = head.at("nl").integer() == 4;
    if (const formats::Pickled* bins = head.find("reg_max")) model.bins = bins->integer();
    model = ModelConfig::from_json(model.to_json(), "its settings");
    check_wiring(layers, model);
    archive.collect(*network, "", weights.tensors);  // which also bounds the modules that the next two walk
    const std::vector<LayerSpec> specs = resolve_layers(model);
    for (int i = 0; i < std::ssize(layers); ++i) check_layer(*layers[i], specs[i], i);
    adapt_normalisation(*network, "", weights.tensors);
    model.sppf_silu = class_of(layers[sppf_layer]->at("_modules").at("cv1").at("_modules").at("act")) == "SiLU";

    weights.names = read_names(*network, model.class_count());
    const auto built = weights.build();
    if (built->head().layout().has_anchor_boxes) {
      const std::vector<int>& strides = built->head().strides();
      const Tensor cells = weights.tensors.at(fmt::format("model.{}.anchors", layers.size() - 1));
      model.anchors.resize(cells.numel() / 2);
      at::from_blob(model.anchors.data(), cells.sizes()).copy_(cells * at::tensor(strides).view({-1, 1, 1}));
    }
    return weights;
  });
}

}  // namespace

Weights parse_upstream_checkpoint(std::string_view bytes) {
  try {
    return read_archive(bytes);
  } catch (const c10::Error& error) {
    const std::string_view cause = error.what_without_backtrace();
    reject("truncated, damaged or not a PyTorch file ({})", printable(cause.substr(0, cause.find(". "))));
  }
}

}  // namespace floret::nn
