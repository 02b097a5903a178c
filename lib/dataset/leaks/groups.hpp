#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace floret::dataset {

/// Disjoint sets of the items 0 … count − 1. A group is named by its lowest item.
class Groups {
 public:
  explicit Groups(std::size_t count = 0) : parent_(count) { std::iota(parent_.begin(), parent_.end(), 0); }

  int of(int item) {
    while (parent_[item] != item) {
      parent_[item] = parent_[parent_[item]];
      item = parent_[item];
    }
    return item;
  }

  void join(int a, int b) {
    const int first = of(a);
    const int second = of(b);
    parent_[std::max(first, second)] = std::min(first, second);
  }

  int count() const {
    int groups = 0;
    for (int item = 0; item < std::ssize(parent_); ++item) groups += parent_[item] == item;
    return groups;
  }

 private:
  std::vector<int> parent_;
};

}  // namespace floret::dataset
