#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

namespace floret::inline core {

/// FNV-1a, whose values are the same in every release and on every machine.
class Hash {
 public:
  Hash& add_line(std::string_view text) {
    for (const char byte : text) add(byte);
    add('\n');
    return *this;
  }

  std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  void add(unsigned char byte) { value_ = (value_ ^ byte) * 0x100000001b3U; }

  std::uint64_t value_ = 0xcbf29ce484222325U;
};

}  // namespace floret::inline core
