#include "eval/gpu/head_run.hpp"

#include "eval/gpu/plan_runner.hpp"
#include "kernels/suppress.hpp"
#include "ops/visits.hpp"
#include "plan/passes.hpp"

namespace floret::eval::gpu {
namespace {

/// A graph's sizes are fixed, so boxes on demand always compute one patch for this many cells. That leaves under a
/// third of the branch's arithmetic, and room for some forty targets on the finest level at 640 px.
constexpr int cells_per_slot = 16;
/// On a smaller level the extra launches cost more than the arithmetic that they save.
constexpr int least_cells_on_demand = 3000;

static_assert(kernels::most_anchors == anchors_per_level);

}  // namespace

HeadPlan::HeadPlan(ops::RecordedPlan& prepared, const nn::Head& head, const device::Runtime& runtime)
    : recorded(prepared),
      grid(nn::cell_grid(prepared.input_width(), prepared.input_height(), head.strides())),
      layout(head.layout()),
      slots(grid.level_count) {
  for (std::size_t output = 0; output < prepared.outputs.size(); ++output)
    branches.push_back(plan::detach_branch(prepared, output));
  anchor_sizes = head.anchor_sizes();
  if (!layout.has_box_maps() || !runtime.graphs) return;
  for (int level = 0; level < grid.level_count; ++level) {
    const int cells = grid.levels[level].width * grid.levels[level].height;
    if (cells >= least_cells_on_demand) slots[level] = cells / cells_per_slot;
  }
}

Tensor HeadPlan::run_branch(std::size_t output, Tensor map) const {
  for (const plan::Node& conv : branches[output]) map = run_conv(recorded, conv, map, conv.geometry.padding);
  return map;
}

bool HeadPlan::overflows(const kernels::ImageCounts& counts) const {
  for (int level = 0; level < grid.level_count; ++level)
    if (counts.passing_cells[level] > slots[level]) return true;
  return false;
}

HeadRun::HeadRun(const HeadPlan& head, const Exchange& exchange, const Tensor& input, bool every_class, bool dense)
    : head_(head),
      exchange_(exchange),
      batch_(input.size(0)),
      device_(input.device()),
      every_class_(every_class),
      dense_(dense),
      main_(device::current_stream(device_)),
      keys_(ops::room_for<kernels::RankKey>(std::int64_t{batch_} * head.capacity(every_class), device_)),
      levels_(head.grid.level_count) {}

HeadRun::~HeadRun() {
  device::wait_in_destructor([this] { join(); });
}

void HeadRun::on_side_stream(int number, const std::function<void()>& work) {
  const c10::Stream side = device::side_stream(main_, number);
  device::order_after(side, main_);
  forks_.push_back(side);
  const c10::StreamGuard guard(side);
  work();
}

void HeadRun::join() {
  for (const c10::Stream side : forks_) device::order_after(main_, side);
  forks_.clear();
}

void HeadRun::start_branches(int output, const Tensor& map) {
  const int level = output % head_.grid.level_count;
  const bool is_box_branch = head_.layout.has_box_maps() && output < head_.grid.level_count;
  Level& maps = levels_[level];
  (is_box_branch ? maps.box_input : maps.score_input) = map;
  if (is_on_demand(level)) {
    if (!maps.box_input.defined() || !maps.score_input.defined()) return;
    on_side_stream(output, [&] {
      score(level);
      maps.boxes = boxes_on_demand(level);
    });
  } else if (is_box_branch) {
    on_side_stream(output, [&] { maps.boxes = head_.run_branch(level, map); });
  } else {
    on_side_stream(output, [&] { score(level); });
  }
}

kernels::CandidateKeys HeadRun::candidates() const {
  return {ops::elements<kernels::RankKey>(keys_), head_.capacity(every_class_), exchange_.counts()};
}

template <class T>
kernels::LevelLogits<T> HeadRun::logits_of(int level) const {
  const int anchors = head_.layout.predictions_per_cell;
  kernels::LevelLogits<T> logits{.cells = head_.grid.levels[level],
                                 .classes = head_.classes(),
                                 .anchors = anchors,
                                 .scores = ops::map_of<T>(levels_[level].scores),
                                 .bins = head_.layout.box_channels / 4};
  if (!head_.layout.has_anchor_boxes) return logits;
  for (int anchor = 0; anchor < anchors; ++anchor)
    std::ranges::copy(head_.anchor_sizes[level * anchors + anchor], logits.anchor_sizes[anchor]);
  return logits;
}

void HeadRun::score(int level) {
  Level& maps = levels_[level];
  const std::size_t first_score_branch = head_.branches.size() - head_.grid.level_count;
  maps.scores = head_.run_branch(first_score_branch + level, maps.score_input);
  const std::int64_t predictions =
      batch_ * maps.scores.size(2) * maps.scores.size(3) * head_.layout.predictions_per_cell;
  maps.passes = ops::room_for<bool>(predictions, device_);
  ops::with_element_type(maps.scores, [&]<class T>(T) {
    ops::launch_on_gpu(device_, predictions,
                       kernels::ScorePredictions<T>{logits_of<T>(level), exchange_.limits(), every_class_, candidates(),
                                                    ops::elements<bool>(maps.passes)});
  });
  if (head_.slots[level] > 0) list_cells(level);  // in the dense form too, which learns so when it is not needed
}

void HeadRun::list_cells(int level) {
  Level& maps = levels_[level];
  const int area = maps.passes.numel() / batch_;
  maps.cell_of_slot = ops::room_for<int>(batch_ * head_.slots[level], device_);
  maps.slot_of_cell = ops::room_for<int>(maps.passes.numel(), device_);
  ops::launch_blocks_on_gpu(device_, batch_,
                            kernels::ListCells{ops::elements<bool>(maps.passes), level, area, head_.slots[level],
                                               ops::elements<int>(maps.cell_of_slot),
                                               ops::elements<int>(maps.slot_of_cell), exchange_.counts()});
}

/// The branch runs without padding on a patch round each listed cell, which shrinks to that cell's logits.
Tensor HeadRun::boxes_on_demand(int level) const {
  const std::vector<plan::Node>& convs = head_.branches[level];
  const Tensor features = ops::with_pixel_pitch(levels_[level].box_input);
  kernels::Patches patches{ops::elements<int>(levels_[level].cell_of_slot), head_.slots[level], 0,
                           ops::shape_of(features.sizes())};
  for (const plan::Node& conv : convs) patches.radius += conv.geometry.padding;
  const int side = 2 * patches.radius + 1;
  Tensor maps = ops::empty_map({batch_ * patches.slots, features.size(1), side, side}, features.options());
  ops::with_element_type(maps, [&]<class T>(T) {
    ops::visit_on_gpu(device_, maps.sizes(),
                      kernels::GatherPatches<T>{patches, ops::map_of<T>(features), ops::map_of<T>(maps)});
    for (const plan::Node& conv : convs) {
      maps = run_conv(head_.recorded, conv, maps, 0);
      patches.radius -= conv.geometry.padding;
      if (patches.radius > 0)
        ops::visit_on_gpu(device_, maps.sizes(), kernels::ClearBeyondMap<T>{patches, ops::map_of<T>(maps)});
    }
  });
  return maps;
}

void HeadRun::finish() {
  join();
  const int most_ranked = head_.most_ranked(every_class_);
  const Tensor ranked = ops::room_for<Detection>(std::int64_t{batch_} * most_ranked, device_);
  ops::launch_blocks_on_gpu(device_, batch_ * kernels::SortCandidates::blocks_per_image,
                            kernels::SortCandidates{candidates()});
  ops::with_element_type(levels_[0].scores, [&]<class T>(T) {
    kernels::RankCandidates<T> kernel{
        {}, head_.grid.level_count, candidates(), ops::elements<Detection>(ranked), most_ranked};
    for (int level = 0; level < head_.grid.level_count; ++level) {
      kernels::LevelLogits<T>& logits = kernel.levels[level];
      logits = logits_of<T>(level);
      if (levels_[level].boxes.defined()) logits.boxes = ops::map_of<T>(levels_[level].boxes);
      if (!is_on_demand(level)) continue;
      logits.slot_of_cell = ops::elements<int>(levels_[level].slot_of_cell);
      logits.slots = head_.slots[level];
    }
    ops::launch_on_gpu(device_, std::int64_t{batch_} * kernel.candidates.capacity, kernel);
  });
  ops::launch_blocks_on_gpu(device_, batch_,
                            kernels::Suppress{ops::elements<Detection>(ranked), most_ranked, exchange_.limits(),
                                              exchange_.counts(), exchange_.boxes(), batch_});
}

}  // namespace floret::eval::gpu
