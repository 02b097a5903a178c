#include "data/convert.hpp"

#include <algorithm>
#include <regex>

#include "core/error.hpp"
#include "core/log.hpp"
#include "data/class_names.hpp"
#include "data/descriptor.hpp"
#include "data/for_each_image.hpp"
#include "data/image.hpp"
#include "data/image_finder.hpp"
#include "data/paths.hpp"
#include "data/tokens.hpp"

namespace floret {
namespace {

/// Annotations usually lie in a folder of that name, beside the images' folder.
fs::path annotation_root(const fs::path& source) {
  const fs::path folder = is_folder(source) ? source : source.parent_path();
  return ascii_lower(folder.filename().string()) == "annotations" ? folder.parent_path() : folder;
}

Annotations read_annotations(const std::vector<fs::path>& files, const fs::path& class_list) {
  Annotations annotations;
  if (!class_list.empty())
    for (const std::string& name : read_class_list(class_list)) annotations.class_named(name);
  for (const fs::path& file : files) {
    const std::string extension = extension_of(file);
    if (extension != ".xml" && extension != ".json") continue;
    annotations.problems.attempt(file, 0, [&] {
      if (!(extension == ".xml" ? read_voc : read_coco)(file, annotations))
        annotations.problems.warn(file, 0, "left out: neither Pascal VOC nor COCO detection annotations");
    });
  }
  return annotations;
}

/// VOC has no list of classes. Sorting makes their numbers independent of which file comes first.
void sort_classes(Annotations& annotations) {
  const std::vector<std::string> met = annotations.names;
  std::ranges::sort(annotations.names);
  for (AnnotatedImage& image : annotations.images)
    for (StatedBox& box : image.boxes)
      box.class_id = std::ranges::lower_bound(annotations.names, met[box.class_id]) - annotations.names.begin();
}

/// Names are typed anew for each box in LabelImg, so a slip makes a class.
void warn_of_similar_names(const fs::path& source, Annotations& annotations) {
  const std::regex spacing("[ _.-]|\xC2\xA0");
  std::map<std::string, std::string> spellings;
  for (const std::string& name : annotations.names)
    if (const auto [first, is_new] = spellings.emplace(ascii_lower(std::regex_replace(name, spacing, "")), name);
        !is_new)
      annotations.problems.warn(source, 0,
                                fmt::format("{} and {} become two classes, though they differ only in case or spacing",
                                            excerpt(first->second), excerpt(name)));
}

/// By the stems in ImageSets/Main/{train,val,test}.txt.
std::map<std::string, std::string> read_image_sets(const fs::path& root, Problems& problems) {
  std::map<std::string, std::string> split_of;
  for (const char* split : split_names) {
    const fs::path file = root / "ImageSets/Main" / (std::string(split) + ".txt");
    const std::string text = is_present(file) ? read_text(file) : "";
    int line = 0;
    for (const std::string_view row : lines_of(text)) {
      ++line;
      fs::path name = written_path(row).filename();
      if (is_image_file(name)) name = name.stem();
      if (const std::string& first = split_of.emplace(name, split).first->second; !name.empty() && first != split)
        problems.warn(file, line, fmt::format("{} is also listed for {}, where it stays", excerpt(row), first));
    }
  }
  return split_of;
}

ImageLabels to_fractions(const AnnotatedImage& annotation, const fs::path& image) {
  ImageLabels result;
  cv::Size2d size;
  if (!result.problems.attempt(image, 0, [&] { size = read_image(image).size(); })) return result;
  if (const cv::Size2d stated = annotation.size; !stated.empty() && stated != size) {
    const std::string sizes = fmt::format("{} is {}x{} upright but was annotated at {}x{}", image.filename().string(),
                                          size.width, size.height, stated.width, stated.height);
    if ((stated.width - stated.height) * (size.width - size.height) < 0)
      result.problems.error(annotation.file, 0, sizes + "; the tool may have ignored its EXIF orientation");
    else
      result.problems.warn(annotation.file, 0, sizes + "; its boxes are scaled to fit");
    size = stated;
  }
  std::vector<StatedBox> boxes = annotation.boxes;
  for (StatedBox& box : boxes)
    box = {box.x1 / size.width,  box.y1 / size.height, box.x2 / size.width,
           box.y2 / size.height, box.class_id,         box.line};
  // One COCO file covers many images, so there the image says where the problem is.
  return admit_boxes(boxes, extension_of(annotation.file) == ".xml" ? annotation.file : image, result.problems);
}

/// Turns annotations into a data set whose samples point at the source's images.
class Conversion {
 public:
  Conversion(Annotations& annotations, fs::path root, const fs::path& image_folder)
      : annotations_(annotations),
        root_(std::move(root)),
        finder_(image_folder),
        image_sets_(read_image_sets(root_, annotations.problems)) {}

  void add_annotated(Dataset& dataset) {
    const std::vector<AnnotatedImage>& annotated = annotations_.images;
    std::vector<fs::path> images(annotated.size());
    std::vector<ImageLabels> labels(annotated.size());
    for_each_image("reading", annotated.size(), [&](std::size_t i) {
      if (labels[i].problems.attempt(annotated[i].file, 0, [&] { images[i] = finder_.find(annotated[i]); }))
        labels[i] = to_fractions(annotated[i], images[i]);
    });
    int clipped = 0;
    for (std::size_t i = 0; i < annotated.size(); ++i) {
      annotations_.problems.append(labels[i].problems);
      if (images[i].empty()) continue;
      if (const auto [first, is_new] = annotation_of_.emplace(images[i], annotated[i].file); !is_new)
        annotations_.problems.error(
            annotated[i].file, 0,
            fmt::format("{} is also annotated in {}", images[i].string(), first->second.string()));
      clipped += labels[i].clipped;
      dataset.splits[split_of(images[i], annotated[i].file)].push_back({images[i], std::move(labels[i].labels)});
    }
    if (clipped > 0) log_info(fmt::format("clipped {} boxes to their images", clipped));
  }

  /// LabelImg saves no file for an image without boxes, so for VOC such an image is background. COCO lists those too.
  void add_unannotated(Dataset& dataset, bool as_background) {
    std::map<fs::path, int> counts, left_out;
    for (const auto& entry : annotation_of_) counts[entry.first.parent_path()] = 0;
    for (const fs::path& image : finder_.images()) {
      if (annotation_of_.contains(image)) continue;
      if (as_background && counts.contains(image.parent_path())) {
        annotations_.problems.attempt(image, 0, [&] { read_image(image); });
        dataset.splits[split_of(image, {})].push_back({image});
        ++counts[image.parent_path()];
      } else {
        ++left_out[image.parent_path()];
      }
    }
    for (const auto& [folder, count] : counts)
      if (count > 0)
        annotations_.problems.warn(folder, 0, fmt::format("{} images without annotations count as background", count));
    for (const auto& [folder, count] : left_out)
      annotations_.problems.warn(folder, 0, fmt::format("left out {} images that no annotation names", count));
  }

 private:
  std::string split_of(const fs::path& image, const fs::path& annotation) const {
    if (const auto listed = image_sets_.find(image.stem()); listed != image_sets_.end()) return listed->second;
    // A VOC file is named after its photo, which says nothing of the split.
    const fs::path telling = extension_of(annotation) == ".xml" ? annotation.parent_path() : annotation;
    for (const fs::path& path : {telling, image.parent_path()})
      if (std::string split = split_in_path(path.lexically_relative(root_)); !split.empty()) return split;
    return "train";
  }

  Annotations& annotations_;
  fs::path root_;
  ImageFinder finder_;
  std::map<std::string, std::string> image_sets_;
  std::map<fs::path, fs::path> annotation_of_;
};

}  // namespace

WrittenDataset convert_dataset(const fs::path& source, const fs::path& out, const ConvertOptions& options) {
  if (!is_present(source)) reject("cannot find {}", source.string());
  // A link to a file stays where it is, beside its images.
  const fs::path real =
      is_folder(source) ? fs::canonical(source) : fs::canonical(fs::absolute(source).parent_path()) / source.filename();
  const fs::path root = annotation_root(real);
  const fs::path class_list =
      options.names.empty() && is_present(root / "classes.txt") ? root / "classes.txt" : options.names;
  Annotations annotations = read_annotations(is_folder(real) ? list_files(real) : std::vector{real}, class_list);
  if (annotations.images.empty()) {
    annotations.problems.enforce();
    reject("{} holds no Pascal VOC (.xml) or COCO (.json) annotations", source.string());
  }
  const bool is_voc = extension_of(annotations.images[0].file) == ".xml";
  if (is_voc && class_list.empty()) sort_classes(annotations);
  warn_of_similar_names(source, annotations);

  Dataset dataset{.descriptor = source, .names = annotations.names, .folders = {real}};
  Conversion conversion(annotations, root, options.images.empty() ? root : fs::absolute(options.images));
  conversion.add_annotated(dataset);
  conversion.add_unannotated(dataset, is_voc && is_folder(real));
  if (dataset.names.empty()) annotations.problems.error(source, 0, "the annotations name no class");
  annotations.problems.enforce();

  DatasetWriter writer(out, dataset);
  for (const auto& [split, samples] : dataset.splits) writer.copy(split, samples);
  return writer.finish();
}

}  // namespace floret
