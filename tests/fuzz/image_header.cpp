#include "fuzz/bytes.hpp"
#include "image/header.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  const ImageHeader header = read_image_header(bytes);
  require(header.width >> 32U == 0 && header.height >> 32U == 0);  // so that their product cannot wrap round
  require(header.orientation >= 1 && header.orientation <= 8);
  require(header.straight_alpha_at == 0 || header.straight_alpha_at < bytes.size());
}
