// Trains YOLOv8n until its AP50 on the validation split reaches a goal, and prints each epoch's figures.

#include <floret/train.hpp>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: train_until DATA NEW_FOLDER AP50\n";
    return 2;
  }
  const double goal = std::stod(argv[3]);
  floret::TrainOptions options = floret::options_for("yolov8n");
  options.data = argv[1];
  options.input_size = {160, 160};

  const auto on_epoch = [goal](const floret::EpochReport& report) {
    std::cout << "epoch " << report.epoch;
    for (const floret::LossTerm& term : report.losses) std::cout << ", " << term.name << ' ' << term.value;
    std::cout << '\n';
    const bool has_reached = report.scores && report.scores->all.ap50 >= goal;
    return has_reached ? floret::AfterEpoch::stop : floret::AfterEpoch::go_on;
  };
  const floret::TrainSummary summary = floret::train(options, argv[2], {.on_epoch = on_epoch});
  std::cout << "AP50 " << summary.scores.all.ap50 << " after " << summary.epochs << " epochs\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
