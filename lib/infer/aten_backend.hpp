#pragma once

#include "infer/backend.hpp"
#include "nn/network.hpp"
#include "ops/plan.hpp"

namespace floret {

/// The network as it is written, which is the oracle for the other back ends.
std::unique_ptr<HostBackend> make_plain_backend(nn::Network& network, const Runtime& runtime);

/// The fused plan through ATen, for a CPU or a number format that has no faster back end.
std::unique_ptr<Backend> make_aten_backend(ops::Plan plan, const nn::Head& head, const Runtime& runtime);

Tensor run_node(const ops::Plan& plan, const ops::Node& node, const std::vector<Tensor>& inputs);

/// Returns the plan's outputs. `observe` sees the input and each result, with its index.
std::vector<Tensor> run_plan(const ops::Plan& plan, const Tensor& input,
                             const std::function<void(int, const Tensor&)>& observe = {});

}  // namespace floret
