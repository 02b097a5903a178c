#include "plan/passes.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

namespace floret::plan {
namespace {

/// A pointwise convolution of two channels, with the rows (1, 2) and (3, 4) and no bias.
Node conv(int input, int output, ConvGeometry geometry = {}) {
  return {Op::conv, {input}, {output}, Array::of({2, 1, 1, 2}, {1, 2, 3, 4}), {}, geometry};
}

Node affine(int input, int output, Activation activation) {
  return {Op::affine, {input}, {output}, Array::of({2}, {10, -1}), Array::of({2}, {0.5, 7}), {}, activation};
}

Plan plan_of(const std::vector<Node>& nodes, const std::vector<int>& outputs) {
  return {std::vector<Value>(nodes.size() + 1, {{1, 2, 8, 8}}), nodes, outputs};
}

bool holds(const Array& array, const std::vector<float>& values) { return std::ranges::equal(array.values(), values); }

}  // namespace

TEST_CASE("a normalisation, its activation and a residual fold into the convolution before them") {
  const Node original = conv(0, 1);
  Plan plan = plan_of({original, affine(1, 2, Activation::relu), {Op::add, {2, 0}, {3}}}, {3});
  fuse(plan);
  REQUIRE(plan.nodes.size() == 1);
  const Node& fused = plan.nodes[0];
  CHECK(holds(fused.weight, {10, 20, -3, -4}));
  CHECK(holds(fused.bias, {0.5, 7}));
  CHECK(fused.activation == Activation::relu);
  CHECK(fused.inputs == std::vector{0, 0});
  CHECK(fused.outputs == std::vector{3});
  CHECK(holds(original.weight, {1, 2, 3, 4}));  // which may be a live network's parameter
}

TEST_CASE("nothing is folded that would change a result") {
  const auto nodes_left = [](Plan plan) {
    fuse(plan);
    return plan.nodes.size();
  };
  // The convolution's own result is needed too.
  CHECK(nodes_left(plan_of({conv(0, 1), affine(1, 2, Activation::none)}, {1, 2})) == 2);
  // An activation stands between.
  CHECK(nodes_left(plan_of({conv(0, 1), affine(1, 2, Activation::silu), affine(2, 3, Activation::none)}, {3})) == 2);
  // The residual is made after the convolution.
  CHECK(nodes_left(plan_of({conv(0, 1), conv(0, 2), {Op::add, {1, 2}, {3}}}, {3})) == 3);
}

TEST_CASE("a branch ends at a shared value, and at a convolution that is strided, dilated or grouped") {
  Plan shared = plan_of({conv(0, 1), conv(1, 2), conv(2, 3), conv(1, 4)}, {3, 4});
  CHECK(detach_branch(shared, 0).size() == 2);
  CHECK(shared.outputs == std::vector{1, 4});
  for (const ConvGeometry geometry : {ConvGeometry{.stride = 2}, {.dilation = 2}, {.groups = 2}}) {
    Plan plan = plan_of({conv(0, 1, geometry), conv(1, 2)}, {2});
    CHECK(detach_branch(plan, 0).size() == 1);
    CHECK(plan.nodes.size() == 1);
  }
}

}  // namespace floret::plan
