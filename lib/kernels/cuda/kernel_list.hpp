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

#define FLORET_VISIT(...)                           \
  FLORET_ITEMS(VisitElements<__VA_ARGS__, Element>) \
  FLORET_ITEMS(VisitElements<__VA_ARGS__, Run>)

#define FLORET_SUMMING_VISIT(...)                  \
  FLORET_BLOCKS(SumElements<__VA_ARGS__, Element>) \
  FLORET_BLOCKS(SumElements<__VA_ARGS__, Run>)

#define FLORET_KERNELS_OF_TYPE(T)                  \
  FLORET_ITEMS(ScaleBytes<T>)                      \
  FLORET_SUMMING_VISIT(NormMoments<T>)             \
  FLORET_BLOCKS(TotalParts<FinishNormMoments<T>>)  \
  FLORET_VISIT(NormSilu<T, false>)                 \
  FLORET_VISIT(NormSilu<T, true>)                  \
  FLORET_SUMMING_VISIT(NormGradientSums<T>)        \
  FLORET_VISIT(NormInputGradient<T>)               \
  FLORET_ITEMS(ResampleForward<T, Element>)        \
  FLORET_ITEMS(ResampleForward<T, Run>)            \
  FLORET_ITEMS(ResampleInputGradient<T>)           \
  FLORET_ITEMS(ResampleOffsetGradient<T, Element>) \
  FLORET_ITEMS(ResampleOffsetGradient<T, Run>)     \
  FLORET_SUMMING_VISIT(EmaInputSums<T>)            \
  FLORET_SUMMING_VISIT(EmaCentred<T>)              \
  FLORET_ITEMS(EmaMixGroup<T, false, Element>)     \
  FLORET_ITEMS(EmaMixGroup<T, true, Element>)      \
  FLORET_ITEMS(EmaMixGroup<T, false, Run>)         \
  FLORET_ITEMS(EmaMixGroup<T, true, Run>)          \
  FLORET_SUMMING_VISIT(EmaShareGradients<T>)       \
  FLORET_SUMMING_VISIT(EmaGateGradient<T>)         \
  FLORET_VISIT(EmaInputGradients<T>)               \
  FLORET_ITEMS(GateAndSummarise<T, Element>)       \
  FLORET_ITEMS(GateAndSummarise<T, Run>)           \
  FLORET_SUMMING_VISIT(GateGradient<T>)            \
  FLORET_BLOCKS(ClaimCells<T>)                     \
  FLORET_ITEMS(ResolveClaims<T>)                   \
  FLORET_ITEMS(ReadSlots<T>)                       \
  FLORET_ITEMS(SlotGradients<T>)                   \
  FLORET_VISIT(Scatter<T, FinishedConv<T>>)        \
  FLORET_VISIT(Scatter<T, Upsampled<T>>)           \
  FLORET_VISIT(Scatter<T, Pooled<T>>)              \
  FLORET_ITEMS(ScorePredictions<T>)                \
  FLORET_VISIT(GatherPatches<T>)                   \
  FLORET_VISIT(ClearBeyondMap<T>)                  \
  FLORET_ITEMS(RankCandidates<T>)

#define FLORET_KERNELS                      \
  FLORET_KERNELS_OF_TYPE(float)             \
  FLORET_KERNELS_OF_TYPE(Bf16)              \
  FLORET_KERNELS_OF_TYPE(Fp16)              \
  FLORET_BLOCKS(TotalParts<KeepNormTotals>) \
  FLORET_BLOCKS(WeighClaims)                \
  FLORET_ITEMS(BoxLossAndGradient)          \
  FLORET_BLOCKS(ListCells)                  \
  FLORET_BLOCKS(SortCandidates)             \
  FLORET_BLOCKS(Suppress)

#define FLORET_UNFUSED_KERNELS         \
  FLORET_ITEMS(augment::RenderPixels)  \
  FLORET_ITEMS(LetterboxPixels<float>) \
  FLORET_ITEMS(LetterboxPixels<Bf16>)  \
  FLORET_ITEMS(LetterboxPixels<Fp16>)
// NOLINTEND(bugprone-macro-parentheses)
