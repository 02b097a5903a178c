#pragma once

// Every kernel that floret launches on a GPU. Whatever defines the launchers expands these lists after them.

#include "augment/render_kernel.hpp"
#include "kernels/assign.hpp"
#include "kernels/batch_norm.hpp"
#include "kernels/box_loss.hpp"
#include "kernels/candidates.hpp"
#include "kernels/channel_gate.hpp"
#include "kernels/cuda/launchers.hpp"
#include "kernels/dysample.hpp"
#include "kernels/ema.hpp"
#include "kernels/input.hpp"
#include "kernels/scatter.hpp"
#include "kernels/slots.hpp"
#include "kernels/suppress.hpp"
#include "kernels/visits.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define FLORET_ITEMS(...) template void for_each_item(std::int64_t, const __VA_ARGS__&);
#define FLORET_BLOCKS(...) template void for_each_block(std::int64_t, const __VA_ARGS__&);

#define FLORET_VISIT(...)                                     \
  FLORET_ITEMS(ops::VisitElements<__VA_ARGS__, ops::Element>) \
  FLORET_ITEMS(ops::VisitElements<__VA_ARGS__, ops::Run>)

#define FLORET_SUMMING_VISIT(...)                            \
  FLORET_BLOCKS(ops::SumElements<__VA_ARGS__, ops::Element>) \
  FLORET_BLOCKS(ops::SumElements<__VA_ARGS__, ops::Run>)

#define FLORET_KERNELS_OF_TYPE(T)                            \
  FLORET_ITEMS(ops::ScaleBytes<T>)                           \
  FLORET_SUMMING_VISIT(ops::NormMoments<T>)                  \
  FLORET_BLOCKS(ops::TotalParts<ops::FinishNormMoments<T>>)  \
  FLORET_VISIT(ops::NormSilu<T, false>)                      \
  FLORET_VISIT(ops::NormSilu<T, true>)                       \
  FLORET_SUMMING_VISIT(ops::NormGradientSums<T>)             \
  FLORET_VISIT(ops::NormInputGradient<T>)                    \
  FLORET_ITEMS(ops::ResampleForward<T, ops::Element>)        \
  FLORET_ITEMS(ops::ResampleForward<T, ops::Run>)            \
  FLORET_ITEMS(ops::ResampleInputGradient<T>)                \
  FLORET_ITEMS(ops::ResampleOffsetGradient<T, ops::Element>) \
  FLORET_ITEMS(ops::ResampleOffsetGradient<T, ops::Run>)     \
  FLORET_SUMMING_VISIT(ops::EmaInputSums<T>)                 \
  FLORET_SUMMING_VISIT(ops::EmaCentred<T>)                   \
  FLORET_ITEMS(ops::EmaMixGroup<T, false, ops::Element>)     \
  FLORET_ITEMS(ops::EmaMixGroup<T, true, ops::Element>)      \
  FLORET_ITEMS(ops::EmaMixGroup<T, false, ops::Run>)         \
  FLORET_ITEMS(ops::EmaMixGroup<T, true, ops::Run>)          \
  FLORET_SUMMING_VISIT(ops::EmaShareGradients<T>)            \
  FLORET_SUMMING_VISIT(ops::EmaGateGradient<T>)              \
  FLORET_VISIT(ops::EmaInputGradients<T>)                    \
  FLORET_ITEMS(ops::GateAndSummarise<T, ops::Element>)       \
  FLORET_ITEMS(ops::GateAndSummarise<T, ops::Run>)           \
  FLORET_SUMMING_VISIT(ops::GateGradient<T>)                 \
  FLORET_BLOCKS(ops::ClaimCells<T>)                          \
  FLORET_ITEMS(ops::ResolveClaims<T>)                        \
  FLORET_ITEMS(ops::ReadSlots<T>)                            \
  FLORET_ITEMS(ops::SlotGradients<T>)                        \
  FLORET_VISIT(ops::Scatter<T, ops::FinishedConv<T>>)        \
  FLORET_VISIT(ops::Scatter<T, ops::Upsampled<T>>)           \
  FLORET_VISIT(ops::Scatter<T, ops::Pooled<T>>)              \
  FLORET_ITEMS(ops::ScorePredictions<T>)                     \
  FLORET_VISIT(ops::GatherPatches<T>)                        \
  FLORET_VISIT(ops::ClearBeyondMap<T>)                       \
  FLORET_ITEMS(ops::RankCandidates<T>)

#define FLORET_KERNELS                                \
  FLORET_KERNELS_OF_TYPE(float)                       \
  FLORET_KERNELS_OF_TYPE(Bf16)                        \
  FLORET_KERNELS_OF_TYPE(Fp16)                        \
  FLORET_BLOCKS(ops::TotalParts<ops::KeepNormTotals>) \
  FLORET_BLOCKS(ops::WeighClaims)                     \
  FLORET_ITEMS(ops::BoxLossAndGradient)               \
  FLORET_BLOCKS(ops::ListCells)                       \
  FLORET_BLOCKS(ops::SortCandidates)                  \
  FLORET_BLOCKS(ops::Suppress)

#define FLORET_UNFUSED_KERNELS              \
  FLORET_ITEMS(RenderPixels)                \
  FLORET_ITEMS(ops::LetterboxPixels<float>) \
  FLORET_ITEMS(ops::LetterboxPixels<Bf16>)  \
  FLORET_ITEMS(ops::LetterboxPixels<Fp16>)
// NOLINTEND(bugprone-macro-parentheses)
