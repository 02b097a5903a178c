// The floret of this build checks the GPU on which the tests train.

#include "device/proven_path.hpp"

namespace floret::test {
namespace {

[[maybe_unused]] const bool has_checker = [] {
  set_device_checker(FLORET_PROGRAM);
  return true;
}();

}  // namespace
}  // namespace floret::test
