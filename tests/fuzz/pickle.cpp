#include "formats/pickle.hpp"

#include <set>

#include "fuzz/bytes.hpp"

void floret::fuzz::test_bytes(std::string_view bytes) {
  const floret::formats::Pickle pickle(bytes);
  // Visiting every value lets the sanitiser see a dangling one.
  std::set<const floret::formats::Pickled*> seen;
  for (std::vector<const floret::formats::Pickled*> open{&pickle.root()}; !open.empty();) {
    const floret::formats::Pickled* value = open.back();
    open.pop_back();
    if (!seen.insert(value).second) continue;
    open.insert(open.end(), value->items.begin(), value->items.end());
    for (const auto& [key, item] : value->entries) open.insert(open.end(), {key, item});
    for (const floret::formats::Pickled* other : {value->state, value->find("model")})
      if (other) open.push_back(other);
  }
  floret::fuzz::require(pickle.root().integer() == pickle.root().number);
}
