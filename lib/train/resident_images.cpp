#include "train/resident_images.hpp"

#include <ATen/Parallel.h>

#include "core/log.hpp"
#include "device/replayer.hpp"
#include "device/streams.hpp"

namespace floret::training {
namespace {

/// Of the free memory. The larger part is left for the networks.
constexpr double most_resident_share = 1.0 / 3;

/// Where each image starts, and then where the last ends.
std::vector<std::int64_t> packed_offsets(const dataset::ImageStore& images) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t i = 0; i < images.count(); ++i) offsets.push_back(offsets.back() + 3 * images.size(i).area());
  return offsets;
}

}  // namespace

std::shared_ptr<const ResidentImages> ResidentImages::share(const dataset::ImageStore& images, at::Device device) {
  static std::map<std::pair<const dataset::ImageStore*, int>, std::weak_ptr<const ResidentImages>> copies;
  const auto paused = device::pause_recording();  // which also guards the copies
  std::weak_ptr<const ResidentImages>& known = copies[{&images, device.index()}];
  if (auto copy = known.lock()) return copy;

  device::cuda::empty_cache();  // what earlier runs left there would count as used
  const double megabytes = packed_offsets(images).back() / 0x1p20;
  const double free_megabytes = device::cuda::free_bytes(device) / 0x1p20;
  if (megabytes > most_resident_share * free_megabytes) {
    log_info(fmt::format("The training images ({:.0f} MB) stay on the host, since {} has only {:.0f} MB free",
                         megabytes, device.str(), free_megabytes));
    return nullptr;
  }
  log_info(fmt::format("The training images ({:.0f} MB) move to {}", megabytes, device.str()));
  auto copy = std::make_shared<const ResidentImages>(images, device);
  known = copy;
  return copy;
}

ResidentImages::ResidentImages(const dataset::ImageStore& images, at::Device device)
    : offsets_(packed_offsets(images)),
      bytes_(at::empty(offsets_.back(), at::TensorOptions(at::kByte).device(device))) {
  const c10::Stream stream = device::current_stream(device);
  at::parallel_for(0, static_cast<std::int64_t>(images.count()), 1, [&](std::int64_t begin, std::int64_t end) {
    const c10::StreamGuard guard(stream);  // each thread has a current stream of its own
    for (std::int64_t i = begin; i < end; ++i) {
      const Tensor place = bytes_.slice(0, offsets_[i], offsets_[i + 1]);
      const cv::Mat image = images.image(i);
      place.copy_(at::from_blob(image.data, place.sizes(), at::kByte));
    }
  });
}

}  // namespace floret::training
