#include "dataset/convert/convert.hpp"

#include <algorithm>
#include <regex>

#include "core/limits.hpp"
#include "core/log.hpp"
#include "dataset/class_names.hpp"
#include "dataset/crowds.hpp"
#include "dataset/descriptor.hpp"
#include "dataset/for_each_image.hpp"
#include "dataset/image_finder.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

/// Annotations usually lie in a folder of that name, beside the images' folder.
fs::path annotation_root(const fs::path& source) {
  const fs::path folder = formats::is_folder(source) ? source : source.parent_path();
  return formats::ascii_lower(folder.filename().string()) == "annotations" ? folder.parent_path() : folder;
}

/// Returns false if the file is of no format that floret knows.
bool read_annotation_file(const fs::path& file, CrowdMeaning crowds, Annotations& annotations) {
  if (formats::extension_of(file) == ".xml") return read_voc(file, annotations);
  const Json root = read_json(file, limits::annotation_bytes);
  return read_coco(root, file, crowds, annotations) || read_labelme(root, file, annotations);
}

Annotations read_annotations(const std::vector<fs::path>& files, const fs::path& class_list, CrowdMeaning crowds) {
  Annotations annotations;
  if (!class_list.empty())
    for (const std::string& name : read_class_list(class_list)) annotations.class_named(name);
  for (const fs::path& file : files) {
    const std::string extension = formats::extension_of(file);
    if (extension != ".xml" && extension != ".json") continue;
    annotations.problems.attempt(file, 0, [&] {
      if (!read_annotation_file(file, crowds, annotations))
        annotations.problems.warn(file, 0, "left out: not Pascal VOC, COCO or LabelMe annotations");
    });
  }
  return annotations;
}

/// VOC and LabelMe have no list of classes. Sorting makes their numbers independent of which file comes first.
void sort_classes(Annotations& annotations) {
  const std::vector<std::string> met = annotations.names;
  std::ranges::sort(annotations.names);
  for (AnnotatedImage& image : annotations.images)
    for (AnnotatedBox& annotated : image.boxes) {
      int& class_id = annotated.box.class_id;
      class_id = std::ranges::lower_bound(annotations.names, met[class_id]) - annotations.names.begin();
    }
}

/// Names are typed anew for each box in LabelImg, so a slip makes a class.
void warn_of_similar_names(const fs::path& source, Annotations& annotations) {
  const std::regex spacing("[ _.-]");
  std::map<std::string, std::string> spellings;
  for (const std::string& name : annotations.names)
    if (const auto [first, is_new] =
            spellings.emplace(formats::ascii_lower(std::regex_replace(name, spacing, "")), name);
        !is_new)
      annotations.problems.warn(source, 0,
                                fmt::format("{} and {} become two classes, though they differ only in case or spacing",
                                            formats::excerpt(first->second), formats::excerpt(name)));
}

/// By the stems in ImageSets/Main/{train,val,test}.txt.
std::map<std::string, std::string> read_image_sets(const fs::path& root, Problems& problems) {
  std::map<std::string, std::string> split_of;
  for (const char* split : split_names) {
    const fs::path file = root / "ImageSets/Main" / (std::string(split) + ".txt");
    const std::string text = formats::is_present(file) ? read_text(file) : "";
    int line = 0;
    for (const std::string_view row : formats::lines_of(text)) {
      ++line;
      fs::path name = formats::written_path(row).filename();
      if (image::is_image_file(name)) name = name.stem();
      if (const std::string& first = split_of.emplace(name, split).first->second; !name.empty() && first != split)
        problems.warn(file, line,
                      fmt::format("{} is also listed for {}, where it stays", formats::excerpt(row), first));
    }
  }
  return split_of;
}

/// Turns annotations into a data set whose samples point at the source's images.
class Conversion {
 public:
  Conversion(Annotations& annotations, fs::path root, const fs::path& image_folder)
      : annotations_(annotations),
        root_(std::move(root)),
        finder_(image_folder),
        image_sets_(read_image_sets(root_, annotations.problems)) {}

  void add_annotated(Dataset& dataset, ExifView view) {
    const std::vector<AnnotatedPhoto> photos = find_photos();
    std::vector<PlacedBoxes> placed = place_boxes(photos, view);
    int clipped = 0;
    for (std::size_t i = 0; i < photos.size(); ++i) {
      const fs::path& image = photos[i].file;
      const AnnotatedImage& annotation = *photos[i].annotation;
      annotations_.problems.append(placed[i].objects.problems);
      if (image.empty()) continue;
      if (const auto [first, is_new] = annotation_of_.emplace(image, annotation.file); !is_new)
        annotations_.problems.error(annotation.file, 0,
                                    fmt::format("{} is also annotated in {}", image.string(), first->second.string()));
      clipped += placed[i].objects.clipped;
      // A file that is named after its photo says nothing of the split.
      const fs::path telling = annotation.has_own_file() ? annotation.file.parent_path() : annotation.file;
      dataset.splits[split_of(image, telling)].push_back(
          {.image = image, .labels = std::move(placed[i].objects.labels), .crowds = std::move(placed[i].crowds)});
    }
    if (clipped > 0) log_info(fmt::format("clipped {} boxes to their images", clipped));
  }

  /// LabelImg and LabelMe save no file for an image without boxes, so there it is background. COCO lists those too.
  void add_unannotated(Dataset& dataset, bool as_background) {
    std::map<fs::path, int> counts;
    std::map<fs::path, int> left_out;
    for (const auto& entry : annotation_of_) counts[entry.first.parent_path()] = 0;
    for (const fs::path& image : finder_.images()) {
      if (annotation_of_.contains(image)) continue;
      if (as_background && counts.contains(image.parent_path())) {
        annotations_.problems.attempt(image, 0, [&] { image::read_image(image); });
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
  std::vector<AnnotatedPhoto> find_photos() {
    std::vector<AnnotatedPhoto> photos(annotations_.images.size());
    std::vector<Problems> problems(photos.size());
    for_each_image("reading", photos.size(), [&](std::size_t i) {
      AnnotatedPhoto& photo = photos[i];
      photo.annotation = &annotations_.images[i];
      if (!problems[i].attempt(photo.annotation->file, 0, [&] { photo.file = finder_.find(*photo.annotation); }))
        return;
      problems[i].attempt(photo.file, 0, [&] {
        const image::UprightImage image = image::read_upright_image(photo.file);
        photo.upright_size = image.pixels.size();
        photo.orientation = image.orientation;
      });
    });
    for (const Problems& found : problems) annotations_.problems.append(found);
    return photos;
  }

  std::string split_of(const fs::path& image, const fs::path& annotation) const {
    if (const auto listed = image_sets_.find(image.stem()); listed != image_sets_.end()) return listed->second;
    for (const fs::path& path : {annotation, image.parent_path()})
      if (std::string split = split_in_path(path.lexically_relative(root_)); !split.empty()) return split;
    return "train";
  }

  Annotations& annotations_;
  fs::path root_;
  ImageFinder finder_;
  std::map<std::string, std::string> image_sets_;
  std::map<fs::path, fs::path> annotation_of_;
};

void write_converted_split(const std::string& split, const std::vector<Sample>& samples, DatasetWriter& writer) {
  std::vector<Sample> copies(samples.size());
  std::ranges::transform(samples, copies.begin(), [&](const Sample& one) { return writer.reserve(split, one.image); });
  for_each_image("copying " + split, samples.size(), [&](std::size_t i) {
    fs::copy_file(samples[i].image, copies[i].image);
    write_file(copies[i].label_file, format_labels(samples[i].labels));
    write_crowds(copies[i].label_file, samples[i].crowds);
  });
}

}  // namespace

WrittenDataset convert_dataset(const fs::path& source, const fs::path& out, const ConvertOptions& options) {
  if (!formats::is_present(source)) reject("cannot find {}", source.string());
  // A link to a file stays where it is, beside its images.
  const fs::path real = formats::is_folder(source)
                            ? fs::canonical(source)
                            : fs::canonical(fs::absolute(source).parent_path()) / source.filename();
  const fs::path root = annotation_root(real);
  const fs::path class_list =
      options.names.empty() && formats::is_present(root / "classes.txt") ? root / "classes.txt" : options.names;
  Annotations annotations = read_annotations(formats::is_folder(real) ? formats::list_files(real) : std::vector{real},
                                             class_list, options.crowds);
  if (annotations.images.empty()) {
    annotations.problems.enforce();
    reject("{} holds no Pascal VOC (.xml), COCO or LabelMe (.json) annotations", source.string());
  }
  const bool is_one_file_each = annotations.images[0].has_own_file();
  if (is_one_file_each && class_list.empty()) sort_classes(annotations);
  warn_of_similar_names(source, annotations);

  Dataset dataset{.descriptor = source, .names = annotations.names, .folders = {real}};
  Conversion conversion(annotations, root, options.images.empty() ? root : fs::absolute(options.images));
  conversion.add_annotated(dataset, options.exif);
  conversion.add_unannotated(dataset, is_one_file_each && formats::is_folder(real));
  if (dataset.names.empty()) annotations.problems.error(source, 0, "the annotations name no class");
  annotations.problems.enforce();

  DatasetWriter writer(out, dataset);
  for (const auto& [split, samples] : dataset.splits) write_converted_split(split, samples, writer);
  return writer.finish();
}

}  // namespace floret::dataset
