#include <floret/devices.hpp>

#include <atomic>

#include "robot/rows.hpp"
#include "support/controller.hpp"

namespace floret::robot {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::FakeController, test::is_fault, test::obedient_answer;
using Lines = std::vector<std::string>;

const RailGeometry quick_rail{.travel_mm = 1000, .timeout_s = 1.5, .boot_s = 0};

auto answering(const std::string& command, const std::string& reply) {
  return [=](const std::string& line) { return line == command ? reply : test::obedient_answer(line); };
}

}  // namespace

TEST_CASE("the serial rail homes first and never leaves its travel") {
  test::FakeController controller([deaf = true](const std::string& line) mutable {
    return std::exchange(deaf, false) ? "booting\r\n" : test::obedient_answer(line);
  });
  const auto rail = open_serial_rail(controller.port(), quick_rail);
  CHECK_THROWS_WITH(rail->move_to(10), ContainsSubstring("home it first"));
  rail->home();
  rail->move_to(50000);
  CHECK_THROWS_WITH(rail->move_to(50001), ContainsSubstring("outside the rail's travel"));
  CHECK_THROWS_WITH(rail->move_to(-1), ContainsSubstring("outside the rail's travel"));
  CHECK(controller.commands() == Lines{"STOP", "HOME", "MOVE 50000"});
  CHECK(RailGeometry{.travel_mm = 100.019}.pulses(100.019) == 5000);
}

TEST_CASE("a rail that is silent, stops short, restarts or reports a fault is stopped") {
  const test::FakeController mute([](const std::string&) { return ""; });
  CHECK_THROWS_WITH(open_serial_rail(mute.port(), {.timeout_s = 0.05, .boot_s = 0}),
                    ContainsSubstring("no answer to PING"));
  for (const auto& [reply, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "no answer to 'MOVE 500'"},
           {"OK 499\n", "answered 'OK 499'"},
           {"ERR limit switch\n", "ERR limit switch"},
           {"\xFF"
            "BOOT\r\n",
            "restarted during"},
           {"OK 500\nERR emergency stop\n", "'ERR emergency stop' after its last move"},
           {"OK 500\nBOOT\n", "restarted after its last move"}}) {
    test::FakeController faulty(answering("MOVE 500", reply));
    const auto rail = open_serial_rail(faulty.port(), quick_rail);
    rail->home();
    const auto move_twice = [&] {
      rail->move_to(500);
      rail->move_to(600);
    };
    CHECK_THROWS_MATCHES(move_twice(), RigFault, test::is_fault(Fault::rail, message));
    CHECK(faulty.commands() == Lines{"HOME", "MOVE 500", "STOP"});
    CHECK_THROWS_WITH(rail->move_to(10), ContainsSubstring("home it first"));
    rail->home();
    rail->move_to(10);
  }
}

TEST_CASE("the rail's port is not shared") {
  const test::FakeController controller;
  auto rail = open_serial_rail(controller.port(), quick_rail);
  CHECK_THROWS_WITH(open_serial_rail(controller.port(), quick_rail), ContainsSubstring("in use by another program"));
  rail->home();
  rail.reset();
  open_serial_rail(controller.port(), quick_rail)->home();
}

TEST_CASE("a bootloader is left in silence") {
  // As a Mega's does, it stays for good if it hears anything in its first second.
  test::FakeController mega([since = Stopwatch(), is_stuck = false](const std::string& line) mutable {
    is_stuck |= since.seconds() < 1;
    return is_stuck ? "" : test::obedient_answer(line);
  });
  open_serial_rail(mega.port(), {})->home();
  CHECK(mega.commands() == Lines{"HOME"});
}

TEST_CASE("only a controller with a watchdog is pinged during a move") {
  for (const bool has_watchdog : {true, false}) {
    test::FakeController controller([&, pings = -1](const std::string& line) mutable -> std::string {
      if (line == "HOME") pings = 0;
      if (pings < 0) return has_watchdog ? "WATCHDOG 400\nPONG\n" : "PONG\n";
      return line == "PING" && ++pings == 6 ? "OK 0\n" : "PONG\n";
    });
    const auto rail = open_serial_rail(controller.port(), quick_rail);
    if (has_watchdog)
      CHECK_NOTHROW(rail->home());
    else
      CHECK_THROWS_WITH(rail->home(), ContainsSubstring("no answer"));
  }
}

TEST_CASE("a controller with a watchdog must answer during a move") {
  test::FakeController dying([is_dead = false](const std::string& line) mutable {
    is_dead |= line == "HOME";
    return is_dead ? "" : "WATCHDOG 100\nPONG\n";
  });
  CHECK_THROWS_WITH(open_serial_rail(dying.port(), quick_rail)->home(), ContainsSubstring("fell silent during 'HOME'"));
}

TEST_CASE("a scan that is cancelled, throws or hears a late fault stops the rail and sends nothing") {
  Rig rig = test::short_rig();
  rig.rail.stops_mm = {55, 165};
  rig.rail.boot_s = 0;
  const std::vector<synth::StopPhoto> row = synth::RowCamera(rig).photograph(7, 0).stops;
  test::RecordingBus bus;
  test::RowPlayer player(rig, row);
  std::atomic<Scanner*> to_cancel = nullptr;
  std::string last_answer = "OK 8250\n";
  test::FakeController controller([&](const std::string& line) {
    if (line == "MOVE 8250" && to_cancel) to_cancel.load()->cancel();
    return line == "MOVE 8250" ? last_answer : test::obedient_answer(line);
  });
  const auto rail = open_serial_rail(controller.port(), rig.rail);

  SECTION("cancelled") {
    last_answer = "";
    Scanner scanner = player.scanner(rail.get(), &bus);
    to_cancel = &scanner;
    for (int cycle = 0; cycle < 2; ++cycle)
      CHECK_THROWS_MATCHES(scanner.run_cycle(), RigFault, test::is_fault(Fault::cancelled, "cancelled"));
    CHECK(std::ranges::count(controller.commands(), "HOME") == 1);
  }
  SECTION("the detector throws") {
    const auto broken = [](const cv::Mat&) -> std::vector<Detection> { throw std::bad_alloc(); };
    CHECK_THROWS_AS(Scanner(player.locator, broken, player, rail.get(), &bus).run_cycle(), std::bad_alloc);
  }
  SECTION("an emergency stop at the last stop") {
    last_answer += "ERR emergency stop\n";
    CHECK_THROWS_MATCHES(player.scanner(rail.get(), &bus).run_cycle(), RigFault,
                         test::is_fault(Fault::rail, "emergency"));
  }
  CHECK(controller.commands().back() == "STOP");
  CHECK(bus.frames.empty());
}

}  // namespace floret::robot
