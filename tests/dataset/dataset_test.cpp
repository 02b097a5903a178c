#include "dataset/dataset.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <atomic>

#include "dataset/descriptor.hpp"
#include "dataset/survey.hpp"
#include "support/datasets.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;

/// Two training images and one for validation, in whichever folders a test chooses.
struct SmallSet : TemporaryFolder {
  void fill(const std::string& train_images = "images/train", const std::string& train_labels = "labels/train",
            const std::string& val_images = "images/val", const std::string& val_labels = "labels/val") const {
    write(train_images + "/a.jpg", test::jpeg(1));
    write(train_labels + "/a.txt", "0 0.5 0.5 0.5 0.5\n");
    write(train_images + "/b.jpg", test::jpeg(2));
    write(train_labels + "/b.txt", "1 0.25 0.25 0.5 0.5\n");
    write(val_images + "/c.jpg", test::jpeg(3));
    write(val_labels + "/c.txt", "0 0.75 0.75 0.5 0.5\n");
  }

  fs::path describe(const std::string& classes = "names: [bud, bloom]") const {
    return write("data.yaml", "train: images/train\nval: images/val\n" + classes);
  }

  static void check_clean(const fs::path& path, const Names& names = {"bud", "bloom"}) {
    const Survey survey = survey_dataset(path, {"train", "val"});
    for (const Problem& problem : survey.problems.all()) FAIL_CHECK(problem.text());
    CHECK(survey.dataset.names == names);
    const auto& train = survey.dataset.splits.at("train");
    const auto& val = survey.dataset.splits.at("val");
    REQUIRE(train.size() == 2);
    REQUIRE(val.size() == 1);
    CHECK(train[0].labels == std::vector<Label>{{{0.25, 0.25, 0.75, 0.75}, 0}});
    CHECK(train[1].labels == std::vector<Label>{{{0, 0, 0.5, 0.5}, 1}});
    CHECK(val[0].labels == std::vector<Label>{{{0.5, 0.5, 1, 1}, 0}});
  }

  std::string warnings() const {
    const Survey survey = survey_dataset(path(), {});
    CHECK(survey.problems.errors() == 0);
    std::string text;
    for (const Problem& problem : survey.problems.all()) text += problem.text() + '\n';
    return text;
  }
};

}  // namespace

TEST_CASE_METHOD(SmallSet, "a descriptor's paths are found from its own folder") {
  fill();
  const std::string paths = GENERATE(
      "train: images/train\nval: images/val", "train:\u00a0images/train\rval: images/val",
      "path: .\ntrain: ./images/train/\nval: images/val\ntest:",
      "path: /moved/away\ntrain: images/train\nvalid: images/val",
      "path: ../datasets/old\ntrain: images/train\nvalidation: images/val",
      "train: /moved/away/images/train\nval: D:\\data\\set\\images\\val",
      "path: images\ntrain: train\nval: [val]\ntest: absent", "\xEF\xBB\xBFtrain: images\\train\r\nval: images\\val\r");
  INFO(paths);
  const fs::path file = write("data.yaml", paths + "\nnames: [bud, bloom]\n");
  check_clean(file);
  check_clean(fs::relative(file));
  check_clean(path());
}

TEST_CASE_METHOD(SmallSet, "a folder that cannot be found is reported with the paths tried") {
  fill();
  write("data.yaml", "path: /moved/away\ntrain: images/train\nval: valid/images\nnc: 2");
  CHECK_THROWS_WITH(read_dataset(path(), {"val"}), ContainsSubstring("data.yaml:3: cannot find valid/images") &&
                                                       ContainsSubstring("/moved/away/valid/images") &&
                                                       ContainsSubstring((path() / "valid/images").string()));
  CHECK_THROWS_WITH(read_dataset(path(), {"test"}), ContainsSubstring("no 'test' split, only train, val"));
  CHECK(read_dataset(path(), {"train"}).splits.size() == 1);
}

TEST_CASE_METHOD(SmallSet, "a missing split is not replaced by other data that ends alike") {
  fill();
  const std::string paths = GENERATE(
      "train: images/train\nval: /mnt/usb/x/images/train", "train: images/train\nval: /mnt/usb/x/images/val",
      "train: images/train\nval: ../other/images/val", "train: images/train\nval: other/images/val",
      "train: ../images/train\nval: /mnt/usb/x/images/val", "train: /old/set/images/train\nval: /mnt/usb/x/images/val",
      "train: /old/set/images/train\nval: E:\\x\\images\\train",
      "path: /old/set\nval: /mnt/usb/x/images/val\ntrain: images/train", "nc: 2\nval: /mnt/usb/x/images/train",
      "nc: 2\nval: [images/val, /mnt/usb/x/images/val]");
  INFO(paths);
  write("data.yaml", paths + "\nnames: [bud, bloom]");
  CHECK_THROWS_WITH(read_dataset(path(), {"val"}),
                    ContainsSubstring("data.yaml:2: cannot find") && ContainsSubstring("may be other data"));
}

TEST_CASE_METHOD(SmallSet, "a set that moved as a whole is still found") {
  fill("train/images", "train/labels", "valid/images", "valid/labels");
  write("test/images/d.jpg", test::jpeg(4));
  write("test/labels/d.txt", "0 0.5 0.5 0.5 0.5");
  const auto [paths, tested] = GENERATE(table<std::string, std::string>({
      {"train: buds-1/train/images\nval: buds-1/valid/images\ntest: ../test/images", "d.jpg"},
      {"train: /content/b/train/images\nval: /content/b/valid/images\ntest: ../test/images", "d.jpg"},
      {"path: /content/b\ntrain: train/images\nval: valid/images\ntest: ../test/images", "d.jpg"},
      {"path: /content/b/\ntrain: ../train/images\nval: ../valid/images\ntest: ../test/images", "d.jpg"},
      {"path: ../datasets/b\ntrain: train/images\nval: valid/images\ntest: valid/images", "c.jpg"},
      {"train: C:\\B\\train\\images\nval: c:/b/valid/images\ntest: C:\\B\\valid\\images", "c.jpg"},
  }));
  INFO(paths);
  check_clean(write("data.yaml", paths + "\nnames: [bud, bloom]"));
  CHECK(read_dataset(path(), {"test"}).splits.at("test").at(0).image.filename() == tested);
}

TEST_CASE_METHOD(SmallSet, "a missing test split stops only what needs it") {
  fill();
  write("data.yaml", "train: /old/images/train\nval: /old/images/val\ntest: /mnt/usb/images/val\nnames: [bud, bloom]");
  check_clean(path());
  CHECK_THROWS_WITH(read_dataset(path(), {"test"}), ContainsSubstring("may be other data"));
}

TEST_CASE_METHOD(SmallSet, "a missing image of a list is not replaced by a training image") {
  fill();
  write("train.txt", "/old/set/images/train/a.jpg");
  write("val.txt", "/mnt/usb/x/images/train/a.jpg");
  for (const std::string train : {"images/train", "train.txt"}) {
    write("data.yaml", "val: val.txt\nnc: 2\ntrain: " + train);
    CHECK_THROWS_WITH(read_dataset(path(), {"val"}),
                      ContainsSubstring("val.txt:1: cannot find this image in /mnt/usb/x"));
  }
  write("val.txt", "# moved with train.txt\n\"/old/set/images/train/b.jpg\"");
  CHECK(read_dataset(path(), {"val"}).splits.at("val").at(0).image.filename() == "b.jpg");
}

TEST_CASE_METHOD(SmallSet, "a path of 2,000 parts is refused") {
  fill();
  std::string deep;
  for (int i = 0; i < 2000; ++i) deep += "/a";
  write("data.yaml", "train: " + deep + "\nval: val.txt\nnc: 2");
  write("val.txt", deep + ".jpg");
  CHECK_THROWS_WITH(read_dataset(path(), {"train"}), ContainsSubstring("2001 parts, but the limit is 100"));
  CHECK_THROWS_WITH(read_dataset(path(), {"val"}), ContainsSubstring("val.txt:1: the path"));
}

TEST_CASE_METHOD(SmallSet, "class names in a legacy code page are refused, but not comments") {
  fill();
  const std::string gbk = "\xBA\xEC\xBB\xA8";
  check_clean(describe("names: [bud, bloom]  # " + gbk));
  CHECK_THROWS_WITH(read_dataset(describe("names: [bud, " + gbk + "]"), {}),
                    ContainsSubstring("data.yaml:3: a class name is not UTF-8"));
  write("classes.txt", "bud\r\n" + gbk + "\r\n");
  CHECK_THROWS_WITH(read_dataset(describe(""), {}), ContainsSubstring("classes.txt: a class name is not UTF-8"));
}

TEST_CASE_METHOD(SmallSet, "a huge second label file is refused unread") {
  fill();
  fs::resize_file(write("images/train/a.txt", ""), 2ULL << 30U);
  CHECK_THROWS_WITH(read_dataset(describe(), {"train"}), ContainsSubstring("a.txt: 2147483648 bytes"));
}

TEST_CASE_METHOD(SmallSet, "Roboflow's export reads, unless its paths have two meanings") {
  fill("set/train/images", "set/train/labels", "set/valid/images", "set/valid/labels");
  write("set/README.roboflow.txt", "exported");
  write("set/data.yaml", "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: ['bud', 'bloom']");
  check_clean(path() / "set");
  CHECK(read_dataset(path() / "set", {}).splits.size() == 2);
  CHECK_THROWS_WITH(read_dataset(path() / "set", {"test"}), ContainsSubstring("cannot find ../test/images"));
  write("train/images/z.jpg", test::jpeg(4));
  CHECK_THROWS_WITH(read_dataset(path() / "set", {"train"}), ContainsSubstring("could mean"));
}

TEST_CASE_METHOD(SmallSet, "names may be a list, a map or a count") {
  fill();
  check_clean(describe("nc: 2\nnames:\n  1: bloom\n  0: bud"));
  check_clean(describe("names: [7, 红花]"), {"7", "红花"});
  check_clean(describe("names: [no, 1.50]"), {"no", "1.50"});
  check_clean(describe("nc: 3"), {"0", "1", "2"});
  check_clean(describe(""), {"0", "1"});
  CHECK(read_dataset(path(), {"val"}).names.size() == 2);
}

TEST_CASE_METHOD(SmallSet, "a faulty descriptor is refused with its line") {
  fill();
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"nc: 3\nnames: [a, b]", "data.yaml:3: nc is 3, but names has 2"},
      {"names: {1: a, 2: b}", "data.yaml:3: names lacks class 0"},
      {"names: [a, [b]]", "class 1's name must be plain text"},
      {"names: a", "must be a list"},
      {"names:\n  0: a\n  1:", "class 1's name is missing"},
      {"names:\n\t0: a", "indent with spaces"},
      {"nc: 2000000000", "from 1 to 100000"},
      {"valid: images/train", "data.yaml:3: val is given twice"},
      {"kpt_shape: [17, 2]", "keypoint"},
      {"names: [a, b", "not valid YAML"},
      {"names: " + std::string(50000, '['), "nested"},
      {"#" + std::string(1 << 20, ' '), "the limit is 1 MiB"},
  }));
  CHECK_THROWS_WITH(read_dataset(describe(text), {"train"}), ContainsSubstring(cause));
}

TEST_CASE_METHOD(SmallSet, "a split may be folders, lists of paths, or both") {
  fill();
  write("lists/a.txt", "\xEF\xBB\xBF.\\images\\train\\a.jpg\r\n\r\n");
  write("lists/b.txt", "../images/train/b.jpg\n");
  write("val.txt", "C:\\old\\images\\val\\c.jpg");
  check_clean(write("data.yaml", "train: [lists/b.txt, lists/a.txt]\nval: val.txt\nnames: [bud, bloom]"));
  write("data.yaml", "train: [images/train, lists/a.txt]\nval: val.txt\nnc: 2");
  CHECK_THAT(warnings(), ContainsSubstring("a.jpg: listed more than once"));
  write("val.txt", "images/val/c.jpg\nimages/val/gone.jpg");
  CHECK_THROWS_WITH(read_dataset(path(), {"val"}), ContainsSubstring("val.txt:2: cannot find"));
}

TEST_CASE_METHOD(SmallSet, "reading runs no download key and writes nothing") {
  fill();
  describe("names: [bud, bloom]\ndownload: touch " + (path() / "ran").string());
  const auto count = [&] { return std::distance(fs::recursive_directory_iterator(path()), {}); };
  const auto before = count();
  visit_images(read_dataset(path(), {}), [](auto&&...) {});
  CHECK(count() == before);
}

TEST_CASE_METHOD(SmallSet, "LabelImg's folders read without a descriptor") {
  fill("train", "train", "Validation", "Validation");
  write("train/classes.txt", "bud\r\nbloom\r\n");
  write("Validation/classes.txt", "bud\n");
  check_clean(path());
  write("Validation/classes.txt", "bloom\nbud\n");
  CHECK_THROWS_WITH(read_dataset(path(), {"val"}), ContainsSubstring("class 0 is 'bud' here but 'bloom'"));
}

TEST_CASE_METHOD(SmallSet, "a class list that contradicts the descriptor is a warning") {
  fill();
  describe();
  write("labels/train/classes.txt", "bloom\nbud\n");
  CHECK_THAT(warnings(), ContainsSubstring("class 0 is 'bloom' here but 'bud'"));
}

TEST_CASE_METHOD(SmallSet, "Make Sense's export reads, with missing and empty label files counted apart") {
  for (const char* name : {"1670577347.002843", "1670577347.1", "2", "3"})
    write("images/" + std::string(name) + ".jpg", test::jpeg(1));
  write("labels/1670577347.002843.txt", "2 0.5 0.5 0.1 0.1");
  write("labels/2.txt", "");
  const Survey survey = survey_dataset(path(), {});
  CHECK(survey.problems.all().empty());
  CHECK(survey.dataset.names == Names{"0", "1", "2"});
  CHECK(survey.dataset.splits.at("train").at(0).labels.size() == 1);
  CHECK(survey.counts.at("train").missing_labels == 2);
  CHECK(survey.counts.at("train").empty_labels == 1);
  CHECK_THROWS_WITH(read_dataset(path(), {"train", "val"}), ContainsSubstring("floret data split"));
}

TEST_CASE_METHOD(SmallSet, "a split without labels shows where they were sought") {
  fill("images/train", "labels/train", "images/val", "annotations/val");
  CHECK_THROWS_WITH(read_dataset(describe(), {"val"}),
                    ContainsSubstring("no labels") && ContainsSubstring((path() / "labels/val").string()));
}

TEST_CASE_METHOD(SmallSet, "files that go unused are listed") {
  fill();
  write("labels/train/field2/lost.txt", "0 0.5 0.5 0.1 0.1");
  write("images/train/phone.HEIC", "x");
  write("images/train/a.png", "x");
  CHECK_THAT(warnings(), ContainsSubstring("lost.txt: left out a label file that has no image") &&
                             ContainsSubstring("phone.HEIC: left out") && ContainsSubstring("a.png: shares"));
}

TEST_CASE_METHOD(SmallSet, "two different label files for one image are an error") {
  fill();
  write("images/train/a.txt", read_file(path() / "labels/train/a.txt"));
  check_clean(describe());
  write("images/train/a.txt", "1 0.5 0.5 0.1 0.1");
  CHECK_THROWS_WITH(read_dataset(path(), {"train"}), ContainsSubstring("gives other labels"));
}

TEST_CASE_METHOD(SmallSet, "odd paths and clutter change nothing") {
  const std::string root = "红花 [2024] (1)/";
  fill(root + "images/train", root + "labels/train", root + "images/val", root + "labels/val");
  for (const char* name : {"images/train/._a.jpg", "labels/train/._a.txt", "images/.DS_Store", "images/val/Thumbs.db",
                           "images/train/__MACOSX/a.jpg", "labels/train.cache", "._data.yaml"})
    write(root + name, "\x05\x16");
  fs::rename(path() / root / "images/train/b.jpg", path() / root / "images/train/b.JPG");
  fs::remove(path() / root / "labels/train/b.txt");
  write(root + "labels/train/b.TXT",
        "\xEF\xBB\xBF"
        "1 0.25 0.25 0.5 0.5");
  write(root + "set.yml", "train: images/train\nval: images/val\nnames: [bud, bloom]");
  check_clean(path() / root);
}

TEST_CASE_METHOD(SmallSet, "every bad label and every bad image is named in one go") {
  fill();
  write("images/train/a.jpg", test::jpeg(1).substr(0, 900));
  write("images/val/c.jpg", "");
  std::atomic<int> visited = 0;
  CHECK_THROWS_WITH(
      visit_images(read_dataset(describe(), {}), [&](auto&&...) { ++visited; }),
      ContainsSubstring("a.jpg: the image is truncated") && ContainsSubstring("c.jpg: the file is empty"));
  CHECK(visited == 1);
  write("labels/train/a.txt", "0 0.5 0.5 0.1 0.1\n0 50 50 10 10\n5 0.5 0.5 0.1 0.1");
  write("labels/val/c.txt", "0 nan 0.5 0.1 0.1");
  CHECK_THROWS_WITH(read_dataset(path(), {}), ContainsSubstring("3 errors") && ContainsSubstring("a.txt:2:") &&
                                                  ContainsSubstring("a.txt:3:") && ContainsSubstring("c.txt:1:"));
}

TEST_CASE_METHOD(SmallSet, "a label edited at the same length and time is seen") {
  fill();
  check_clean(describe());
  const auto time = fs::last_write_time(path() / "labels/val/c.txt");
  fs::last_write_time(write("labels/val/c.txt", "1 0.75 0.75 0.5 0.5\n"), time);
  CHECK(read_dataset(path(), {"val"}).splits.at("val").at(0).labels.at(0).class_id == 1);
}

TEST_CASE_METHOD(SmallSet, "class names stay text through a written descriptor") {
  fill();
  const Names names{"<b>", "say \"hi\"", "a,b", "=1+1", "null", "no", "007", "a: b # c", "红花", " x\\y\n"};
  check_clean(write("data.yaml", format_descriptor(names, {"train", "val"})), names);
}

TEST_CASE("cherry has its published counts") {
  const Survey survey = survey_dataset(test::shared_file("data/cherry"), {});
  CHECK(survey.problems.errors() == 0);
  CHECK(survey.counts.at("train").images == 640);
  CHECK(survey.counts.at("train").boxes == 5452 - 2);  // two rows have a side of zero
  CHECK(survey.problems.all().size() == 2);
  CHECK(survey.counts.at("val").images == 192);
  CHECK(survey.counts.at("val").boxes == 1409);
}

}  // namespace floret::dataset
