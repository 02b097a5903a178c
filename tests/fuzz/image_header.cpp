#include "fuzz/bytes.hpp"
#include "image/header.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  const floret::image::ImageHeader header = floret::image::read_image_header(bytes);
  floret::fuzz::require(header.width >> 32U == 0 &&
                        header.height >> 32U == 0);  // so that their product cannot wrap round
  floret::fuzz::require(header.orientation >= 1 && header.orientation <= 8);
  floret::fuzz::require(header.straight_alpha_at == 0 || header.straight_alpha_at < bytes.size());
}
