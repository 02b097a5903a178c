#include "core/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/temporary_folder.hpp"

namespace floret::inline core {

Outcome run_program(std::vector<std::string> words, const std::function<bool()>& signal_when, int signal) {
  const TemporaryFolder folder;
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (folder / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (folder / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);

  int status = 0;
  rusage usage{};
  for (bool waits_to_signal = bool(signal_when); wait4(child, &status, waits_to_signal ? WNOHANG : 0, &usage) == 0;) {
    if (signal_when()) {
      kill(child, signal);
      waits_to_signal = false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(folder / "out"),
          read_file(folder / "err"), usage.ru_maxrss / 1024.0};
}

}  // namespace floret::inline core
