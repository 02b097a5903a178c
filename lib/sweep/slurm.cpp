#include "sweep/slurm.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/text.hpp"

namespace floret::sweeps {

std::string sbatch_script(const std::vector<std::string>& command, int tasks, int gpus) {
  std::string words;
  for (const std::string& word : command) words += shell_word(word) + ' ';
  return fmt::format(R"(#!/bin/sh
#SBATCH --job-name=floret-sweep
#SBATCH --array=1-{0}
{1}#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@60
# Give sbatch your site's options, such as --partition, --time, --mem and --cpus-per-task. A task that is stopped saves
# its run, and submitting this again goes on from there. The last task to finish writes the whole report.
cd {2} || exit
exec {3}--shard "$SLURM_ARRAY_TASK_ID/{0}"
)",
                     tasks, gpus > 0 ? fmt::format("#SBATCH --gres=gpu:{}\n", gpus) : "",
                     shell_word(fs::current_path().string()), words);
}

}  // namespace floret::sweeps
