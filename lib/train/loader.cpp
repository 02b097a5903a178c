#include "train/loader.hpp"

#include <cstring>

#include "augment/render.hpp"
#include "device/streams.hpp"
#include "ops/launch.hpp"

namespace floret::training {
namespace {

enum Stream : std::uint64_t { order_stream, sample_stream };

Tensor host_bytes(at::IntArrayRef shape, const device::Runtime& runtime) {
  return at::empty(shape, at::TensorOptions(at::kByte).pinned_memory(runtime.device.is_cuda()));
}

/// Tensor::pin_memory would start a team of compute threads in each loader thread.
Tensor pinned_copy(const Tensor& tensor) {
  Tensor copy = at::empty(tensor.sizes(), tensor.options().pinned_memory(true));
  std::memcpy(copy.data_ptr(), tensor.const_data_ptr(), tensor.nbytes());
  return copy;
}

}  // namespace

Loader::Loader(const TrainOptions& options, const dataset::ImageStore& images, const loss::DetectionLoss& loss,
               const device::Runtime& runtime, std::int64_t first_iteration)
    : options_(options),
      images_(images),
      loss_(loss),
      runtime_(runtime),
      batches_per_epoch_(batches_in(images.count(), options.batch)),
      next_iteration_(first_iteration) {
  for (std::size_t i = 0; i < images.count(); ++i) sources_.push_back({images.size(i), images.sample(i).labels});
  if (runtime.is_tuned_gpu()) resident_ = ResidentImages::share(images, runtime.device);
}

Loader::~Loader() {
  if (resident_) device::wait_in_destructor([this] { device::current_stream(runtime_.device).synchronize(); });
}

std::vector<augment::AugmentedSample> Loader::draw_samples(std::int64_t iteration) const {
  const std::uint64_t seed = options_.seed;
  const std::uint64_t epoch = iteration / batches_per_epoch_;
  AugmentOptions augment = options_.augment;
  if (std::cmp_greater_equal(epoch, options_.epochs - augment.close_mosaic.value())) augment.mosaic = 0;

  const std::vector<int> order = Random{seed, order_stream, epoch}.permutation(sources_.size());
  const std::size_t first = iteration % batches_per_epoch_ * options_.batch;
  std::vector<augment::AugmentedSample> samples;
  for (std::size_t i = first; i < std::min(first + options_.batch, order.size()); ++i) {
    Random random{seed, sample_stream, epoch, i};
    samples.push_back(augment::draw_sample(augment, sources_, order[i], options_.input_size, random));
  }
  return samples;
}

std::vector<report::AugmentedPicture> Loader::first_pictures(std::size_t most) const {
  std::vector<augment::AugmentedSample> samples = draw_samples(0);
  samples.resize(std::min(samples.size(), most));
  const Tensor bgr = render_on_host(samples, true).flip(3);
  std::vector<report::AugmentedPicture> pictures(samples.size());
  for (int i = 0; i < std::ssize(samples); ++i)
    pictures[i] = {cv::Mat(options_.input_size, CV_8UC3, bgr[i].data_ptr()).clone(), samples[i].labels};
  return pictures;
}

Batch Loader::prepare(std::int64_t iteration, bool in_parallel) const {
  std::vector<augment::AugmentedSample> samples = draw_samples(iteration);
  loss::BatchLabels labels(samples.size());
  std::ranges::transform(samples, labels.begin(), &augment::AugmentedSample::labels);

  Batch batch{resident_ ? plans_for_device(samples) : render_on_host(samples, in_parallel)};
  for (const Tensor& target : loss_.targets(labels))
    batch.push_back(runtime_.device.is_cuda() ? pinned_copy(target) : target);
  return batch;
}

Tensor Loader::render_on_host(std::vector<augment::AugmentedSample>& samples, bool in_parallel) const {
  const std::int64_t count = std::ssize(samples);
  Tensor rgb = host_bytes({count, options_.input_size.height, options_.input_size.width, 3}, runtime_);
  const auto render = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      std::array<cv::Mat, 4> held;
      for (std::size_t tile = 0; tile < samples[i].sources.size(); ++tile) {
        held[tile] = images_.image(samples[i].sources[tile]);
        samples[i].plan.tiles[tile].pixels = held[tile].data;
      }
      augment::render_image(samples[i].plan, rgb.data_ptr<std::uint8_t>() + i * rgb.stride(0));
    }
  };
  if (in_parallel)
    at::parallel_for(0, count, 1, render);
  else
    render(0, count);
  return rgb;
}

Tensor Loader::plans_for_device(std::vector<augment::AugmentedSample>& samples) const {
  Tensor bytes = host_bytes({std::ssize(samples), sizeof(augment::RenderPlan)}, runtime_);
  auto* plans = ops::elements<augment::RenderPlan>(bytes);
  for (augment::AugmentedSample& sample : samples) {
    for (std::size_t tile = 0; tile < sample.sources.size(); ++tile)
      sample.plan.tiles[tile].pixels = resident_->pixels(sample.sources[tile]);
    *plans++ = sample.plan;
  }
  return bytes;
}

Batch Loader::next() {
  const std::int64_t end = batches_per_epoch_ * options_.epochs;
  constexpr int most_workers = 16;  // each holds a batch in pinned memory
  const int workers =
      options_.workers.value_or(runtime_.device.is_cpu() ? 0 : std::min(at::get_num_threads(), most_workers));
  for (; std::ssize(ahead_) < workers && next_iteration_ < end; ++next_iteration_)
    ahead_.push_back(std::async(std::launch::async, [this, iteration = next_iteration_] {
      const c10::DeviceGuard guard(runtime_.device);  // pinning memory would otherwise start the first GPU
      return prepare(iteration, false);
    }));
  Batch batch;
  if (ahead_.empty()) {
    batch = prepare(next_iteration_, true);
    ++next_iteration_;
  } else {
    batch = ahead_.front().get();
    ahead_.pop_front();
  }

  for (Tensor& tensor : batch) tensor = tensor.to(runtime_.device, tensor.scalar_type(), /*non_blocking=*/true);
  if (resident_) {
    const cv::Size size = options_.input_size;
    const Tensor plans = batch[0];
    batch[0] = plans.new_empty({plans.size(0), size.height, size.width, 3});
    ops::launch_on_gpu(
        runtime_.device, plans.size(0) * size.area(),
        augment::RenderPixels{ops::elements<augment::RenderPlan>(plans), batch[0].data_ptr<std::uint8_t>()});
  }
  return batch;
}

}  // namespace floret::training
