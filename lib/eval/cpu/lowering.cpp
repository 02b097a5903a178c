#include "eval/cpu/lowering.hpp"

#include "core/error.hpp"
#include "eval/plan_executor.hpp"

namespace floret::eval::cpu {
namespace {

using plan::Node;
using plan::Op;

class Lowering {
 public:
  Lowering(const ops::RecordedPlan& plan, at::ScalarType type, const nn::ActivationRanges& ranges)
      : plan_(plan), float_type_(type), conv_type_(ranges.empty() ? type : at::kByte), ranges_(ranges) {}

  LoweredPlan run() && {
    for (const Node& node : plan_.nodes)
      if (node.op == Op::concat) choose_homes(node);
    const Place input = new_place(0, at::kByte);
    for (const Node& node : plan_.nodes) emit(node);

    std::vector<Place> outputs;
    outputs.reserve(plan_.outputs.size());
    for (const int value : plan_.outputs)
      outputs.push_back(fetch(value, is_precise(value) ? at::kFloat : float_type_, true));
    program_.link(input, outputs);
    LoweredPlan lowered{.input = program_.view(input)};
    for (const Place& output : outputs) lowered.outputs.push_back(program_.view(output));
    lowered.program = std::move(program_);
    return lowered;
  }

 private:
  /// The run of channels in a concatenation where a value is best written.
  struct Home {
    int concat, first;
  };

  void choose_homes(const Node& concat) {
    int first = 0;
    for (std::size_t i = 0; i < concat.inputs.size(); ++i) {
      // Where both halves of a value follow each other, the whole of it belongs there.
      const Node* part = plan_.producer(concat.inputs[i]);
      const Node* next = i + 1 < concat.inputs.size() ? plan_.producer(concat.inputs[i + 1]) : nullptr;
      const bool is_whole = part && next && part->op == Op::slice && next->op == Op::slice &&
                            part->inputs == next->inputs && part->first_channel < next->first_channel;
      homes_.emplace(is_whole ? part->inputs[0] : concat.inputs[i], Home{concat.outputs[0], first});
      first += plan_.channels(concat.inputs[i]);
    }
  }

  /// Logits and DySample's offsets, which are not rounded.
  bool is_precise(int value) const {
    const auto readers = plan_.readers(value);
    return std::ranges::all_of(
               readers, [&](const Node* node) { return node->op == Op::dysample && node->inputs[1] == value; }) &&
           plan_.producer(value)->op == Op::conv && plan_.producer(value)->activation == Activation::none;
  }

  at::ScalarType stored_type(int value) const {
    if (is_precise(value)) return at::kFloat;
    const bool is_joined = plan_.producer(value)->op == Op::concat;  // its parts keep their own quantisation
    const auto takes_bytes = [&](const Node* node) {
      if (is_joined) return node->op == Op::conv && is_pointwise(*node);
      return node->op != Op::module && node->op != Op::add && node->op != Op::affine && node->op != Op::dysample;
    };
    return std::ranges::all_of(plan_.readers(value), takes_bytes) && !plan_.is_output(value) ? conv_type_ : float_type_;
  }

  Quantisation quantisation(int value) const {
    if (value == 0) return {1 / 255.F, 0};
    if (ranges_.empty()) return {};
    const Node& node = *plan_.producer(value);
    if (node.op == Op::slice || node.op == Op::max_pool || node.op == Op::upsample) return quantisation(node.inputs[0]);
    const auto range = ranges_.find(plan_.values[value].name);
    if (range == ranges_.end()) reject("the int8 calibration has no range for {}", plan_.values[value].name);
    return Quantisation::covering(range->second);
  }

  std::vector<Quantisation> channel_quantisations(int value) const {
    const Node* node = plan_.producer(value);
    const bool by_part = node && node->op == Op::concat && stored_type(value) == at::kByte;
    std::vector<Quantisation> channels;
    for (const int part : by_part ? node->inputs : std::vector{value})
      channels.insert(channels.end(), plan_.channels(part), quantisation(part));
    return channels;
  }

  Place new_place(int value, at::ScalarType type) {
    const std::vector<std::int64_t>& shape = plan_.values[value].shape;
    return places_[value].emplace_back(
        program_.allocate({type, int(shape[2]), int(shape[3]), int(shape[1]), 0, quantisation(value)}));
  }

  Place joined_place(int concat) {
    return places_[concat].empty() ? new_place(concat, stored_type(concat)) : places_[concat].front();
  }

  /// Where to write a value: at its home if the kernel can write there.
  Place destination(int value, at::ScalarType type, bool needs_dense) {
    const auto home = homes_.find(value);
    if (needs_dense || home == homes_.end() || stored_type(home->second.concat) != type) return new_place(value, type);
    const Place place =
        joined_place(home->second.concat).channels(home->second.first, plan_.channels(value), quantisation(value));
    return places_[value].emplace_back(place);
  }

  void add_copy(const Place& from, const Place& to) {
    program_.add_step([](const std::vector<MapView>& maps) { copy_map(maps[0], maps[1]); }, {from, to});
  }

  /// A place of that type that holds the value, which is copied there if there is none yet.
  Place fetch(int value, at::ScalarType type, bool needs_dense) {
    for (const Place& place : places_.at(value))
      if (place.view.type == type && (place.view.is_dense() || !needs_dense)) return place;
    const Place from = places_.at(value).front();
    Place to = new_place(value, type);
    add_copy(from, to);
    return to;
  }

  at::ScalarType present_type(int value) const { return places_.at(value).front().view.type; }

  void emit(const Node& node) {
    const int input = node.inputs[0];
    const int output = node.outputs[0];
    if (node.op == Op::conv) return emit_conv(node);
    if (node.op == Op::concat) return emit_concat(node);
    if (node.op == Op::slice) {
      places_[output] = {
          places_.at(input).front().channels(node.first_channel, plan_.channels(output), quantisation(output))};
    } else if (node.op == Op::max_pool) {
      const Place from = fetch(input, present_type(input), true);
      program_.add_step(make_max_pool(node.radius, from.view), {from, new_place(output, from.view.type)});
    } else if (node.op == Op::upsample) {
      const Place from = fetch(input, stored_type(output), false);
      program_.add_step([](const std::vector<MapView>& maps) { upsample_map(maps[0], maps[1]); },
                        {from, destination(output, from.view.type, false)});
    } else {
      emit_through_aten(node);
    }
  }

  void emit_conv(const Node& node) {
    const bool needs_dense = needs_dense_maps(node, conv_type_);
    std::vector<Place> places{fetch(node.inputs[0], conv_type_, needs_dense)};
    if (node.inputs.size() > 1) places.push_back(fetch(node.inputs[1], present_type(node.inputs[1]), needs_dense));
    // A value that a dense reader follows is copied either way, and is better not scattered first.
    const auto wants_dense = [&](const Node* reader) {
      return reader->op == Op::max_pool || (reader->op == Op::conv && needs_dense_maps(*reader, conv_type_));
    };
    const int output = node.outputs[0];
    places.push_back(destination(output, stored_type(output),
                                 needs_dense || std::ranges::any_of(plan_.readers(output), wants_dense)));
    std::vector<MapView> views(places.size());
    std::ranges::transform(places, views.begin(), &Place::view);
    program_.add_step(make_conv(node, views, channel_quantisations(node.inputs[0])), places);
  }

  void emit_concat(const Node& node) {
    const Place whole = joined_place(node.outputs[0]);
    int first = 0;
    for (const int part : node.inputs) {
      const Place from = places_.at(part).front();
      const Place to = whole.channels(first, plan_.channels(part), quantisation(part));
      if (from.buffer != to.buffer || from.first != to.first) add_copy(from, to);
      first += plan_.channels(part);
    }
  }

  void emit_through_aten(const Node& node) {
    std::vector<Place> places;
    places.reserve(node.inputs.size() + 1);
    for (const int input : node.inputs)
      places.push_back(fetch(input, present_type(input) == at::kByte ? float_type_ : present_type(input), true));
    places.push_back(destination(node.outputs[0], stored_type(node.outputs[0]), false));
    const auto kernel = [&plan = plan_, &node, type = float_type_](const std::vector<MapView>& maps) {
      std::vector<Tensor> inputs(maps.size() - 1);
      std::transform(maps.begin(), maps.end() - 1, inputs.begin(), [](const MapView& map) { return map.tensor(); });
      const Tensor result = ops::to_nhwc(run_node(plan, node, inputs)).to(type).contiguous();
      const MapView& to = maps.back();
      copy_map({type, to.height, to.width, to.channels, to.channels, {}, static_cast<std::byte*>(result.data_ptr())},
               to);
    };
    program_.add_step(kernel, places);
  }

  const ops::RecordedPlan& plan_;
  at::ScalarType float_type_, conv_type_;
  const nn::ActivationRanges& ranges_;
  Program program_;
  std::map<int, Home> homes_;
  std::map<int, std::vector<Place>> places_;  ///< Each value's copies; the first is where it was written
};

}  // namespace

LoweredPlan lower(const ops::RecordedPlan& plan, at::ScalarType type, const nn::ActivationRanges& int8_ranges) {
  return Lowering(plan, type, int8_ranges).run();
}

}  // namespace floret::eval::cpu
