#pragma once

#include "dataset/image_store.hpp"
#include "device/runtime.hpp"

namespace floret::training {

/// A split's images in a GPU's memory.
class ResidentImages {
 public:
  /// The one copy that all runs on that device share while any holds it. Null if the images would take too much of its
  /// memory. A holder's work on them must be over before it lets go.
  static std::shared_ptr<const ResidentImages> share(const dataset::ImageStore& images, at::Device device);

  ResidentImages(const dataset::ImageStore& images, at::Device device);

  /// The address on the device of an image's packed BGR.
  const std::uint8_t* pixels(std::size_t index) const { return bytes_.data_ptr<std::uint8_t>() + offsets_[index]; }
  std::int64_t bytes() const { return bytes_.numel(); }

 private:
  std::vector<std::int64_t> offsets_;
  Tensor bytes_;
};

}  // namespace floret::training
