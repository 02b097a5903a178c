#include "eval/cpu/map_view.hpp"

#include "ops/launch.hpp"

namespace floret::eval::cpu {
namespace {

float real_value(std::uint8_t byte, Quantisation q) { return q.scale * static_cast<float>(byte - q.zero); }

template <class T>
float real_value(T value, Quantisation /*unused*/) {
  return kernels::widened(value);
}

void store_value(std::uint8_t& place, float value, Quantisation q) {
  place = static_cast<int>(bounded(value * (1 / q.scale) + (q.zero + 0.5F), 0.F, 255.F));
}

template <class T>
void store_value(T& place, float value, Quantisation /*unused*/) {
  kernels::put(place, value);
}

template <class Work>
void with_stored_type(const MapView& map, const Work& work) {
  if (map.type == at::kByte) return work(std::uint8_t{});
  if (map.type == at::kBFloat16) return work(kernels::Bf16{});
  work(float{});
}

/// Shares a map's rows out, if it is large enough to pay for that.
template <class Row>
void each_row(const MapView& map, const Row& row) {
  at::parallel_for(0, map.height, 1 + 16384 / (map.width * map.channels), [&](std::int64_t begin, std::int64_t end) {
    vectorised([&] {
      for (std::int64_t y = begin; y < end; ++y) row(y);
    });
  });
}

/// A pixel is a few dozen bytes, for which a call to memcpy costs more than the copy.
void copy_pixel(const std::byte* from, std::byte* to, std::int64_t bytes) {
  std::int64_t done = 0;
  for (; done + 64 <= bytes; done += 64) std::memcpy(to + done, from + done, 64);
  if (done + 32 <= bytes) {
    std::memcpy(to + done, from + done, 32);
    done += 32;
  }
  if (done + 16 <= bytes) {
    std::memcpy(to + done, from + done, 16);
    done += 16;
  }
  if (done < bytes) std::memcpy(to + done, from + done, bytes - done);
}

void copy_enlarged(const MapView& from, const MapView& to, unsigned shift) {
  const std::int64_t size = to.element_bytes();
  each_row(to,
           [=, from_step = from.pitch * size, to_step = to.pitch * size, bytes = to.channels * size](std::int64_t y) {
             const std::byte* in = from.data + (y >> shift) * from.width * from_step;
             std::byte* out = to.data + y * to.width * to_step;
             for (std::int64_t x = 0, width = to.width; x < width; ++x)
               copy_pixel(in + (x >> shift) * from_step, out + x * to_step, bytes);
           });
}

template <class From, class To>
void convert_map(const MapView& from, const MapView& to) {
  const bool as_one_run = from.is_dense() && to.is_dense();
  each_row(to,
           [=, runs = as_one_run ? 1 : to.width, length = to.channels * (as_one_run ? to.width : 1)](std::int64_t y) {
             const Quantisation in_q = from.quantisation;
             const Quantisation out_q = to.quantisation;
             for (std::int64_t pixel = y * to.width; pixel < y * to.width + runs; ++pixel) {
               const From* in = reinterpret_cast<const From*>(from.data) + pixel * from.pitch;
               To* out = reinterpret_cast<To*>(to.data) + pixel * to.pitch;
               FLORET_SIMD()
               for (int i = 0; i < length; ++i) store_value(out[i], real_value(in[i], in_q), out_q);
             }
           });
}

}  // namespace

Quantisation Quantisation::covering(std::array<float, 2> range) {
  constexpr float least_high = 1e-6F;  // a map of zeros still needs a scale
  const float low = std::min(range[0], 0.F);
  const float high = std::max(range[1], least_high);
  const float scale = (high - low) / 255;
  return {scale, static_cast<int>(std::lround(-low / scale))};
}

Tensor MapView::tensor() const {
  return at::from_blob(data, {1, channels, height, width}, {pixels() * pitch, 1, width * pitch, pitch}, type);
}

void copy_map(const MapView& from, const MapView& to) {
  if (from.type == to.type) return copy_enlarged(from, to, 0);
  with_stored_type(
      from, [&]<class From>(From) { with_stored_type(to, [&]<class To>(To) { convert_map<From, To>(from, to); }); });
}

void upsample_map(const MapView& from, const MapView& to) { copy_enlarged(from, to, 1); }

}  // namespace floret::eval::cpu
