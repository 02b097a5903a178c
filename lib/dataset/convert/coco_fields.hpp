#pragma once

// Reading the fields of a COCO file's entries. Each function throws InputError, naming what is wrong.

#include <array>

#include "core/error.hpp"
#include "core/json.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {

const Json& coco_field(const Json& entry, const char* key);

/// Ids and names come as text or as numbers, and 7, 7.0 and "7" are one id.
std::string coco_text(const Json& entry, const char* key);

double coco_number(const Json& value);

/// The number under `key`, or 0 if the key is missing or null.
double coco_number_or_zero(const Json& entry, const char* key);

/// What the id under `key` stands for.
template <class Meaning>
const Meaning& coco_meaning(const std::map<std::string, Meaning>& known, const Json& entry, const char* key) {
  const auto found = known.find(coco_text(entry, key));
  if (found == known.end()) reject("{} {} is not defined", key, formats::excerpt(coco_text(entry, key)));
  return found->second;
}

/// The corners of the entry's bbox.
std::array<double, 4> coco_corners(const Json& entry);

}  // namespace floret::dataset
