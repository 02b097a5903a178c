#include <opencv2/core.hpp>

#include <ranges>

#include "check/scenes.hpp"
#include "core/random.hpp"
#include "eval/engine.hpp"
#include "eval/gpu/exchange.hpp"
#include "eval/gpu/plan_runner.hpp"
#include "eval/plan_executor.hpp"
#include "kernels/suppress.hpp"
#include "ops/launch.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("a GPU letterboxes as OpenCV does", "[gpu][needs-gpu]") {
  const device::Runtime runtime = gpu_runtime(at::kFloat);
  const device::OwnStream stream(runtime.device);
  const bool padded = GENERATE(false, true);
  const cv::Size input{96, 64};
  Random random{7};
  // The same size, exactly twice it, so large that the host shrinks it, slivers, and random ones.
  std::vector<cv::Size> sizes{input, {192, 128}, {700, 500}, {1, 1}, {300, 2}, {1, 90}};
  while (sizes.size() < 30) sizes.emplace_back(2 + random.below(200), 2 + random.below(150));
  std::vector<eval::FittedImage> images;
  for (const cv::Size size : sizes) {
    cv::Mat larger(size + cv::Size{5, 3}, CV_8UC3);
    cv::RNG(size.area()).fill(larger, cv::RNG::UNIFORM, 0, 256);
    images.push_back({larger({{2, 1}, size}), image::fit_letterbox(size, input, false)});
  }

  eval::gpu::Exchange exchange(images.size(), input, eval::gpu::Exchange::room_needed(images), 1, runtime.device);
  exchange.write(images, {});
  const Tensor got = ops::to_nhwc(exchange.upload(at::kFloat, padded)).cpu();
  const Tensor expected = eval::letterboxed(images);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    CAPTURE(sizes[i].width, sizes[i].height);
    CHECK((got[i].narrow(2, 0, 3) * 255).round().to(at::kByte).equal(expected[i]));
  }
  CHECK(got.size(3) == (padded ? 4 : 3));
  CHECK(got.slice(3, 3).eq(0).all().item<bool>());
}

TEST_CASE("a convolution's bias and activation are finished on a GPU in each number format", "[gpu][needs-gpu]") {
  const auto [type, step] =
      GENERATE(table<at::ScalarType, double>({{at::kFloat, 2e-6}, {at::kBFloat16, 0x1p-8}, {at::kHalf, 0x1p-11}}));
  const int channels = GENERATE(24, 30);
  const auto options = at::TensorOptions(type).device(gpu_runtime(type).device);
  at::manual_seed(0);
  const Tensor x = ops::from_nhwc(at::randn({2, 5, 11, channels})).to(options);
  const Tensor bias = at::randn(channels);
  const Activation activation = GENERATE(Activation::silu, Activation::relu);
  ops::RecordedPlan recorded;
  recorded.nodes = {{.op = plan::Op::conv, .outputs = {1}, .activation = activation}};
  ops::set_tensors(recorded.nodes[0], {at::eye(channels).view({channels, channels, 1, 1}), bias});
  recorded.load(options.device(), type);
  const Tensor sums = x.cpu().to(at::kDouble) + bias.view({-1, 1, 1});
  const Tensor expected = activation == Activation::silu ? at::silu(sums) : at::relu(sums);
  CHECK(error(eval::gpu::run_conv(recorded, recorded.nodes[0], x, 0), expected) < step);
}

TEST_CASE("a GPU's plan gives ATen's maps, however its splits and concatenations are aligned", "[gpu][needs-gpu]") {
  const device::Runtime runtime = gpu_runtime(at::kFloat);
  const device::OwnStream stream(runtime.device);
  const std::string name = GENERATE("v8", "v8p2", "wed", "v5", "cyolo");
  CAPTURE(name);
  const at::NoGradGuard no_gradient;
  at::manual_seed(0);
  const Tensor rgb = at::randint(256, {2, 64, 96, 3}, at::kByte);
  const std::vector<Tensor> expected = golden_weights(name).build()->head_maps(ops::input_from_bytes(rgb, at::kFloat));

  const device::PathScope tuned(device::Path::tuned);
  const auto network = golden_weights(name).build(runtime.device);
  ops::RecordedPlan plan = eval::trace_network(*network, {96, 64}, runtime.device);
  REQUIRE(eval::gpu::prepare_weights(plan, runtime));
  std::size_t outputs = 0;
  eval::gpu::run_plan(plan, ops::padded_input_from_bytes(rgb.to(runtime.device), at::kFloat),
                      [&](int i, const Tensor& map) {
                        CHECK(error(map, expected.at(i)) < 2e-5);
                        ++outputs;
                      });
  CHECK(outputs == expected.size());
}

TEST_CASE("a GPU suppresses exactly as the host does", "[gpu][needs-gpu]") {
  const at::Device device = gpu_runtime(at::kFloat).device;
  const int seed = GENERATE(range(0, 12));
  Random random{std::uint64_t(seed)};
  constexpr int classes = 3;
  const int count = std::array{0, 1, 128, 129, 700, 2500}[seed % 6];
  const runtime::NmsOptions options{.confidence = 0,
                                    .iou = seed == 11 ? 0 : random.uniform(0.2, 0.8),
                                    .max_detections = seed % 4 == 0 ? 150 : 100'000,
                                    .agnostic = seed % 3 == 2};
  CAPTURE(seed, count);
  std::vector<float> boxes;
  std::vector<float> scores(count * classes);
  std::vector<Detection> ranked;
  for (int i = 0; i < count; ++i) {
    for (const int range : {300, 300, 50, 50}) boxes.push_back(random.uniform(1, range));
    if (i % 50 == 7) boxes.back() = i % 100 == 7 ? NAN : INFINITY;
    const int class_id = random.below(classes);
    const int rank = i / 4;  // so that there are ties
    scores[i * classes + class_id] = 1 - rank / 1000.F;
    ranked.push_back({runtime::box_from_centre(&boxes[4 * i]), scores[i * classes + class_id], class_id});
  }

  const auto uploaded = [&](const void* data, std::int64_t bytes) {
    return at::from_blob(const_cast<void*>(data), {bytes}, at::kByte).to(device);
  };
  const kernels::DetectionLimits limits{options.iou, 0, options.max_detections, options.agnostic};
  const kernels::ImageCounts start{.candidates = count};
  ranked.resize(count + 1);
  const Tensor candidates = uploaded(ranked.data(), ranked.size() * sizeof(Detection));
  const Tensor device_limits = uploaded(&limits, sizeof limits);
  const Tensor counts = uploaded(&start, sizeof start);
  const Tensor kept = at::empty_like(candidates);
  ops::launch_blocks(device, 1,
                     kernels::Suppress{ops::elements<Detection>(candidates), count + 1,
                                       ops::elements<kernels::DetectionLimits>(device_limits),
                                       ops::elements<kernels::ImageCounts>(counts), ops::elements<Detection>(kept), 1});
  const Tensor rows = kept.cpu();
  const Detection* first = ops::elements<Detection>(rows);
  const std::vector<Detection> got(first, first + ops::elements<kernels::ImageCounts>(counts.cpu())->detections);
  CHECK((got == runtime::suppress({boxes.data(), scores.data(), count, classes}, options)));
}

TEST_CASE("a GPU's boxes are the plain path's on demand, when crowded, and for every class", "[gpu][needs-gpu]") {
  const device::Runtime runtime = gpu_runtime(at::kFloat);
  const std::string name = GENERATE("v8p2", "v5");
  const bool every_class = GENERATE(false, true);
  CAPTURE(name, every_class);
  const cv::Size size{256, 224};  // at which the finest level of P2 has boxes on demand
  std::vector<eval::FittedImage> images;
  for (const int seed : {1, 2, 3})
    images.push_back({check::blotches(size, seed), image::fit_letterbox(size, size, true)});
  const auto on_cpu = golden_weights(name).build();
  const auto on_gpu = golden_weights(name).build(runtime.device);
  eval::Engine plain(*on_cpu, {at::kCPU, at::kFloat, device::Path::plain});
  eval::Engine tuned(*on_gpu, runtime, {}, /*long_lived=*/true);

  // Scores in the widest gap near some rank, so that rounding cannot move a prediction across.
  std::vector<float> scores;
  for (const auto& found : plain.predict(images, {.confidence = 0, .iou = 1, .every_class = every_class}, false))
    for (const Detection& detection : found) scores.push_back(detection.score);
  std::ranges::sort(scores, std::greater{});
  const auto gap_near = [&](int rank) {
    const auto ranks = std::views::iota(rank, 2 * rank);
    const int widest = std::ranges::max(ranks, {}, [&](int i) { return scores[i] / scores[i + 1]; });
    return (scores[widest] + scores[widest + 1]) / 2.0;
  };

  std::map<double, std::vector<std::vector<Detection>>> earlier;
  for (const double confidence : {gap_near(100), 0.0, 0.0, gap_near(100), 1.0, gap_near(100)}) {
    CAPTURE(confidence);
    const runtime::NmsOptions nms{.confidence = confidence, .iou = 1, .every_class = every_class};
    const auto got = tuned.predict(images, nms, false);
    CHECK((earlier.try_emplace(confidence, got).first->second == got));
    const auto expected = plain.predict(images, nms, false);
    for (std::size_t image = 0; image < images.size(); ++image) {
      REQUIRE(got[image].size() == expected[image].size());
      CHECK(std::ranges::is_sorted(got[image], std::greater{}, &Detection::score));
      const auto is_found = [&](const Detection& a) {
        return std::ranges::any_of(got[image], [&](const Detection& b) {
          return a.class_id == b.class_id && std::abs(a.score / b.score - 1) < 1e-4 && iou(a.box, b.box) > 0.999;
        });
      };
      CHECK(std::ranges::all_of(expected[image], is_found));
    }
  }
}

}  // namespace floret::test
