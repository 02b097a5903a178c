#include "nn/blocks.hpp"

#include "nn/cbam.hpp"
#include "nn/ema_attention.hpp"
#include "nn/registry.hpp"
#include "nn/upsamplers.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("blocks match the golden outputs, gradients and statistics", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  using std::make_shared;
  const std::map<std::string, std::shared_ptr<nn::Block>> blocks{
      {"conv3s2", make_shared<nn::Conv>(3, 4, 3, 2)},
      {"conv6s2", make_shared<nn::Conv>(3, 4, 6, 2)},
      {"bottleneck", make_shared<nn::Bottleneck>(4, 3, true, nullptr)},
      {"c2f", nn::blocks().at("c2f")({6, 8, 2, true})},
      {"c3", nn::blocks().at("c3")({6, 8, 2, true})},
      {"c2f_plain", nn::blocks().at("c2f")({6, 8, 1, false})},
      {"sppf", make_shared<nn::Sppf>(4, 4, Activation::silu)},
      {"sppf_linear", make_shared<nn::Sppf>(4, 4, Activation::none)},
      {"ema", make_shared<nn::EmaAttention>(16, 4)},
      {"c2f_ema", nn::blocks().at("c2f-ema")({6, 8, 2, true, 2})},
      {"dysample", make_shared<nn::DySample>(8)},
      {"cbam", make_shared<nn::Cbam>(32)}};

  const nn::TensorMap all = golden("blocks", runtime.device);
  std::size_t used = 0;
  for (const auto& [name, block] : blocks) {
    const nn::TensorMap tensors = below(all, name + ".");
    nn::copy_exactly(below(tensors, "w."), block->state());
    used += block->state().size() + 2;
    block->to(runtime.device);
    for (const std::string mode : {"eval", "train"}) {
      block->train(mode == "train");
      const Tensor x = tensors.at("x").clone().requires_grad_();
      const Tensor y = block->forward(x);
      y.backward(tensors.at("dy"));
      nn::TensorMap got{{"y", y}, {"dx", x.grad()}};
      for (const auto& [key, tensor] : block->state()) {
        got["after." + key] = tensor;
        got["dw." + key] = tensor.grad();
      }
      for (const auto& [key, expected] : below(tensors, mode + ".")) {
        CAPTURE(name, mode, key);
        CHECK(error(got.at(key), expected) <= 2e-5);
        ++used;
      }
    }
  }
  CHECK(used == all.size());
}

TEST_CASE("a new DySample is bilinear upsampling") {
  nn::DySample block(8);
  block.state().at("offset.weight").detach().zero_();
  const Tensor x = at::randn({1, 8, 4, 5});
  CHECK(error(block.forward(x), at::upsample_bilinear2d(x, {8, 10}, false)) < 1e-6);
}

}  // namespace floret::test
