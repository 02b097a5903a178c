#pragma once

#include <deque>
#include <future>

#include "augment/augment.hpp"
#include "report/run_page.hpp"
#include "train/learner.hpp"
#include "train/resident_images.hpp"

namespace floret::training {

/// Makes a run's batches. Each is a function of the seed and its iteration alone, whatever the threads, the cache or
/// the device.
class Loader {
 public:
  /// `options` has its defaults resolved. On the tuned GPU path the images move to the GPU if they fit.
  Loader(const TrainOptions& options, const dataset::ImageStore& images, const loss::DetectionLoss& loss,
         const device::Runtime& runtime, std::int64_t first_iteration);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  Batch next();

  /// The start of the run's first batch.
  std::vector<report::AugmentedPicture> first_pictures(std::size_t most) const;

  /// What the images take on the GPU.
  std::int64_t resident_bytes() const { return resident_ ? resident_->bytes() : 0; }

 private:
  std::vector<augment::AugmentedSample> draw_samples(std::int64_t iteration) const;
  /// On the host. Its first tensor holds render plans if the images are on the GPU.
  Batch prepare(std::int64_t iteration, bool in_parallel) const;
  Tensor render_on_host(std::vector<augment::AugmentedSample>& samples, bool in_parallel) const;
  Tensor plans_for_device(std::vector<augment::AugmentedSample>& samples) const;

  TrainOptions options_;
  const dataset::ImageStore& images_;
  const loss::DetectionLoss& loss_;
  device::Runtime runtime_;
  std::vector<augment::AugmentSource> sources_;
  std::shared_ptr<const ResidentImages> resident_;
  std::int64_t batches_per_epoch_, next_iteration_;
  std::deque<std::future<Batch>> ahead_;  ///< Last, so that its threads end first
};

inline std::int64_t batches_in(std::size_t images, int batch) {
  return (static_cast<std::int64_t>(images) + batch - 1) / batch;
}

}  // namespace floret::training
