#include "data/image_header.hpp"

#include "bytes.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  const ImageHeader header = read_image_header(bytes);
  require(header.width >> 32U == 0 && header.height >> 32U == 0);  // so that their product cannot wrap round
}
