#include "ops/plan.hpp"

namespace floret::ops {

const Node* Plan::producer(int value) const {
  const auto found =
      std::ranges::find_if(nodes, [&](const Node& node) { return std::ranges::count(node.outputs, value); });
  return found == nodes.end() ? nullptr : &*found;
}

std::vector<const Node*> Plan::readers(int value) const {
  std::vector<const Node*> found;
  for (const Node& node : nodes)
    if (std::ranges::count(node.inputs, value)) found.push_back(&node);
  return found;
}

}  // namespace floret::ops
