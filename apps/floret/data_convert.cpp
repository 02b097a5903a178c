#include "apps/floret/commands.hpp"
#include "apps/floret/only_positional.hpp"
#include "core/error.hpp"
#include "dataset/convert/convert.hpp"
#include "formats/tokens.hpp"

namespace floret::cli {
namespace {

dataset::ExifView exif_view(const std::string& word) {
  if (word == "upright") return dataset::ExifView::upright;
  if (word == "stored") return dataset::ExifView::stored;
  if (word != "auto") reject("--exif is {}; it must be auto, upright or stored", formats::excerpt(word));
  return dataset::ExifView::automatic;
}

dataset::CrowdMeaning crowd_meaning(const std::string& word) {
  if (word == "regions") return dataset::CrowdMeaning::regions;
  if (word == "objects") return dataset::CrowdMeaning::objects;
  if (word != "auto") reject("--iscrowd is {}; it must be auto, regions or objects", formats::excerpt(word));
  return dataset::CrowdMeaning::automatic;
}

int run_data_convert(const Arguments& arguments) {
  const fs::path source = only_positional(arguments, "a COCO file or a folder of VOC, COCO or LabelMe files");
  const dataset::ConvertOptions options{.images = arguments.text("images", ""),
                                        .names = arguments.text("names", ""),
                                        .exif = exif_view(arguments.text("exif", "auto")),
                                        .crowds = crowd_meaning(arguments.text("iscrowd", "auto"))};
  const dataset::WrittenDataset written = dataset::convert_dataset(source, arguments.text("out"), options);
  print_result(arguments, dataset::to_json(written), dataset::to_table(written));
  return 0;
}

}  // namespace

Command data_convert_command() {
  return {"data convert",
          "copy Pascal VOC, COCO or LabelMe annotations into a YOLO data set",
          "SOURCE",
          {{"out", "DIR", "a new or empty folder"},
           {"images", "DIR", "where the images are (default: in and below the source's folder)"},
           {"names", "FILE", "class names, one a line, in the order to number them"},
           {"exif", "VIEW", "how the tool showed photos that EXIF turns: upright or stored (default: auto)"},
           {"iscrowd", "MEANING", "what COCO's iscrowd marks: regions or objects (default: auto)"}},
          run_data_convert};
}

}  // namespace floret::cli
