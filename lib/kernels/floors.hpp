#pragma once

// The small numbers that keep the losses' quotients finite. A kernel and its plain form must use the same ones.

namespace floret::kernels {

/// Added to the denominators of IoU and its penalties, and by YOLOv8 to the boxes' heights, as upstream does.
inline constexpr double iou_eps = 1e-7;
/// In square cells. WIoU's authors add nothing to their denominators, so these floors only catch empty boxes.
inline constexpr double least_area = 1e-12;
/// In square cells, for SIoU's angle between two boxes with the same centre.
inline constexpr double least_square_offset = 1e-18;
/// Upstream's assigner takes a point as inside a box from this many pixels in, and adds it to the best alignment.
inline constexpr double assigner_eps = 1e-9;

}  // namespace floret::kernels
