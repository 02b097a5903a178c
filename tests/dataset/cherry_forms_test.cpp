#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "dataset/survey.hpp"
#include "image/image.hpp"
#include "support/files.hpp"

namespace floret::dataset {

TEST_CASE("cherry's validation split has the same boxes in every ordinary form") {
  struct Form {
    std::string descriptor, images, labels, start, row;
  };
  // A row's arguments are the class, cx, cy, w and h, and then the left, top, right and bottom.
  const Form form =
      GENERATE(Form{"path: C:\\old\r\nvalid: images\\val\r\nnc: 2", "images/val", "labels/val", "\xEF\xBB\xBF",
                    "{0}.0\t{1:e}\t{2:e}\t{3:e}\t{4:e}\r\n \r\n"},
               Form{"val: ../valid/images\nnames: {0: 樱桃, 1: 81}", "valid/images", "valid/labels", "",
                    "\n{0},{1},{2},{3},{4},0.9"},
               Form{"val: 樱桃 [1]\nnames: [a, b]", "樱桃 [1]", "樱桃 [1]", "", "{0} {5} {6} {7} {2} {1} {8}\n"},
               Form{"val: [list.txt]\nnc: 2", "images", "labels", "", "{0} {1} {2} {3} {4}\n{0} {1} {2} {3} {4}\n"});
  INFO(form.descriptor);

  const fs::path cherry = fs::absolute(test::shared_file("data/cherry"));
  const TemporaryFolder folder;
  fs::create_directories(folder / form.images);
  std::string list;
  for (const fs::path& image : image::list_images(cherry / "images/val")) {
    const std::string stem = image.stem();
    fs::create_symlink(image, folder / form.images / (stem + ".JPG"));
    list += fmt::format(".\\images\\{}.JPG\r\n", stem);
    std::istringstream rows(read_file(cherry / "labels/val" / (stem + ".txt")));
    std::string text = form.start;
    for (double c = 0, x = 0, y = 0, w = 0, h = 0; rows >> c >> x >> y >> w >> h;)
      text += fmt::format(fmt::runtime(form.row), c, x, y, w, h, x - w / 2, y - h / 2, x + w / 2, y + h / 2);
    if (!text.empty()) folder.write(fs::path(form.labels) / (stem + ".txt"), text);
  }
  folder.write("list.txt", list);

  const Survey saved = survey_dataset(folder.write("data.yaml", form.descriptor), {"val"});
  const Dataset clean = read_dataset(cherry, {"val"});
  CHECK(saved.problems.errors() == 0);
  CHECK(saved.counts.at("val").boxes == 1409);
  CHECK(
      std::ranges::equal(saved.dataset.splits.at("val"), clean.splits.at("val"), {}, &Sample::labels, &Sample::labels));
}

}  // namespace floret::dataset
