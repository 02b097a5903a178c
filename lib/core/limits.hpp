#pragma once

#include <cstdint>

#include "core/error.hpp"
#include "core/files.hpp"

/// Bounds far above real use, which keep a damaged file from exhausting memory. docs/data.md states them.
namespace floret::inline core::limits {

constexpr std::uint64_t image_pixels = 1U << 28U;
constexpr std::uint64_t image_bytes = 1U << 30U;
constexpr std::uint64_t boxes_per_image = 20'000;
constexpr std::uint64_t classes = 100'000;
constexpr std::uint64_t name_bytes = 4096;  ///< A class name or a path.
constexpr std::uint64_t path_parts = 100;
constexpr std::uint64_t split_paths = 2000;  ///< The folders and lists of one split.
constexpr std::uint64_t descriptor_bytes = 1U << 20U;
constexpr std::uint64_t config_bytes = 1U << 20U;       ///< A model, a recipe or a rig.
constexpr std::uint64_t calibration_bytes = 1U << 26U;  ///< Some hold every view's points, or rectification maps.
constexpr std::uint64_t weights_bytes = 3U << 29U;      ///< YOLOv8x with its optimiser's state takes half of it.
constexpr std::uint64_t map_bytes = 32ULL << 30U;       ///< All that a network holds for one image on the CPU.
constexpr std::uint64_t plan_nodes = 4096;              ///< YOLOv8x has some 260.
constexpr std::uint64_t plan_weights = 1U << 29U;       ///< Values; YOLOv8x has an eighth of it.
constexpr std::uint64_t label_bytes = 1U << 26U;
constexpr std::uint64_t annotation_bytes = 1U << 30U;  ///< A COCO or LabelMe file, or a list of images.

/// Returns `file`, having refused it unread if it is longer than `bytes`.
inline fs::path at_most(std::uint64_t bytes, const fs::path& file) {
  std::error_code unreadable;  // reading the file reports this
  const auto size = fs::file_size(file, unreadable);
  if (!unreadable && size > bytes) reject("{}: {} bytes, but the limit is {} MiB", file.string(), size, bytes >> 20U);
  return file;
}

}  // namespace floret::inline core::limits
