#pragma once

#include <deque>
#include <map>

#include "device/runtime.hpp"
#include "device/streams.hpp"
#include "plan/plan.hpp"

namespace floret::ops {

/// What a GPU's training step keeps beside a parameter.
struct ParameterViews {
  Tensor rounded;   ///< In the number format of the maps
  Tensor gradient;  ///< The sum so far; undefined if the parameter is frozen
};

/// By the address of a parameter's TensorImpl.
using ParameterTable = std::map<const void*, ParameterViews>;

/// While it lives, this thread's convolutions read their weights from `parameters`. Their weight gradients bypass
/// autograd, and are added to the sums on a second stream, where they fill what the narrow kernels of the main chain
/// leave idle. It must cover the backward pass too, on the same thread.
class SideConvolutions {
 public:
  SideConvolutions(const ParameterTable& parameters, at::Device device);
  SideConvolutions(const SideConvolutions&) = delete;
  SideConvolutions& operator=(const SideConvolutions&) = delete;
  ~SideConvolutions();

  /// Undefined unless one lives and has these parameters in `x`'s number format.
  static Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const plan::ConvGeometry& geometry);

  /// Makes the main stream wait for all the sums.
  void join();

 private:
  struct Function;

  /// The memory of the operands belongs to the main stream, so they are held until that has waited for `done`.
  struct Pending {
    std::vector<Tensor> operands;
    c10::Event done;
  };

  void add_gradients(std::vector<Tensor> operands, const std::function<void()>& work);

  const ParameterTable& parameters_;
  c10::Stream main_, side_;
  std::deque<Pending> pending_;
};

}  // namespace floret::ops
