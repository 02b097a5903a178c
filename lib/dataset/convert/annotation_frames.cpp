#include "dataset/convert/annotation_frames.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/error.hpp"
#include "image/orientation.hpp"

namespace floret::dataset {
namespace {

constexpr const char* exif_advice =
    "give --exif upright if the tool showed such photos upright, or --exif stored if it ignored their orientation";

/// Whether a box reaches beyond where fractions can.
bool shows_pixels(const AnnotatedImage& annotation) {
  return std::ranges::any_of(annotation.boxes, [](const AnnotatedBox& annotated) {
    return std::max(annotated.box.x2, annotated.box.y2) > farthest_fraction;
  });
}

/// Whole numbers show nothing: some tools give a background image a box of one pixel.
bool shows_fractions(const AnnotatedImage& annotation) {
  const auto has_fraction = [](const AnnotatedBox& annotated) {
    const StatedBox& box = annotated.box;
    return std::ranges::any_of(std::array{box.x1, box.y1, box.x2, box.y2}, [](double v) { return v != std::floor(v); });
  };
  return !shows_pixels(annotation) && std::ranges::any_of(annotation.boxes, has_fraction);
}

/// Positive if both are landscape or both portrait, negative if they differ, and 0 if either is square or unknown.
double shape_agreement(cv::Size2d a, cv::Size2d b) {
  return a.empty() ? 0 : (a.width - a.height) * (b.width - b.height);
}

/// What all of a source's annotations show of the tool that made them.
struct ToolHabits {
  bool writes_pixels = false;
  bool writes_fractions = false;
  bool saw_upright = false;  ///< It gave a photo that is stored on its side the upright size.
  bool saw_stored = false;   ///< It gave such a photo the stored size.

  explicit ToolHabits(const std::vector<AnnotatedPhoto>& photos) {
    for (const AnnotatedPhoto& photo : photos) {
      writes_pixels = writes_pixels || shows_pixels(*photo.annotation);
      writes_fractions = writes_fractions || shows_fractions(*photo.annotation);
      if (!image::swaps_sides(photo.orientation)) continue;
      const double agreement = shape_agreement(photo.annotation->size, photo.upright_size);
      saw_upright = saw_upright || agreement > 0;
      saw_stored = saw_stored || agreement < 0;
    }
  }
};

std::string both_sizes(const AnnotatedPhoto& photo) {
  return fmt::format("{} is {}x{} upright but was annotated at {}x{}", photo.file.filename().string(),
                     photo.upright_size.width, photo.upright_size.height, photo.annotation->size.width,
                     photo.annotation->size.height);
}

/// Throws InputError unless the boxes were evidently drawn on the upright image. The stored size does not prove the
/// opposite, since some tools show a photo upright and take its size from the file.
void require_drawn_upright(const AnnotatedPhoto& photo, const ToolHabits& habits) {
  const double agreement = shape_agreement(photo.annotation->size, photo.upright_size);
  if (agreement < 0) reject("{}; the tool may have ignored its EXIF orientation: {}", both_sizes(photo), exif_advice);
  const bool size_shows_it = image::swaps_sides(photo.orientation) && agreement > 0;
  const bool tool_turns_photos =
      photo.annotation->format == AnnotationFormat::labelme || (habits.saw_upright && !habits.saw_stored);
  if (!size_shows_it && !tool_turns_photos)
    reject("{} has EXIF orientation {}, and its size cannot show which way up it was annotated; {}",
           photo.file.filename().string(), photo.orientation, exif_advice);
}

/// The picture on which a photo's boxes were drawn.
struct DrawingFrame {
  cv::Size2d size;
  int orientation = 1;  ///< What is still to be applied.
};

DrawingFrame drawing_frame(const AnnotatedPhoto& photo, ExifView view, const ToolHabits& habits, Problems& problems) {
  if (photo.orientation != 1 && view == ExifView::automatic) require_drawn_upright(photo, habits);
  DrawingFrame frame{photo.upright_size, view == ExifView::stored ? photo.orientation : 1};
  if (image::swaps_sides(frame.orientation)) std::swap(frame.size.width, frame.size.height);

  cv::Size2d stated = photo.annotation->size;
  if (stated.empty()) return frame;
  if (shape_agreement(stated, frame.size) < 0) {
    if (!image::swaps_sides(photo.orientation))
      reject("{}; it was turned, or lost its EXIF orientation, after it was annotated", both_sizes(photo));
    std::swap(stated.width, stated.height);
  }
  if (stated != frame.size)
    problems.warn(photo.annotation->file, 0, both_sizes(photo) + "; its boxes are scaled to fit");
  frame.size = stated;
  return frame;
}

/// `unit` is the size in pixels of what the box counts in.
StatedBox upright_bounds(const AnnotatedBox& annotated, cv::Size2d unit, const DrawingFrame& frame) {
  const StatedBox& box = annotated.box;
  cv::Point2d low{box.x1 * unit.width, box.y1 * unit.height};
  cv::Point2d high{box.x2 * unit.width, box.y2 * unit.height};
  const bool is_inverted = high.x < low.x || high.y < low.y;  // and must stay so, for admit_boxes to report
  if (annotated.turn_deg != 0 && !is_inverted) {
    const double cosine = std::abs(std::cos(annotated.turn_deg * std::numbers::pi / 180));
    const double sine = std::abs(std::sin(annotated.turn_deg * std::numbers::pi / 180));
    const cv::Point2d centre = (low + high) / 2;
    const cv::Point2d half = (high - low) / 2;
    const cv::Point2d reach{half.x * cosine + half.y * sine, half.x * sine + half.y * cosine};
    low = centre - reach;
    high = centre + reach;
  }
  const int orientation = is_inverted ? 1 : frame.orientation;
  const cv::Point2d first = image::upright_point({low.x / frame.size.width, low.y / frame.size.height}, orientation);
  const cv::Point2d second = image::upright_point({high.x / frame.size.width, high.y / frame.size.height}, orientation);
  if (is_inverted) return {first.x, first.y, second.x, second.y, box.class_id, box.line};
  return grown_to_hold({first.x, first.y, first.x, first.y, box.class_id, box.line}, second.x, second.y);
}

PlacedBoxes place_photos_boxes(const AnnotatedPhoto& photo, ExifView view, const ToolHabits& habits) {
  const AnnotatedImage& annotation = *photo.annotation;
  if (habits.writes_pixels && shows_fractions(annotation))
    reject("the boxes of {} look like fractions of the image, but other images' are in pixels; give all in one unit",
           photo.file.filename().string());
  Problems problems;
  const DrawingFrame frame = drawing_frame(photo, view, habits, problems);
  const cv::Size2d unit = habits.writes_fractions && !habits.writes_pixels ? frame.size : cv::Size2d{1, 1};
  std::vector<StatedBox> objects;
  std::vector<StatedBox> crowds;
  for (const AnnotatedBox& box : annotation.boxes)
    (box.is_crowd ? crowds : objects).push_back(upright_bounds(box, unit, frame));
  // One COCO file covers many images, so there the image says where the problem is.
  const fs::path& origin = annotation.has_own_file() ? annotation.file : photo.file;
  ImageLabels regions = admit_boxes(crowds, origin, std::move(problems));
  return {admit_boxes(objects, origin, std::move(regions.problems)), std::move(regions.labels)};
}

}  // namespace

std::vector<PlacedBoxes> place_boxes(const std::vector<AnnotatedPhoto>& photos, ExifView view) {
  const ToolHabits habits(photos);
  std::vector<PlacedBoxes> placed(photos.size());
  for (std::size_t i = 0; i < photos.size(); ++i) {
    const AnnotatedPhoto& photo = photos[i];
    if (photo.upright_size.empty() || photo.annotation->boxes.empty()) continue;
    Problems doubts;
    doubts.attempt(photo.annotation->file, 0, [&] { placed[i] = place_photos_boxes(photo, view, habits); });
    placed[i].objects.problems.append(doubts);
  }
  return placed;
}

}  // namespace floret::dataset
