#include "nn/upstream_modules.hpp"

#include <caffe2/serialize/inline_container.h>

#include "support/tensors.hpp"

namespace floret::test {
namespace {

/// The pickled modules of the tiny golden checkpoint, open to editing.
class EditedCheckpoint {
 public:
  EditedCheckpoint() : bytes_(pickle_in(source_file("tests/golden/tiny_v8_last.pt"))), pickle_(bytes_) {}

  const formats::Pickled& network() const { return pickle_.root().at("ema"); }

  /// By a path such as "2.m.0".
  formats::Pickled& module(const std::string& path) const {
    const formats::Pickled* found = &network().at("_modules").at("model");
    std::istringstream names(path);
    for (std::string name; std::getline(names, name, '.');) found = &found->at("_modules").at(name);
    return const_cast<formats::Pickled&>(*found);
  }

  /// Gives an attribute a value of its own, since a pickle shares equal tuples.
  void set(const std::string& path, const std::string& key, double number) {
    for (auto& [name, value] : const_cast<formats::Pickled*>(module(path).state)->entries)
      if (name->text == key) value = &added_.emplace_back(formats::Pickled{formats::Pickled::Kind::number, number});
  }

  auto& children(const std::string& path) const {
    return const_cast<formats::Pickled&>(module(path).at("_modules")).entries;
  }

  void check() const {
    const std::vector<nn::LayerSpec> specs = nn::resolve_layers(golden_weights("v8").model);
    for (int i = 0; i < std::ssize(specs); ++i) nn::check_layer(module(std::to_string(i)), specs[i], i);
  }

 private:
  static std::string pickle_in(const fs::path& file) {
    const auto [data, size] = caffe2::serialize::PyTorchStreamReader(file.string()).getRecord("data.pkl");
    return {static_cast<const char*>(data.get()), size};
  }

  std::string bytes_;
  formats::Pickle pickle_;
  std::deque<formats::Pickled> added_;
};

}  // namespace

TEST_CASE("a checkpoint with the same tensors but another stride, shortcut or pool is refused by its layer") {
  const auto [path, key, value, cause] = GENERATE(table<std::string, std::string, double, std::string>(
      {{"0.conv", "stride", 1, "layer 0.conv has stride 1, where floret's has 2"},
       {"4.m.1.cv2.conv", "dilation", 2, "layer 4.m.1.cv2.conv has dilation 2"},
       {"22.cv3.1.0.conv", "padding", 0, "layer 22.cv3.1.0.conv has padding 0"},
       {"2.m.0", "add", 0, "layer 2.m.0 lacks floret's shortcut"},
       {"12.m.0", "add", 1, "layer 12.m.0 has a shortcut"},
       {"9.m", "kernel_size", 7, "layer 9.m has kernel_size 7"},
       {"10", "scale_factor", 4, "layer 10 has scale_factor 4"}}));
  EditedCheckpoint checkpoint;
  CHECK_NOTHROW(checkpoint.check());
  checkpoint.set(path, key, value);
  CHECK_THROWS_WITH(checkpoint.check(), ContainsSubstring(cause));
}

TEST_CASE("a checkpoint with a module that has no weights is refused by that module") {
  const EditedCheckpoint checkpoint;
  const formats::Pickled name{.kind = formats::Pickled::Kind::text, .text = "simam"};
  SECTION("in place of another") {
    checkpoint.module("0.act").text = "utils.activations.Hardswish";
    CHECK_THROWS_WITH(checkpoint.check(), ContainsSubstring("is a Hardswish, where floret's is a SiLU"));
  }
  SECTION("beside the others") {
    checkpoint.children("4.m.0").emplace_back(&name, &checkpoint.module("9.m"));
    CHECK_THROWS_WITH(checkpoint.check(), ContainsSubstring("layer 4.m.0.simam is a MaxPool2d, which floret's lacks"));
  }
}

TEST_CASE("a checkpoint that was fused, or has another epsilon, gives the same maps") {
  EditedCheckpoint checkpoint;
  const Tensor images = golden("input").at("images");
  nn::Weights weights = golden_weights("v8");
  const std::vector<Tensor> expected = weights.build()->head_maps(images);
  const auto tensor = [&](const std::string& name) -> Tensor& { return weights.tensors.at("model." + name); };

  std::erase_if(checkpoint.children("1"), [](const auto& entry) { return entry.first->text == "bn"; });
  const Tensor gain = tensor("1.bn.weight") / (tensor("1.bn.running_var") + 1e-3).sqrt();
  weights.tensors["model.1.conv.bias"] = tensor("1.bn.bias") - gain * tensor("1.bn.running_mean");
  tensor("1.conv.weight") = tensor("1.conv.weight") * gain.view({-1, 1, 1, 1});
  std::erase_if(weights.tensors, [](const auto& entry) { return entry.first.starts_with("model.1.bn."); });

  checkpoint.set("3.bn", "eps", 1e-5);
  tensor("3.bn.running_var") = tensor("3.bn.running_var") + (1e-3 - 1e-5);

  CHECK_NOTHROW(checkpoint.check());
  nn::adapt_normalisation(checkpoint.network(), "", weights.tensors);
  const std::vector<Tensor> got = weights.build()->head_maps(images);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(error(got[i], expected[i]) < 1e-5);
}

}  // namespace floret::test
