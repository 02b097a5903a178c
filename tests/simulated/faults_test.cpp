// Each kind of fault that the simulated GPU is there to catch, put in on purpose.

#include <future>

#include "device/replayer.hpp"
#include "kernels/input.hpp"
#include "ops/launch.hpp"
#include "simulated/support.hpp"

namespace floret::test {
namespace {

/// The faults of recording some work and replaying it.
std::string faults_in_graph(const std::function<void()>& work, const std::function<void()>& before_replay = {}) {
  const simulated::FaultLog log;
  device::Replayer replayer(gpu_runtime(at::kFloat));
  replayer.run({}, work);
  if (before_replay) before_replay();
  try {
    replayer.run({}, work);
  } catch (const std::exception& error) {
    CHECK_THAT(log.text, ContainsSubstring(error.what()));
  }
  return log.text;
}

void scale_bytes(const Tensor& rgb, const Tensor& input, int pixels) {
  ops::launch_on_gpu(
      simulated_gpu, pixels,
      kernels::ScaleBytes<float>{ops::elements<std::uint8_t>(rgb), {ops::elements<float>(input), false}});
}

}  // namespace

TEST_CASE("it refuses a host tensor beside the device's", "[gpu]") {
  const simulated::FaultLog log;
  const Tensor on_device = at::ones({3, 3}, simulated_gpu);
  CHECK_THROWS(on_device + at::ones({3, 3}));
  CHECK_THROWS_WITH(ops::conv(on_device.view({1, 1, 3, 3}), at::ones({1, 1, 1, 1}), {}, {.padding = 0}),
                    ContainsSubstring("mixes a host tensor"));
  CHECK_THROWS_WITH(scale_bytes(at::zeros(9, at::kByte), on_device, 3), ContainsSubstring("mixes a host address"));
  CHECK((on_device + at::ones({})).sum().item<int>() == 18);
}

TEST_CASE("it catches a kernel that writes beyond its tensor", "[gpu]") {
  const simulated::FaultLog log;
  const Tensor rgb = at::zeros(12, at::TensorOptions(at::kByte).device(simulated_gpu));
  CHECK_THROWS_WITH(scale_bytes(rgb, at::empty(9, simulated_gpu), 4), ContainsSubstring("writes beyond"));
}

TEST_CASE("it catches a wait, a pageable copy, an unjoined stream and a stale address in a graph", "[gpu]") {
  const device::OwnStream stream(simulated_gpu);
  const c10::Stream main = device::current_stream(simulated_gpu);
  const c10::Stream side = device::side_stream(main, 0);
  Tensor x = at::ones(4, simulated_gpu);
  const Tensor y = at::zeros(4, simulated_gpu);
  const auto on_side = [&] {
    device::order_after(side, main);
    const c10::StreamGuard guard(side);
    y.add_(x);
  };

  SECTION("none") {
    const auto joined = [&] {
      on_side();
      device::order_after(main, side);
    };
    CHECK(faults_in_graph(joined).empty());
    CHECK(y.sum().item<int>() == 8);  // one direct run and one replay: a capture itself does nothing
  }
  SECTION("a wait") {
    CHECK_THAT(faults_in_graph([&] { x.sum().item<float>(); }), ContainsSubstring("a wait inside"));
  }
  SECTION("a wait for a result's size") {
    CHECK_THAT(faults_in_graph([&] { x.nonzero(); }), ContainsSubstring("a wait inside"));
  }
  SECTION("a pageable copy") {
    CHECK_THAT(faults_in_graph([&] { y.copy_(at::ones(4), /*non_blocking=*/true); }), ContainsSubstring("pageable"));
  }
  SECTION("an unjoined stream") {
    CHECK_THAT(faults_in_graph(on_side), ContainsSubstring("unjoined"));
    device::order_after(main, side);
  }
  SECTION("a stale address") {
    CHECK_THAT(faults_in_graph([&] { y.add_(x); }, [&] { x = x + 1; }), ContainsSubstring("stale address"));
  }
}

TEST_CASE("it catches a race between streams, also through memory that was freed and reused", "[gpu]") {
  const device::OwnStream stream(simulated_gpu);
  const c10::Stream main = device::current_stream(simulated_gpu);
  const c10::Stream side = device::side_stream(main, 0);
  const simulated::FaultLog log;
  Tensor x = at::ones(4, simulated_gpu);
  const auto read_on_side = [&] {
    const c10::StreamGuard guard(side);
    return x + 1;
  };
  CHECK_THROWS_WITH(read_on_side(), ContainsSubstring("a race"));
  device::order_after(side, main);
  read_on_side();
  x.reset();
  CHECK_THROWS_WITH(at::zeros(4, simulated_gpu), ContainsSubstring("a race"));
}

TEST_CASE("it holds a download back until the host waits", "[gpu]") {
  const Tensor on_host = at::zeros(4, at::TensorOptions().pinned_memory(true));
  on_host.copy_(at::ones(4, simulated_gpu), /*non_blocking=*/true);
  CHECK(on_host.sum().item<int>() == 0);
  device::current_stream(simulated_gpu).synchronize();
  CHECK(on_host.sum().item<int>() == 4);
}

TEST_CASE("it catches a capture on a thread that has not used cuBLAS, which the replayer never makes", "[gpu]") {
  const device::StreamLease lease(simulated_gpu);
  const c10::OptionalStreamGuard guard(lease.stream());
  const Tensor x = at::ones({2, 2}, simulated_gpu);
  const auto on_new_thread = [&](const std::function<void()>& work) {
    std::async(std::launch::async, [&] {
      const c10::OptionalStreamGuard same_stream(lease.stream());
      work();
    }).get();
  };
  const auto square = [&] { x.copy_(x.mm(x)); };

  device::Replayer replayer(gpu_runtime(at::kFloat));
  for (int call = 0; call < 3; ++call) on_new_thread([&] { replayer.run({}, square); });
  CHECK(replayer.records());
  CHECK(x[0][0].item<int>() == 128);

  const simulated::FaultLog log;
  on_new_thread([&] {
    device::cuda::begin_capture(*lease.stream());
    CHECK_THROWS_WITH(square(), ContainsSubstring("library handles"));
    CHECK_THROWS(device::cuda::end_capture(*lease.stream()));
  });
}

TEST_CASE("an exception inside a capture leaves the stream usable, and the work runs directly", "[gpu]") {
  const device::OwnStream stream(simulated_gpu);
  Messages messages;
  const Tensor total = at::zeros({}, simulated_gpu);
  int calls = 0;
  device::Replayer failing(gpu_runtime(at::kFloat));
  for (int step = 0; step < 3; ++step) {
    failing.run({}, [&] {
      total.add_(1);
      if (++calls == 2) throw std::runtime_error("out of luck");
    });
  }
  CHECK(total.item<int>() == 3);
  CHECK_FALSE(failing.records());
  CHECK_THAT(messages.take(), ContainsSubstring("without CUDA graphs") && ContainsSubstring("out of luck"));

  device::Replayer next(gpu_runtime(at::kFloat));
  for (int step = 0; step < 3; ++step) next.run({}, [&] { total.add_(1); });
  CHECK(next.records());
  CHECK(total.item<int>() == 6);
}

}  // namespace floret::test
