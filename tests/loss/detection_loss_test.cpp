#include <torch/csrc/autograd/autograd.h>

#include "core/random.hpp"
#include "loss/assigner.hpp"
#include "loss/v5_loss.hpp"
#include "loss/v8_loss.hpp"
#include "support/tensors.hpp"

namespace floret::test {
namespace {

/// The weight of each cell for each label, [batch, cells, labels].
Tensor dense_weights(const loss::Assignment& assignment, std::int64_t cells, std::int64_t labels) {
  return at::zeros({assignment.cells.size(0), cells * labels})
      .scatter_add(1, (assignment.cells * labels + assignment.labels).cpu(), assignment.weights.cpu())
      .view({-1, cells, labels});
}

loss::BatchLabels crowded_labels(std::uint64_t seed, int count) {
  Random random{seed};
  loss::BatchLabels labels(3);
  for (int i = 0; i < count; ++i) {
    const float x = random.uniform(0, 90);
    const float y = random.uniform(0, 58);
    const float side = std::exp(random.uniform(0.7, 4));
    const Box box{x, y, x + side, y + side * float(random.uniform(0.5, 2))};
    labels[1 + random.below(2)].push_back({clipped(box, {0, 0, 96, 64}), random.below(3)});
  }
  return labels;
}

}  // namespace

TEST_CASE("the v8 loss matches the golden assignment, terms and gradients", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const bool p2 = GENERATE(false, true);
  const nn::TensorMap expected = below(golden("v8_loss", runtime.device), p2 ? "p2." : "p3.");
  const cv::Size size = p2 ? cv::Size{64, 32} : cv::Size{96, 64};
  const nn::RawOutput raw{
      nn::cell_grid(size.width, size.height, p2 ? std::vector{4, 8, 16, 32} : std::vector{8, 16, 32}),
      {expected.at("raw_box").transpose(1, 2).contiguous().requires_grad_(),
       expected.at("raw_cls").transpose(1, 2).contiguous().requires_grad_()}};

  for (const std::string variant : {"", "empty.", "eiou.", "siou.", "wiou3."}) {
    CAPTURE(p2, variant);
    const std::string box = variant.empty() || variant == "empty." ? "ciou" : variant.substr(0, variant.size() - 1);
    const loss::V8Loss criterion({}, {.box = box, .wiou_momentum = 0.1}, raw.grid, runtime.device);
    criterion.running_mean().fill_(0.6);
    const auto labels = variant == "empty." ? loss::BatchLabels(2) : labels_from(expected.at("labels"), 2, size);
    const std::vector<Tensor> targets = moved(criterion.targets(labels), runtime.device);
    const Tensor terms = criterion.terms(raw, targets);
    const Tensor total = 2 * terms.sum();
    const std::vector<Tensor> gradients = torch::autograd::grad({total}, raw.tensors);
    CHECK(gradients[0].isfinite().all().item<bool>());
    const nn::TensorMap got{{"items", terms},
                            {"total", total.view(1)},
                            {"d_raw_box", gradients[0].transpose(1, 2)},
                            {"d_raw_cls", gradients[1].transpose(1, 2)},
                            {"mean", criterion.running_mean().view(1)}};
    for (const auto& [key, value] : got) {
      CAPTURE(key);
      if (key == "items" || expected.contains(variant + key)) CHECK(error(value, expected.at(variant + key)) <= 5e-5);
    }
    if (!variant.empty()) continue;

    const Tensor weights = dense_weights(loss::assign_cells(raw, targets[0], nn::cell_points(raw.grid, runtime.device)),
                                         raw.grid.cell_count, targets[0].size(1));
    CHECK(at::where(weights.sum(2) > 0, weights.argmax(2), -1).equal(expected.at("assigned").cpu()));
    const Tensor classes = (targets[0].narrow(2, 8, 1).cpu() == at::arange(3)).to(at::kFloat);
    CHECK(error(weights.bmm(classes), expected.at("target_scores")) <= 5e-5);
  }
}

TEST_CASE("the assigner's kernels agree with its dense form in crowded scenes", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const kernels::CellGrid grid = nn::cell_grid(96, 64, {4, 8, 16, 32});
  const loss::V8Loss criterion({}, {}, grid, at::kCPU);
  for (const int count : {1, 30, 300}) {
    at::manual_seed(count);
    const auto type = count == 30 ? at::kBFloat16 : at::kFloat;
    const std::vector<Tensor> logits{(2 * at::randn({3, grid.cell_count, 16})).to(type),
                                     at::randn({3, grid.cell_count, 3}).to(type)};
    const Tensor labels = criterion.targets(crowded_labels(count, count))[0];
    const auto weights_on = [&](at::Device device, device::Path path) {
      const device::PathScope scope(path);
      return dense_weights(
          loss::assign_cells({grid, moved(logits, device)}, labels.to(device), nn::cell_points(grid, device)),
          grid.cell_count, labels.size(1));
    };
    const Tensor expected = weights_on(at::kCPU, device::Path::plain);
    CAPTURE(count);
    CHECK(expected.count_nonzero().item<int>() >= count);
    CHECK(error(weights_on(runtime.device, runtime.path), expected) < 5e-5);
  }
}

TEST_CASE("the v5 loss matches the golden matches, terms and gradients", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const nn::TensorMap expected = golden("v5_loss");
  const auto as_rows = [&](const std::string& key, int level) {
    return expected.at(fmt::format("{}.{}", key, level)).permute({0, 2, 3, 1, 4}).flatten(1, 3).to(runtime.device);
  };
  nn::RawOutput raw{nn::cell_grid(96, 64, {8, 16, 32}), {}};
  for (int level = 0; level < 3; ++level) raw.tensors.push_back(as_rows("raw", level).requires_grad_());
  Anchors anchors(9);
  at::from_blob(anchors.data(), {3, 3, 2}).copy_(expected.at("anchors") * at::tensor({8, 16, 32}).view({3, 1, 1}));
  const loss::V5Loss criterion({.anchors = anchors}, {.box_gain = 0.05, .class_gain = 0.5, .object_gain = 1}, raw.grid,
                               runtime.device);
  const loss::BatchLabels labels = labels_from(expected.at("labels"), 2, {96, 64});

  const Tensor terms = criterion.terms(raw, moved(criterion.targets(labels), runtime.device));
  CHECK(error(terms, expected.at("items")) <= 5e-5);
  CHECK(error(2 * terms.sum(), expected.at("total")[0]) <= 5e-5);
  const std::vector<Tensor> gradients = torch::autograd::grad({2 * terms.sum()}, raw.tensors);
  for (int level = 0; level < 3; ++level) {
    CHECK(error(gradients[level], as_rows("d_raw", level)) <= 5e-5);
    std::vector<Tensor> places;
    std::vector<Tensor> boxes;
    for (const auto& [anchor, row, column, class_id, box] : criterion.match(labels[1], level)) {
      places.push_back(at::tensor({1, anchor, row, column, class_id}, at::kLong));
      boxes.push_back(at::tensor(at::ArrayRef<float>(box)));
    }
    CHECK(at::stack(places).equal(expected.at(fmt::format("match.{}", level))));
    CHECK(error(at::stack(boxes), expected.at(fmt::format("match_box.{}", level))) <= 5e-5);
  }
  const Tensor empty = criterion.terms(raw, moved(criterion.targets(loss::BatchLabels(2)), runtime.device));
  CHECK(error(empty, expected.at("empty.items")) <= 5e-5);
  CHECK(error(2 * empty.sum(), expected.at("empty.total")[0]) <= 5e-5);
}

TEST_CASE("each box loss pulls the v5 predictions on to their labels") {
  const std::string name = GENERATE("ciou", "eiou", "siou", "wiou3");
  const std::vector strides{8, 16, 32};
  nn::RawOutput raw{nn::cell_grid(96, 64, strides), {}};
  for (const int cells : {96, 24, 6}) raw.tensors.push_back(at::zeros({3, 3 * cells, 8}).requires_grad_());
  const ModelConfig model = nn::Network({.family = "v5", .width = 0.03}).config();
  const loss::V5Loss criterion(model, {.box = name, .wiou_momentum = 0.01}, raw.grid, at::kCPU);
  const loss::V5Loss judge(model, {}, raw.grid, at::kCPU);
  const std::vector<Tensor> targets = criterion.targets({{}, {{{20, 10, 50, 45}, 1}}, {{{60, 30, 75, 42}, 2}}});
  const double before = judge.terms(raw, targets)[0].item<double>();
  for (int step = 0; step < 40; ++step) {
    const std::vector<Tensor> gradients = torch::autograd::grad({criterion.terms(raw, targets)[0]}, raw.tensors);
    for (int level = 0; level < 3; ++level) raw.tensors[level].detach().sub_(gradients[level].sign(), 0.04);
  }
  CAPTURE(name);
  CHECK(judge.terms(raw, targets)[0].item<double>() < before / 3);
}

}  // namespace floret::test
