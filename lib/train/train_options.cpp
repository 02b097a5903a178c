#include <floret/train_options.hpp>

#include "image/letterbox.hpp"

namespace floret {

void OptimiserOptions::declare(SettingTable& table) {
  table.add("optimiser.kind", kind, {"sgd", "muon"}, "muon orthogonalises the update of each normalised convolution");
  table.add("optimiser.muon_gain", muon_gain, {}, "Muon's learning rate, as a multiple of the rate of the rest");
  table.add("optimiser.muon_decay", muon_decay, {}, "each step shrinks Muon's weights by this times their rate");
  table.add("optimiser.lr", lr, {}, "learning rate of the first epoch");
  table.add("optimiser.final_lr_share", final_lr_share, {0, 1}, "the share of it to which it falls, in a line");
  table.add("optimiser.momentum", momentum, {0, 0.9999}, "Nesterov momentum");
  table.add("optimiser.weight_decay", weight_decay, {}, "for each nominal batch; not on biases or normalisation");
  table.add("optimiser.warmup_epochs", warmup_epochs, {0, 1e6}, "length of the warm-up");
  table.add("optimiser.warmup_min_steps", warmup_min_steps, {}, "its least length, in batches");
  table.add("optimiser.warmup_bias_lr", warmup_bias_lr, {}, "where the biases' rate starts; the others start at 0");
  table.add("optimiser.warmup_momentum", warmup_momentum, {0, 0.9999}, "where the momentum starts");
  table.add("optimiser.nominal_batch", nominal_batch, {1}, "gradients are summed over about this many images");
  table.add("optimiser.clip_norm", clip_norm, {1e-6}, "largest norm of the gradient");
  table.add("optimiser.average_decay", average_decay, {0, 1}, "of the weight average, which is validated and saved");
  table.add("optimiser.average_ramp", average_ramp, {1}, "steps over which that decay rises from 0");
}

SettingTable TrainOptions::settings() {
  SettingTable table;
  table.add("train.data", data, {}, "a data.yaml, or a data set's folder");
  table.add("train.weights", weights, {}, "a .safetensors or .pt file to start from");
  table.add("train.epochs", epochs, {1, 1e6}, "passes over the training images");
  table.add("train.batch", batch, {1, 4096}, "images a step");
  image::declare_input_size(table, "train.imgsz", input_size);
  table.add("train.seed", seed, {}, "decides the initial weights, the order and the augmentation");
  table.add("train.patience", patience, {}, "stop after this many epochs without a better score; 0 never stops");
  table.add("train.freeze", freeze, {}, "keep this many first layers as they are; the backbone has 10");
  table.add("train.val_every", val_every, {1}, "epochs between validations; the last epoch is always validated");
  table.add("train.keep_every", keep_every, {}, "epochs between checkpoints that are kept; 0 keeps none");
  table.add("train.workers", workers, {0, 256},
            "threads that prepare batches ahead; auto is none on the CPU, and up to 16 beside a GPU");
  model.declare(table);
  loss.declare(table);
  optimiser.declare(table);
  augment.declare(table);
  val.declare(table);
  runtime.declare(table);
  return table;
}

TrainOptions TrainOptions::with_hardware_of(const TrainOptions& other) const {
  TrainOptions moved = *this;
  moved.data = other.data;
  moved.workers = other.workers;
  moved.runtime = other.runtime;
  moved.val.cache_gb = other.val.cache_gb;
  return moved;
}

}  // namespace floret
