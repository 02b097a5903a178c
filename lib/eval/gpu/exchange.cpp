#include "eval/gpu/exchange.hpp"

#include "kernels/input.hpp"
#include "ops/visits.hpp"

namespace floret::eval::gpu {
namespace {

/// In inputs. The host shrinks a larger image, which reads fewer of its pixels than copying it would.
constexpr int largest_room = 4;
/// For each image, in the copy that every call makes.
constexpr int most_downloaded_boxes = 512;

bool is_shrunk_on_host(const FittedImage& fitted) {
  return fitted.image.total() > std::size_t{largest_room} * fitted.fit.input.area();
}

/// Into a request on either side.
kernels::ImageFit* fits_in(const Tensor& request) {
  return reinterpret_cast<kernels::ImageFit*>(ops::elements<kernels::DetectionLimits>(request) + 1);
}

kernels::AxisFit axis_fit(int source_length, int start, int length) {
  return {source_length, start, length, 1 / (static_cast<double>(length) / source_length)};
}

Tensor pinned_bytes(std::int64_t count) { return at::empty(count, at::TensorOptions(at::kByte).pinned_memory(true)); }

}  // namespace

int Exchange::room_needed(std::span<const FittedImage> images) {
  std::size_t room = 1;
  for (const FittedImage& fitted : images)
    while (!is_shrunk_on_host(fitted) && fitted.image.total() > room * fitted.fit.input.area()) room *= 2;
  return static_cast<int>(room);
}

Exchange::Exchange(int batch, cv::Size input, int room, int most_boxes, at::Device device)
    : batch_(batch),
      input_(input),
      header_bytes_(sizeof(kernels::DetectionLimits) + batch * sizeof(kernels::ImageFit)),
      image_bytes_(std::int64_t{3} * room * input.area()),
      downloaded_boxes_(std::min(most_boxes, most_downloaded_boxes)),
      request_(pinned_bytes(header_bytes_ + batch * image_bytes_)),
      device_request_(ops::room_for<std::uint8_t>(request_.numel(), device)),
      result_(pinned_bytes(result_bytes(downloaded_boxes_))),
      device_result_(ops::room_for<std::uint8_t>(result_bytes(most_boxes), device)) {}

std::int64_t Exchange::result_bytes(std::int64_t boxes) const {
  return batch_ * (sizeof(kernels::ImageCounts) + boxes * sizeof(Detection));
}

void Exchange::write(std::span<const FittedImage> images, const runtime::NmsOptions& nms) {
  *ops::elements<kernels::DetectionLimits>(request_) = {nms.iou, static_cast<float>(nms.confidence), nms.max_detections,
                                                        nms.agnostic};
  each_image(images.size(), [&](std::size_t i) {
    const cv::Rect content = images[i].fit.content;
    const cv::Mat image =
        is_shrunk_on_host(images[i]) ? image::resized(images[i].image, content.size()) : images[i].image;
    const std::int64_t first_byte = header_bytes_ + i * image_bytes_;
    image.copyTo(cv::Mat(image.size(), CV_8UC3, request_.data_ptr<std::uint8_t>() + first_byte));
    fits_in(request_)[i] = {axis_fit(image.cols, content.x, content.width),
                            axis_fit(image.rows, content.y, content.height), first_byte};
  });
}

Tensor Exchange::upload(at::ScalarType type, bool padded) const {
  device_request_.copy_(request_, /*non_blocking=*/true);
  device_result_.narrow(0, 0, result_bytes(0)).zero_();
  const int channels = padded ? kernels::padded_input_channels : 3;
  Tensor input = ops::empty_map({batch_, channels, input_.height, input_.width}, device_request_.options().dtype(type));
  ops::with_element_type(type, [&]<class T>(T) {
    const kernels::LetterboxPixels<T> kernel{fits_in(device_request_),
                                             ops::elements<std::uint8_t>(device_request_),
                                             input_.width,
                                             input_.height,
                                             {ops::elements<T>(input), padded}};
    ops::launch_on_gpu(input.device(), input.numel() / channels, kernel);
  });
  return input;
}

void Exchange::download() const { result_.copy_(device_result_.narrow(0, 0, result_.numel()), /*non_blocking=*/true); }

const kernels::DetectionLimits* Exchange::limits() const {
  return ops::elements<kernels::DetectionLimits>(device_request_);
}

kernels::ImageCounts* Exchange::counts() const { return ops::elements<kernels::ImageCounts>(device_result_); }

Detection* Exchange::boxes() const { return reinterpret_cast<Detection*>(counts() + batch_); }

std::span<const kernels::ImageCounts> Exchange::downloaded_counts() const {
  return {ops::elements<kernels::ImageCounts>(result_), static_cast<std::size_t>(batch_)};
}

std::vector<std::vector<Detection>> Exchange::read() const {
  const std::span<const kernels::ImageCounts> found = downloaded_counts();
  const int most = std::ranges::max_element(found, {}, &kernels::ImageCounts::detections)->detections;
  const Tensor result = most <= downloaded_boxes_ ? result_ : device_result_.narrow(0, 0, result_bytes(most)).cpu();
  const auto* rows = reinterpret_cast<const Detection*>(ops::elements<kernels::ImageCounts>(result) + batch_);
  std::vector<std::vector<Detection>> detections(batch_);
  for (int image = 0; image < batch_; ++image)
    for (int i = 0; i < found[image].detections; ++i) detections[image].push_back(rows[i * batch_ + image]);
  return detections;
}

}  // namespace floret::eval::gpu
