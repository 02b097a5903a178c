#pragma once

#include <floret/model.hpp>

namespace floret::training {

/// The share of `sizes`, the labels' widths and heights in input pixels, that the v5 loss matches to some anchor.
double anchor_recall(const Anchors& sizes, const Anchors& anchors);

/// `count` anchors for `sizes`, small to large: k-means on their logarithms, then random changes that improve the fit.
Anchors fit_anchors(const Anchors& sizes, std::size_t count);

/// `current` if it reaches over 98% of the labels and is not a `placeholder`, else a refit if that does better.
Anchors choose_anchors(const Anchors& sizes, const Anchors& current, bool placeholder);

}  // namespace floret::training
