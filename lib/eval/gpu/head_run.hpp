#pragma once

#include "device/streams.hpp"
#include "eval/gpu/exchange.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval::gpu {

/// A head's convolutions, taken out of a plan, and what decoding them needs.
struct HeadPlan {
  /// Takes each output's own run of convolutions out of a prepared plan, which must outlive this. If the runtime has
  /// graphs, the box maps of fine levels are computed only at the cells that pass.
  HeadPlan(ops::RecordedPlan& prepared, const nn::Head& head, const device::Runtime& runtime);

  int classes() const { return layout.row_length - layout.first_class; }
  /// How many candidates an image can have.
  int capacity(bool every_class) const {
    return grid.cell_count * layout.predictions_per_cell * (every_class ? classes() : 1);
  }
  int most_ranked(bool every_class) const { return std::min(capacity(every_class), runtime::max_candidates); }
  /// Whether more cells passed than boxes on demand have room for.
  bool overflows(const kernels::ImageCounts& counts) const;

  Tensor run_branch(std::size_t output, Tensor map) const;

  const ops::RecordedPlan& recorded;
  kernels::CellGrid grid;
  plan::HeadLayout layout;
  Anchors anchor_sizes;                           ///< In cells; empty if the head has no anchor boxes
  std::vector<std::vector<plan::Node>> branches;  ///< In the order of the plan's outputs
  std::vector<int> slots;                         ///< For boxes on demand, by level; 0 where there are none
};

/// One batch's way from the head's inputs to its boxes. Each branch runs on a side stream, beside the rest of the plan.
class HeadRun {
 public:
  /// Call it after the exchange's upload. With `dense`, every cell's box is computed.
  HeadRun(const HeadPlan& head, const Exchange& exchange, const Tensor& input, bool every_class, bool dense);
  HeadRun(const HeadRun&) = delete;
  HeadRun& operator=(const HeadRun&) = delete;
  ~HeadRun();

  /// Takes an output of the plan, by its position, and starts the branches that have all they need.
  void start_branches(int output, const Tensor& map);

  /// Joins the branches, and leaves the suppressed boxes in the exchange.
  void finish();

 private:
  /// Nothing here is freed before the join, since the allocator knows only the stream that made a tensor.
  struct Level {
    Tensor score_input, box_input;
    Tensor scores, boxes;
    Tensor passes, cell_of_slot, slot_of_cell;
  };

  void on_side_stream(int number, const std::function<void()>& work);
  void join();
  void score(int level);
  void list_cells(int level);
  Tensor boxes_on_demand(int level) const;
  bool is_on_demand(int level) const { return head_.slots[level] > 0 && !dense_; }
  kernels::CandidateKeys candidates() const;

  template <class T>
  kernels::LevelLogits<T> logits_of(int level) const;

  const HeadPlan& head_;
  const Exchange& exchange_;
  int batch_;
  at::Device device_;
  bool every_class_, dense_;
  c10::Stream main_;
  Tensor keys_;
  std::vector<Level> levels_;
  std::vector<c10::Stream> forks_;
};

}  // namespace floret::eval::gpu
