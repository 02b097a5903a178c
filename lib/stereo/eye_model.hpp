#pragma once

#include "stereo/adjustment.hpp"
#include "stereo/landmarks.hpp"
#include "stereo/viewpoint.hpp"

namespace floret::stereo {

/// Beyond this the eyes have turned too far for a shift that is linear over the image to describe it.
inline constexpr double most_eye_shift_px = 3.5;

/// The unknowns of a stereo camera that has drifted from its calibration, in some frames. A frame shows how its rows
/// have shifted. Only a second baseline shows that of its columns, on which depth rests, or a change of its own.
class EyeModel {
 public:
  /// The arguments must outlive it.
  EyeModel(const StereoCamera& camera, Adjustment& adjustment, int frames);

  /// Adds what a sighting's rows show.
  void observe_row(int frame, const Sighting& sighting);
  /// Adds to `terms` what a sighting's disparity lacks, times `slope`.
  void add_disparity_error(Adjustment::Terms& terms, int frame, const Sighting& sighting, double slope) const;
  /// Solves the adjustment.
  void solve();

  /// With the rail at home.
  Viewpoint viewpoint(int frame) const;
  /// How far apart the rows are where they are worst.
  double worst_row_error_px() const;
  /// The size that three in four of the rows' errors stay within, once corrected.
  double row_misfit_px() const {
    constexpr double upper_quartile = 0.75;
    return adjustment_.residual(row_kind_, upper_quartile);
  }

  /// The unknowns of a shift, one for each of shift_terms.
  struct Shift {
    int offset, per_column, per_row;
  };

  // What all frames share:
  const Shift columns, rows;
  const int baseline;
  /// For each frame, what it adds to those: two eyes that expose at different moments see a shaking scene apart.
  std::vector<int> frame_columns, frame_rows;

 private:
  const StereoCamera& camera_;
  Adjustment& adjustment_;
  int row_kind_;
};

}  // namespace floret::stereo
