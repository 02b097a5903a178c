#pragma once

#include <string>
#include <vector>

namespace floret::sweeps {

/// `text` as one word of a shell's command, quoted if need be.
std::string shell_word(const std::string& text);

/// An sbatch script for a job array, whose task I runs `command` with "--shard I/tasks" in the present folder.
std::string sbatch_script(const std::vector<std::string>& command, int tasks, int gpus);

}  // namespace floret::sweeps
