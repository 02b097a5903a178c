#include "image/jpeg.hpp"

#ifdef FLORET_WITH_LIBJPEG
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// These need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/error.hpp"

namespace floret::image {
namespace {

/// Webcams leave a few stray bytes after sound data. A decoder that lost its place leaves more: the rest of the
/// picture.
constexpr int most_stray_jpeg_bytes = 8;

/// One run of libjpeg, which reports a failure by calling a function that must not return.
class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = [](j_common_ptr state) { static_cast<JpegDecoder*>(state->client_data)->stop(); };
    errors_.emit_message = [](j_common_ptr state, int level) {
      auto& decoder = *static_cast<JpegDecoder*>(state->client_data);
      const bool is_warning = level < 0;
      if (!is_warning || !decoder.warning_means_damage()) return;
      decoder.is_damaged_ = true;
      decoder.stop();
    };
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  cv::Mat decode() {
    // stop() jumps back here, so read_rows keeps no local object that has a destructor.
    if (setjmp(on_failure_) == 0) read_rows();
    // A maker's own marker after the last row fails in libjpeg too, but takes nothing from the picture.
    const bool has_all_rows = !pixels_.empty() && state_.output_scanline == state_.output_height;
    if (is_damaged_ || !has_all_rows)
      reject("not a readable image, or a damaged one ({}); copy it anew from its source", failure_.data());
    return state_.out_color_space == JCS_EXT_BGR ? pixels_ : cv::Mat();
  }

 private:
  void read_rows() {
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
    jpeg_read_header(&state_, TRUE);
    if (state_.out_color_space != JCS_CMYK) state_.out_color_space = JCS_EXT_BGR;
    jpeg_start_decompress(&state_);
    pixels_.create(static_cast<int>(state_.output_height), static_cast<int>(state_.output_width),
                   CV_8UC(state_.output_components));
    while (state_.output_scanline < state_.output_height) {
      JSAMPROW row = pixels_.ptr(static_cast<int>(state_.output_scanline));
      jpeg_read_scanlines(&state_, &row, 1);
    }
    jpeg_finish_decompress(&state_);
  }

  bool warning_means_damage() const {
    switch (errors_.msg_code) {
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC:
      case JWRN_JPEG_EOF:
        return true;
      case JWRN_EXTRANEOUS_DATA:
        return state_.input_scan_number > 0 && skipped_data_bytes() > most_stray_jpeg_bytes;
      default:  // oddities of a header, which some phones write into every photo
        return false;
    }
  }

  /// How many of the bytes that libjpeg just skipped are not zeros, with which cameras pad their frames.
  std::ptrdiff_t skipped_data_bytes() const {
    const std::string_view consumed = bytes_.substr(0, bytes_.size() - state_.src->bytes_in_buffer);
    const std::size_t count = std::min<std::size_t>(errors_.msg_parm.i[0], consumed.size());
    const std::string_view skipped = consumed.substr(consumed.size() - count);
    return std::ssize(skipped) - std::ranges::count(skipped, '\0');
  }

  [[noreturn]] void stop() {
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), failure_.data());
    std::longjmp(on_failure_, 1);
  }

  std::string_view bytes_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_failure_{};
  std::array<char, JMSG_LENGTH_MAX> failure_{};
  bool is_damaged_ = false;
  cv::Mat pixels_;
};

}  // namespace

cv::Mat decode_jpeg(std::string_view bytes) { return JpegDecoder(bytes).decode(); }

}  // namespace floret::image
#else
cv::Mat floret::image::decode_jpeg(std::string_view) { return {}; }
#endif
