#pragma once

#include "plan/model.hpp"
#include "runtime/backend.hpp"
#include "runtime/cpu/packed_weights.hpp"
#include "runtime/cpu/program.hpp"

namespace floret::runtime::cpu {

struct ExecutorOptions {
  InstructionSet set = instruction_set();
  Storage float_type = Storage::fp32;  ///< bf16 needs a set that has it
  int threads = 1;
  plan::ActivationRanges int8_ranges;  ///< With them, which needs a set that has int8, convolutions run in int8
  /// Runs the foreign blocks, in floating point. Its layer gets the block's input, and then its output.
  std::function<MakeLayer(const plan::Node&)> foreign_block;
  /// May take over a convolution, or return nothing. Its layer gets the input, any residual and the output, all packed.
  std::function<MakeLayer(const plan::Node&)> other_conv;
};

/// Runs a fused model at its input size, an image at a time, in one arena. A head's box maps, if it has them, are
/// evaluated only at the cells whose score passes the threshold. Executors that share a cache must be for one network
/// and the same options.
std::unique_ptr<Backend> make_executor(const plan::Model& model, const ExecutorOptions& options, WeightCache& cache);

/// The ranges, or none and a warning where the set multiplies bytes no faster than floats.
plan::ActivationRanges usable_int8_ranges(const plan::ActivationRanges& ranges, InstructionSet set);

/// Such as ", avx2, int8 convolutions".
std::string describe_kernels(InstructionSet set, bool is_int8);

}  // namespace floret::runtime::cpu
