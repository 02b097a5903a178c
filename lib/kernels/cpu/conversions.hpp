#pragma once

// Between maps as they are stored and floats: a convolution's last step, and plain reading and writing.

#include "kernels/cpu/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

/// `has_extras` is whether there may be a residual or a coarse map.
template <Storage type, Activation activation, bool are_integers, bool has_extras>
HWY_NOINLINE void finish_rows(const Finish& given) {
  const Finish job = given;
  const MapView output = *job.output;
  const MapView residual = job.residual ? *job.residual : MapView{};
  const MapView coarse = job.coarse ? *job.coarse : MapView{};
  const Codec<type> codec(output.quantisation);
  const Codec<type> residual_codec(residual.quantisation);
  for (int lane = 0; lane < job.channels; lane += lanes) {
    const int channel = job.first_channel + lane;
    const Floats bias = load(job.bias + channel);
    const Floats scales = are_integers ? load(job.scales + channel) : all(1);
    const std::int64_t offset = channel * bytes_of(type);
    for (int row = 0; row < job.rows; ++row) {
      const std::int64_t pixel = job.pixels[row];
      if (pixel < 0) continue;
      const Floats sum = load(job.sums + row * job.channels + lane);
      Floats value = are_integers ? hn::MulAdd(from_integers(sum), scales, bias) : sum + bias;
      if (has_extras && coarse.data) value += load_stored<Storage::fp32>(coarse.at(job.coarse_pixels[row], channel));
      value = activated<activation, type != Storage::fp32>(value);
      if (has_extras && residual.data) value += residual_codec.read(residual.data + pixel * residual.pitch + offset);
      codec.write(value, output.data + pixel * output.pitch + offset);
    }
  }
}

template <Storage type, Activation activation>
void finish_with(const Finish& job) {
  const bool has_extras = job.residual || job.coarse;
  if (job.scales)
    has_extras ? finish_rows<type, activation, true, true>(job) : finish_rows<type, activation, true, false>(job);
  else
    has_extras ? finish_rows<type, activation, false, true>(job) : finish_rows<type, activation, false, false>(job);
}

inline void finish(const Finish& job) {
  with_storage(job.output->type, [&](auto type) HWY_ATTR {
    if (job.activation == Activation::silu) finish_with<type(), Activation::silu>(job);
    if (job.activation == Activation::relu) finish_with<type(), Activation::relu>(job);
    if (job.activation == Activation::none) finish_with<type(), Activation::none>(job);
  });
}

inline void read_pixels(const MapView& given, int first, int count, float* values) {
  with_storage(given.type, [&](auto type) HWY_ATTR {
    const MapView map = given;
    const Codec<type()> codec(map.quantisation);
    float* to = values;
    for (std::int64_t pixel = first; pixel < first + count; ++pixel) {
      for (int channel = 0; channel < map.channels; channel += lanes) {
        store(codec.read(map.data + pixel * map.pitch + channel * bytes_of(type)), to);
        to += lanes;
      }
    }
  });
}

inline void write_pixels(const MapView& given, int first, int count, const float* values) {
  with_storage(given.type, [&](auto type) HWY_ATTR {
    const MapView map = given;
    const Codec<type()> codec(map.quantisation);
    const float* from = values;
    for (std::int64_t pixel = first; pixel < first + count; ++pixel) {
      for (int channel = 0; channel < map.channels; channel += lanes) {
        codec.write(load(from), map.data + pixel * map.pitch + channel * bytes_of(type));
        from += lanes;
      }
    }
  });
}

/// As bytes, an image's values have the zero of the lowest Byte.
inline void convert_image(const std::uint8_t* from, int count, Storage storage, std::byte* to) {
  if (storage == Storage::byte) {
    for (int i = 0; i < count; ++i) to[i] = static_cast<std::byte>(from[i] + std::numeric_limits<Byte>::min());
    return;
  }
  with_storage(storage, [&](auto type) HWY_ATTR {
    const auto convert = [](const std::uint8_t* values, std::byte* result) HWY_ATTR {
      const auto whole = hn::PromoteTo(Tag<std::int32_t>{}, hn::LoadU(Tag<std::uint8_t>{}, values));
      store_stored<decltype(type)::value>(hn::ConvertTo(FloatTag{}, whole), result);
    };
    constexpr int size = bytes_of(decltype(type)::value);
    int done = 0;
    for (; done + lanes <= count; done += lanes) convert(from + done, to + done * size);
    if (done == count) return;
    std::uint8_t rest[lanes] = {};
    std::byte converted[lanes * size];
    std::memcpy(rest, from + done, count - done);
    convert(rest, converted);
    std::memcpy(to + done * size, converted, (count - done) * size);
  });
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
