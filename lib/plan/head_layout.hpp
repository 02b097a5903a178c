#pragma once

namespace floret::plan {

/// What a head's maps hold, which is all that a back end knows about the head. A plan's outputs are each level's box
/// map, if the head has those, and then each level's score map. Levels run from fine to coarse.
struct HeadLayout {
  int box_channels = 0;          ///< Of a box map; 0 if the box is at the start of each row of the score map instead
  int predictions_per_cell = 1;  ///< A cell of a score map has a row of logits for each
  int row_length = 0;
  int first_class = 0;  ///< The classes' logits run from here to the end of the row
  /// A prediction can pass a threshold only if one of the logits from `gate_begin` to before `gate_end` does.
  int gate_begin = 0;
  int gate_end = 0;
  bool has_objectness = false;
  bool has_anchor_boxes = false;

  bool has_box_maps() const { return box_channels > 0; }
  int score_channels() const { return predictions_per_cell * row_length; }
};

}  // namespace floret::plan
