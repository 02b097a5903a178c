#include <floret/cli.hpp>
#include <floret/error.hpp>

#include <malloc.h>

#include <cstdio>
#include <exception>
#include <limits>

#include "apps/floret/command.hpp"

#ifdef FLORET_NETWORKS
#include <floret/runtime.hpp>
#endif

namespace floret {

int run_cli(int argc, const char* const* argv) {
  // Every step frees and allocates the same large tensors. Left to itself, glibc returns them to the kernel each time,
  // and the page faults cost more than the arithmetic.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
#ifdef FLORET_NETWORKS
  set_device_checker("/proc/self/exe");
#endif
  try {
    const int status = cli::dispatch({argv + 1, argv + argc});
    cli::flush_results();
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "floret: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) ? 2 : 1;
  }
}

}  // namespace floret
