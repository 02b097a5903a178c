#include "dataset/convert/coco_results.hpp"

#include <set>

#include "core/limits.hpp"
#include "dataset/convert/coco_fields.hpp"
#include "dataset/labels.hpp"
#include "dataset/sample_index.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

constexpr const char* ids_hint = "give the COCO file that defines the ids as --coco-labels";

using NamesById = std::map<std::string, std::string>;

NamesById names_by_id(const Json& root, const char* list, const char* key) {
  NamesById names;
  for (const Json& entry : coco_field(root, list)) names[coco_text(entry, "id")] = coco_text(entry, key);
  return names;
}

/// What the ids of a results file stand for.
class ResultIds {
 public:
  ResultIds(const Json& entries, const Json& definitions, const std::vector<Sample>& samples,
            const std::vector<std::string>& names)
      : index_(samples), names_(names) {
    if (!definitions.is_null()) {
      images_ = names_by_id(definitions, "images", "file_name");
      classes_ = names_by_id(definitions, "categories", "name");
    } else if (!entries.empty() && !entries[0].contains("category_name")) {
      number_classes(entries);
    }
  }

  std::size_t image_of(const Json& entry) {
    const std::string name = images_.empty() ? coco_text(entry, entry.contains("file_name") ? "file_name" : "image_id")
                                             : coco_meaning(images_, entry, "image_id");
    auto known = found_.find(name);
    if (known == found_.end()) known = found_.emplace(name, index_.find(name)).first;
    const std::optional<std::size_t> image = known->second;
    if (!image)
      reject("this split has no image {}; check --split{}", formats::excerpt(name),
             images_.empty() ? fmt::format(", or {}", ids_hint) : "");
    return *image;
  }

  int class_of(const Json& entry) const {
    const std::string name =
        classes_.empty() ? coco_text(entry, "category_name") : coco_meaning(classes_, entry, "category_id");
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) reject("the data set has no class {}", formats::excerpt(name));
    return static_cast<int>(found - names_.begin());
  }

 private:
  /// YOLOv5 and YOLOv7 count from 0; COCO and Ultralytics count from 1.
  void number_classes(const Json& entries) {
    std::set<std::string> used;
    for (const Json& entry : entries) used.insert(coco_text(entry, "category_id"));
    const bool from_one = used.contains(std::to_string(names_.size()));
    if (from_one == used.contains("0"))
      reject("its category ids do not show whether the {} classes count from 0 or from 1; {}", names_.size(), ids_hint);
    for (std::size_t i = 0; i < names_.size(); ++i) classes_[std::to_string(i + from_one)] = names_[i];
  }

  SampleIndex index_;
  const std::vector<std::string>& names_;
  NamesById images_, classes_;
  std::map<std::string, std::optional<std::size_t>> found_;
};

Json coco_box(const Box& box) { return {box.x1, box.y1, double{box.x2} - box.x1, double{box.y2} - box.y1}; }

}  // namespace

std::vector<std::vector<Detection>> read_coco_results(const CocoResultsFiles& files, const std::vector<Sample>& samples,
                                                      const std::vector<std::string>& names) {
  const auto read = [](const fs::path& file) { return read_json(file, limits::annotation_bytes); };
  const Json root = read(files.detections);
  const Json labels = files.labels.empty() ? Json() : read(files.labels);
  if (!files.labels.empty() && !(labels.contains("images") && labels.contains("categories")))
    reject("{} is not a COCO file: it has no images or no categories", files.labels.string());
  return with_origin(files.detections.string(), [&] {
    const Json& entries = root.contains("annotations") ? root["annotations"] : root;
    if (!entries.is_array()) reject("it must be a list of detections with image_id, category_id, bbox and score");
    ResultIds ids(entries, labels.is_null() && root.contains("images") ? root : labels, samples, names);
    std::vector<std::vector<Detection>> detections(samples.size());
    double farthest = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      with_origin(fmt::format("entry {}", i), [&, &entry = entries[i]] {
        const auto [x1, y1, x2, y2] = coco_corners(entry);
        const double score = coco_number(coco_field(entry, "score"));
        if (x2 < x1 || y2 < y1) reject("its bbox has a negative width or height");
        if (score < 0 || score > 1) reject("its score is {}; it must be from 0 to 1", score);
        farthest = std::max({farthest, x2, y2});
        detections[ids.image_of(entry)].push_back(
            {{float(x1), float(y1), float(x2), float(y2)}, float(score), ids.class_of(entry)});
      });
    }
    if (farthest > 0 && farthest <= farthest_fraction)
      reject("no bbox reaches past {}, so they look like fractions of the image; give x, y, width and height in pixels",
             farthest);
    return detections;
  });
}

std::pair<Json, Json> as_coco(const std::vector<Sample>& samples, std::span<const ImageResult> results,
                              const std::vector<std::string>& names) {
  fs::path root = samples.at(0).image.parent_path();  // the deepest folder that holds all the images
  for (const Sample& sample : samples)
    while (root.has_relative_path() && std::ranges::mismatch(root, sample.image).in1 != root.end())
      root = root.parent_path();

  Json categories = Json::array();
  Json images = Json::array();
  Json annotations = Json::array();
  Json detections = Json::array();
  for (const std::string& name : names) categories.push_back({{"id", categories.size() + 1}, {"name", name}});
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string file = samples[i].image.lexically_proximate(root).string();
    images.push_back({{"id", i + 1}, {"file_name", file}, {"width", results[i].width}, {"height", results[i].height}});
    const auto annotate = [&](const Label& label, int is_crowd) {
      annotations.push_back({{"id", annotations.size() + 1},
                             {"image_id", i + 1},
                             {"category_id", label.class_id + 1},
                             {"bbox", coco_box(label.box)},
                             {"area", label.box.area()},
                             {"iscrowd", is_crowd}});
    };
    for (const Label& label : results[i].truth) annotate(label, 0);
    for (const Label& crowd : results[i].crowds) annotate(crowd, 1);
    for (const auto& [box, score, class_id] : results[i].detections) {
      detections.push_back({{"image_id", i + 1},
                            {"file_name", file},
                            {"category_id", class_id + 1},
                            {"category_name", names[class_id]},
                            {"bbox", coco_box(box)},
                            {"score", score}});
    }
  }
  Json labels{{"info", Json::object()}, {"categories", categories}, {"images", images}, {"annotations", annotations}};
  return std::make_pair(std::move(labels), std::move(detections));
}

}  // namespace floret::dataset
