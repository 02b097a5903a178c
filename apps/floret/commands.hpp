#pragma once

// Each subcommand is a file of its own, a line here, and a line in commands.cpp.

#include "apps/floret/command.hpp"

namespace floret::cli {

Command bench_locate_command();
Command calibrate_stereo_command();
Command calibrate_hand_eye_command();
Command data_augment_command();
Command data_check_command();
Command data_convert_command();
Command data_split_command();
Command data_synth_command();
Command locate_command();
Command scan_command();

// These need LibTorch.

Command bench_command();
Command bench_predict_command();
Command check_device_command();
Command explain_command();
Command export_command();
Command info_command();
Command predict_command();
Command report_command();
Command settings_command();
Command sweep_command();
Command train_command();
Command val_command();

/// Those that this build has, by name.
const std::map<std::string, Command>& commands();

}  // namespace floret::cli
