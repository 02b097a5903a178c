#include "command.hpp"
#include "data/convert.hpp"
#include "only_positional.hpp"

namespace floret::cli {
namespace {

int run_data_convert(const Arguments& arguments) {
  const fs::path source = only_positional(arguments, "a COCO file or a folder of VOC or COCO files");
  const WrittenDataset written =
      convert_dataset(source, arguments.text("out"), {arguments.text("images", ""), arguments.text("names", "")});
  print_result(arguments, to_json(written), to_table(written));
  return 0;
}

const Registration data_convert_command{
    {"data convert",
     "copy Pascal VOC or COCO annotations into a YOLO data set",
     "SOURCE",
     {{"out", "DIR", "a new or empty folder"},
      {"images", "DIR", "where the images are (default: in and below the source's folder)"},
      {"names", "FILE", "class names, one a line, in the order to number them"}},
     run_data_convert}};

}  // namespace
}  // namespace floret::cli
