#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <cstdlib>

#include "runtime/cpu/lowering.hpp"
#include "runtime/planned_weights.hpp"
#include "support/files.hpp"

namespace {
std::atomic<int> allocations;
}

// The sanitizers have their own operators, which must pair up.
#ifndef __SANITIZE_ADDRESS__
void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace floret::test {

TEST_CASE("running a network allocates nothing") {
  for (const char* name : {"wed.safetensors", "cyolo.safetensors", "flowers-int8.safetensors"}) {
    auto weights = runtime::PlannedWeights::parse(read_file(source_file("tests/formats/weights-2") / name), name);
    const runtime::FittedImage image{cv::Mat(50, 64, CV_8UC3, cv::Scalar::all(90)),
                                     image::fit_letterbox({64, 50}, {64, 64}, true)};
    plan::infer_shapes(weights.model, 64, 64);
    runtime::cpu::WeightCache cache;
    const int before_lowering = allocations;
    runtime::cpu::LoweredModel lowered = runtime::cpu::lower(
        weights.model,
        {.threads = 2, .int8_ranges = runtime::cpu::usable_int8_ranges(weights.int8_ranges, instruction_set())}, cache,
        &image);
    const std::array cells{0, 3};
    const int before_running = allocations;
    for (const auto& branch : lowered.branches) branch->demand(cells);
    lowered.program.run(0, lowered.program.step_count());
    const int after_running = allocations;
    CHECK(before_running > before_lowering);
    CHECK(after_running == before_running);
  }
}

}  // namespace floret::test
#endif
