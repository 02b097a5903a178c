#include <malloc.h>

#include <cstdio>
#include <exception>
#include <limits>

#include <floret/error.hpp>

#include "command.hpp"

#ifdef FLORET_NETWORKS
#include "train/proven_path.hpp"
#endif

int main(int argc, char** argv) {
  // Every step frees and allocates the same large tensors. Left to itself, glibc returns them to the kernel each time,
  // and the page faults cost more than the arithmetic.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
#ifdef FLORET_NETWORKS
  floret::set_device_checker("/proc/self/exe");
#endif
  try {
    const int status = floret::cli::dispatch({argv + 1, argv + argc});
    floret::cli::flush_results();
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "floret: %s\n", error.what());
    return dynamic_cast<const floret::InputError*>(&error) ? 2 : 1;
  }
}
