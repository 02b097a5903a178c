// An Arduino Mega and its rail, under simavr, at the far end of a pseudo-terminal.
//   usage: board BOOTLOADER.hex SKETCH.hex EVENT COMMAND...
// It runs the command with `--rail PORT` added, and then prints what the carriage did. EVENT happens in mid-move:
// none, emergency, limit, restart, sigint, sigterm or sigkill.

#include <fcntl.h>
#include <poll.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr double clock_hz = 16e6;
constexpr unsigned bootloader_start = 0x3E000;

struct Pin {
  char port;
  unsigned bit;
};
// Arduino's pins 2, 5, 9, 10 and 11.
constexpr Pin step_pin{'E', 4}, direction_pin{'E', 3}, home_pin{'H', 6}, far_pin{'B', 4}, emergency_pin{'B', 5};

/// In pulses from where the home switch closes.
struct Carriage {
  long position = 700;
  long lowest = position;
  bool is_outward = false;
  double last_step_s = 0;
  double speed = 0;
  double top_speed = 0;
  double largest_jump = 0;  ///< Of the speed, from one pulse to the next.
  std::vector<long> rests;

  void step(double now_s) {
    constexpr double rest_s = 0.1;
    const double interval_s = now_s - last_step_s;
    if (interval_s > rest_s) rests.push_back(position);
    const double new_speed = interval_s > rest_s ? 0 : 1 / interval_s;
    largest_jump = std::max(largest_jump, new_speed - speed);
    top_speed = std::max(top_speed, new_speed);
    speed = new_speed;
    last_step_s = now_s;
    position += is_outward ? 1 : -1;
    lowest = std::min(lowest, position);
  }
};

class Board {
 public:
  Board(const char* bootloader, const char* sketch, int port) : port_(port), avr_(avr_make_mcu_by_name("atmega2560")) {
    avr_init(avr_);
    avr_->frequency = clock_hz;
    avr_->log = LOG_NONE;
    avr_->codeend = avr_->flashend;
    avr_->reset_pc = bootloader_start;
    load(bootloader);
    load(sketch);
    avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, this);
    avr_irq_register_notify(irq_of(step_pin), on_step, this);
    avr_irq_register_notify(irq_of(direction_pin), on_direction, this);
    restart();
  }

  void restart() {
    avr_reset(avr_);
    std::uint32_t no_flags = 0;
    avr_ioctl(avr_, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
  }

  void run_a_millisecond() {
    press(home_pin, carriage.position <= 0);
    press(far_pin, is_at_limit);
    press(emergency_pin, is_emergency);
    constexpr int bytes_a_millisecond = 11;
    char byte = 0;
    for (int i = 0; i < bytes_a_millisecond && read(port_, &byte, 1) == 1; ++i)
      avr_raise_irq(uart(UART_IRQ_INPUT), byte);
    const avr_cycle_count_t first = avr_->cycle;
    while (avr_->cycle - first < clock_hz / 1000) avr_run(avr_);
  }

  double seconds() const { return avr_->cycle / clock_hz; }

  Carriage carriage;
  bool is_at_limit = false;
  bool is_emergency = false;

 private:
  void load(const char* file) {
    ihex_chunk_p chunks = nullptr;
    const int count = read_ihex_chunks(file, &chunks);
    if (count < 1) throw std::runtime_error(std::string("cannot read ") + file);
    for (int i = 0; i < count; ++i) std::copy_n(chunks[i].data, chunks[i].size, avr_->flash + chunks[i].baseaddr);
  }

  avr_irq_t* uart(int which) const { return avr_io_getirq(avr_, AVR_IOCTL_UART_GETIRQ('0'), which); }
  avr_irq_t* irq_of(Pin pin) const { return avr_io_getirq(avr_, AVR_IOCTL_IOPORT_GETIRQ(pin.port), pin.bit); }

  /// A switch outweighs the pin's pull-up.
  void press(Pin pin, bool is_pressed) {
    avr_ioport_external_t& wires = wires_[pin.port];
    wires.name = pin.port;
    wires.mask |= 1U << pin.bit;
    wires.value = (wires.value & ~(1U << pin.bit)) | (is_pressed ? 1U << pin.bit : 0);
    avr_ioctl(avr_, AVR_IOCTL_IOPORT_SET_EXTERNAL(pin.port), &wires);
    avr_raise_irq(irq_of(pin), is_pressed ? 1 : 0);
  }

  static void on_byte(avr_irq_t*, std::uint32_t value, void* self) {
    const char byte = static_cast<char>(value);
    [[maybe_unused]] const ssize_t lost_if_closed = write(static_cast<Board*>(self)->port_, &byte, 1);
  }
  static void on_step(avr_irq_t* irq, std::uint32_t level, void* self) {
    auto& board = *static_cast<Board*>(self);
    if (level != 0 && irq->value == 0) board.carriage.step(board.seconds());
  }
  static void on_direction(avr_irq_t*, std::uint32_t level, void* self) {
    static_cast<Board*>(self)->carriage.is_outward = level != 0;
  }

  int port_;
  avr_t* avr_;
  std::map<char, avr_ioport_external_t> wires_;
};

pid_t start_command(std::vector<char*> words, char* port) {
  static std::string option = "--rail";
  words.insert(words.end(), {option.data(), port, nullptr});
  const pid_t child = fork();
  if (child != 0) return child;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  execvp(words[0], words.data());
  _exit(127);
}

bool is_open(int port) {
  pollfd state{port, 0, 0};
  return poll(&state, 1, 0) == 0;
}

void cause(const std::string& event, Board& board, pid_t command) {
  const std::map<std::string, int> signals{{"sigint", SIGINT}, {"sigterm", SIGTERM}, {"sigkill", SIGKILL}};
  if (signals.contains(event)) kill(command, signals.at(event));
  if (event == "restart") board.restart();
  board.is_emergency = event == "emergency";
  board.is_at_limit = event == "limit";
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr long event_position = 1100;
  constexpr double afterwards_s = 2;
  if (argc < 5) throw std::runtime_error("usage: board BOOTLOADER.hex SKETCH.hex EVENT COMMAND...");
  const int port = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  unlockpt(port);
  close(open(ptsname(port), O_RDWR | O_NOCTTY));  // from now on, poll() tells whether the far end is open
  Board board(argv[1], argv[2], port);
  const pid_t command = start_command({argv + 4, argv + argc}, ptsname(port));

  // Opening the port restarts a real board, so this one's time begins then.
  int status = 0;
  bool has_ended = false;
  const auto check_command = [&] { has_ended = has_ended || waitpid(command, &status, WNOHANG) == command; };
  for (; !is_open(port) && !has_ended; check_command()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const auto start = std::chrono::steady_clock::now();
  double event_s = 0;
  for (double last_s = 0; board.seconds() < last_s + afterwards_s; check_command()) {
    board.run_a_millisecond();
    std::this_thread::sleep_until(start + std::chrono::duration<double>(board.seconds()));
    if (!has_ended) last_s = board.seconds();
    if (event_s > 0 || board.carriage.position < event_position) continue;
    event_s = board.seconds();
    cause(argv[3], board, command);
  }

  const Carriage& carriage = board.carriage;
  std::cout << "status=" << (WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status))
            << "\nhalt_ms=" << static_cast<int>(1000 * (carriage.last_step_s - event_s))
            << "\ntop_speed=" << static_cast<int>(carriage.top_speed)
            << "\nlargest_jump=" << static_cast<int>(carriage.largest_jump) << "\nlowest=" << carriage.lowest
            << "\nrests=";
  for (const long rest : carriage.rests) std::cout << rest << ',';
  std::cout << carriage.position << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
