#include "apps/floret/commands.hpp"

namespace floret::cli {
namespace {

std::map<std::string, Command> list_commands() {
  const std::vector<Command> all{
      bench_locate_command(), bench_predict_command(), calibrate_stereo_command(), calibrate_hand_eye_command(),
      data_augment_command(), data_check_command(),    data_convert_command(),     data_split_command(),
      data_synth_command(),   locate_command(),        predict_command(),          scan_command(),
#ifdef FLORET_NETWORKS
      bench_command(),        check_device_command(),  explain_command(),          export_command(),
      info_command(),         report_command(),        settings_command(),         sweep_command(),
      train_command(),        val_command(),
#endif
  };
  std::map<std::string, Command> by_name;
  for (const Command& command : all) by_name.emplace(command.name, command);
  return by_name;
}

}  // namespace

const std::map<std::string, Command>& commands() {
  static const std::map<std::string, Command> table = list_commands();
  return table;
}

}  // namespace floret::cli
