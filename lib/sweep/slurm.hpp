#pragma once

#include <string>
#include <vector>

namespace floret::sweeps {

/// An sbatch script for a job array, whose task I runs `command` with "--shard I/tasks" in the present folder.
std::string sbatch_script(const std::vector<std::string>& command, int tasks, int gpus);

}  // namespace floret::sweeps
