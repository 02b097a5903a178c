#include "runtime/cpu/lowering.hpp"

#include <catch2/catch_test_macros.hpp>
#include <opencv2/core.hpp>

#include "plan/passes.hpp"
#include "support/convolutions.hpp"

namespace floret::test {
namespace {

using plan::Op;

constexpr int network_side = 32;

struct PlainMap {
  int side = 0;
  int channels = 0;
  std::vector<float> values;

  float at(int y, int x, int c) const {
    return y < 0 || x < 0 || y >= side || x >= side ? 0 : values[(y * side + x) * channels + c];
  }
};

/// A network of random operations on random earlier maps, which computes each map by the textbook as it grows.
class RandomNetwork {
 public:
  RandomNetwork(Random& random, const cv::Mat& bgr) : random_(random) {
    model.plan.values.push_back({{1, 3}, "0"});
    maps.push_back(
        filled(network_side, 3, [&](int y, int x, int c) { return bgr.at<cv::Vec3b>(y, x)[2 - c] / 255.F; }));
    add_conv(0, 8, 2);
    for (int step = 0; step < 12; ++step) add_any();
    // Every map has a say in the scores.
    std::vector<int> all;
    for (int value = std::ssize(maps) - 1; value > 0; --value)
      all.push_back(add_conv(value, 4, maps[value].side / 2, 1));
    model.plan.outputs = {add_conv(add_concat(all), 3 * 7, 1, 1)};
    model.head = {.predictions_per_cell = 3, .row_length = 7, .first_class = 5, .gate_end = 1};
    model.anchor_sizes.resize(3);
    plan::infer_shapes(model, network_side, network_side);
    plan::fuse(model.plan);
  }

  plan::ActivationRanges ranges() const {
    plan::ActivationRanges all;
    for (std::size_t value = 0; value < maps.size(); ++value) {
      const auto [low, high] = std::ranges::minmax(maps[value].values);
      all[std::to_string(value)] = {low, high};
    }
    return all;
  }

  plan::Model model;
  std::vector<PlainMap> maps;

 private:
  static PlainMap filled(int side, int channels, const std::function<float(int, int, int)>& value_at) {
    PlainMap map{side, channels};
    for (int i = 0; i < side * side * channels; ++i)
      map.values.push_back(value_at(i / channels / side, i / channels % side, i % channels));
    return map;
  }

  int add_node(plan::Node node, PlainMap map) {
    const int value = static_cast<int>(maps.size());
    node.outputs = {value};
    model.plan.nodes.push_back(std::move(node));
    model.plan.values.push_back({{1, map.channels}, std::to_string(value)});
    maps.push_back(std::move(map));
    return value;
  }

  int add_conv(int input, int outputs, int stride, int kernel = 3, int groups = 1) {
    if (kernel < stride) kernel = stride;
    const PlainMap from = maps[input];
    const int inputs = from.channels / groups;
    const plan::Node node{Op::conv,
                          {input},
                          {},
                          random_signs(random_, outputs, kernel, inputs),
                          random_bias(random_, outputs),
                          {stride, kernel % 2 == 1 ? kernel / 2 : 0, 1, groups}};
    return add_node(node, filled(from.side / stride, outputs, [&](int y, int x, int output) {
                      float sum = node.bias.values()[output];
                      const float* weights = node.weight.first.get() + output * kernel * kernel * inputs;
                      for (int i = 0; i < kernel * kernel * inputs; ++i)
                        sum += weights[i] * from.at(y * stride - node.geometry.padding + i / inputs / kernel,
                                                    x * stride - node.geometry.padding + i / inputs % kernel,
                                                    output / (outputs / groups) * inputs + i % inputs);
                      return sum;
                    }));
  }

  int add_concat(const std::vector<int>& inputs) {
    std::vector<std::pair<int, int>> sources;
    for (const int input : inputs)
      for (int c = 0; c < maps[input].channels; ++c) sources.emplace_back(input, c);
    return add_node({Op::concat, inputs}, filled(maps[inputs[0]].side, std::ssize(sources), [&](int y, int x, int c) {
                      return maps[sources[c].first].at(y, x, sources[c].second);
                    }));
  }

  /// The latest map of that size, and with that many channels unless those are 0.
  int partner_of(int input, int channels) const {
    int found = input;
    for (int value = 0; value < std::ssize(maps); ++value)
      if (value != input && maps[value].side == maps[input].side && (channels == 0 || maps[value].channels == channels))
        found = value;
    return found;
  }

  void add_any() {
    const int input = random_.chance(0.6) ? std::ssize(maps) - 1 : random_.below(maps.size());
    const PlainMap from = maps[input];
    const Op op = any_of(random_, {Op::conv, Op::conv, Op::conv, Op::affine, Op::add, Op::concat, Op::concat, Op::slice,
                                   Op::max_pool, Op::upsample});
    if (op == Op::concat && from.channels < 40) {
      add_concat({input, partner_of(input, 0)});
    } else if (op == Op::add) {
      const int other = partner_of(input, from.channels);
      add_node({op, {input, other}}, filled(from.side, from.channels, [&](int y, int x, int c) {
                 return from.at(y, x, c) + maps[other].at(y, x, c);
               }));
    } else if (op == Op::affine) {
      const plan::Node node{
          op, {input},         {}, random_bias(random_, from.channels), random_bias(random_, from.channels),
          {}, Activation::silu};
      add_node(node, filled(from.side, from.channels, [&](int y, int x, int c) {
                 const float z = from.at(y, x, c) * node.weight.values()[c] + node.bias.values()[c];
                 return z / (1 + std::exp(-z));
               }));
    } else if (op == Op::slice) {
      const int first = random_.below(from.channels);
      add_node({.op = op, .inputs = {input}, .first_channel = first},
               filled(from.side, 1 + random_.below(from.channels - first),
                      [&](int y, int x, int c) { return from.at(y, x, first + c); }));
    } else if (op == Op::max_pool) {
      add_node({.op = op, .inputs = {input}, .radius = 1}, filled(from.side, from.channels, [&](int y, int x, int c) {
                 float peak = from.at(y, x, c);
                 for (int tap = 0; tap < 9; ++tap)
                   peak = std::max(peak, from.at(std::clamp(y + tap / 3 - 1, 0, from.side - 1),
                                                 std::clamp(x + tap % 3 - 1, 0, from.side - 1), c));
                 return peak;
               }));
    } else if (op == Op::upsample && from.side < network_side) {
      const int larger = add_node({op, {input}}, filled(2 * from.side, from.channels,
                                                        [&](int y, int x, int c) { return from.at(y / 2, x / 2, c); }));
      add_conv(add_concat({larger, partner_of(larger, 0)}), 6, 1, 1);
    } else {
      const int groups = any_of(random_, {1, 1, from.channels, from.channels % 2 == 0 ? 2 : 1});
      const int group_outputs = groups > 2 ? 1 : any_of(random_, {3, 8, 10});
      add_conv(input, groups * group_outputs, from.side > 4 ? any_of(random_, {1, 2}) : 1, any_of(random_, {1, 3}),
               groups);
    }
  }

  Random& random_;
};

}  // namespace

TEST_CASE("any arrangement of operations gives the textbook's result, in each type and on every instruction set") {
  using runtime::cpu::Storage;
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    Random random{seed};
    cv::Mat bgr(network_side, network_side, CV_8UC3);
    cv::RNG(seed + 1).fill(bgr, cv::RNG::UNIFORM, 0, 256);
    const runtime::FittedImage image{bgr, image::fit_letterbox(bgr.size(), bgr.size(), false)};
    const RandomNetwork network(random, bgr);
    const PlainMap& expected = network.maps.back();
    for (const InstructionSet set : supported_instruction_sets()) {
      // The maps are near 1, and a few layers' roundings add up.
      for (const auto& [type, limit] : {std::pair{Storage::fp32, 1e-5}, {Storage::bf16, 0.02}, {Storage::byte, 0.03}}) {
        if (!kernels::cpu::kernel_table(set).has(runtime::cpu::operands_for(type))) continue;
        runtime::cpu::ExecutorOptions options{
            set, has_bf16(set) && type != Storage::fp32 ? Storage::bf16 : Storage::fp32, 2};
        if (type == Storage::byte) options.int8_ranges = network.ranges();
        runtime::cpu::WeightCache cache;
        runtime::cpu::LoweredModel lowered = lower(network.model, options, cache, &image);
        lowered.program.run(0, lowered.program.step_count());
        double worst = 0;
        for (int i = 0; i < std::ssize(expected.values); ++i) {
          const int pixel = i / expected.channels;
          const double got =
              value_at(lowered.outputs[0], pixel / expected.side, pixel % expected.side, i % expected.channels);
          worst = std::isfinite(got) ? std::max(worst, std::abs(got - expected.values[i])) : INFINITY;
        }
        CAPTURE(seed, name_of(set), type);
        CHECK(worst < limit);
      }
    }
  }
}

}  // namespace floret::test
