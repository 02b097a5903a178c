#pragma once

#include "runtime/cpu/conv.hpp"
#include "runtime/cpu/map_store.hpp"

namespace floret::runtime::cpu {

/// Turns a plan's convolutions into a program's steps.
class ConvLowering {
 public:
  /// `source` is where the image will be when the program runs.
  ConvLowering(const plan::Plan& plan, const ExecutorOptions& options, WeightCache& cache, const FittedImage* source,
               Program& program, MapStore& maps);

  /// The type in which convolutions read their inputs.
  Storage input_type() const { return input_type_; }

  /// With `cells`, a dense convolution is evaluated only there.
  void emit(const plan::Node& node, Storage output_type, const std::vector<int>* cells = nullptr);
  /// Makes the network's input a map like any other, unless it is one already. Only the stem does without that.
  void emit_input();

 private:
  /// A convolution whose maps have no addresses yet.
  struct PlacedConv {
    Conv conv;
    std::vector<Place> inputs;
    Place output;
    std::optional<Place> residual;
    std::optional<Place> coarse;
  };

  void add_step(const PlacedConv& placed, const std::function<Layer(const Conv&)>& make);
  void add_conv(const PlacedConv& placed, const std::vector<int>* cells = nullptr);
  void add_stem(const PlacedConv& placed, Storage type);
  void add_groups(const PlacedConv& placed, int input);
  void add_dense(PlacedConv placed, int input, const std::vector<int>* cells);
  bool hand_over(const plan::Node& node, Storage output_type);

  const plan::Plan& plan_;
  const ExecutorOptions& options_;
  KernelTable kernels_;
  WeightCache& cache_;
  const FittedImage* source_;
  Program& program_;
  MapStore& maps_;
  Storage input_type_;
};

}  // namespace floret::runtime::cpu
