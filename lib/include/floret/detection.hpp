#pragma once

namespace floret {

/// An upright box given by its corners. In pixels, pixel edges lie at integers.
struct Box {
  float x1 = 0, y1 = 0, x2 = 0, y2 = 0;

  constexpr float width() const { return x2 - x1; }
  constexpr float height() const { return y2 - y1; }
  constexpr float area() const { return width() * height(); }
  friend constexpr bool operator==(const Box&, const Box&) = default;
};

struct Detection {
  Box box;
  float score = 0;
  int class_id = 0;

  friend constexpr bool operator==(const Detection&, const Detection&) = default;
};

}  // namespace floret
