#include <floret/settings.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/text.hpp"

namespace floret {
using Catch::Matchers::ContainsSubstring;

TEST_CASE("settings parse, print and refuse by their declaration") {
  int epochs = 100;
  bool p2 = false;
  std::optional<double> gain;
  std::string box = "ciou";
  SettingTable table;
  table.add("train.epochs", epochs, {1}, "");
  table.add("model.p2", p2, "");
  table.add("loss.gain", gain, {0, 10}, "");
  table.add("loss.box", box, {"ciou", "siou"}, "");

  table.assign("model.p2=True");
  table.assign("loss.box=siou");
  table.apply(Json::parse(R"({"train": {"epochs": 3}, "loss.gain": 1e-1})"), "recipe");
  CHECK(table.values() ==
        Json::parse(R"({"train": {"epochs": 3}, "model": {"p2": true}, "loss": {"gain": 0.1, "box": "siou"}})"));
  table.assign("loss.gain=auto");
  CHECK_FALSE(gain);

  CHECK_THROWS_WITH(table.assign("train.epoch=1"), ContainsSubstring("did you mean 'train.epochs'"));
  CHECK_THROWS_WITH(table.assign("p2=true"), ContainsSubstring("did you mean 'model.p2'"));
  CHECK_THROWS_WITH(table.assign("train.epochs=2.5"), "train.epochs is 2.5; it must be an integer ≥ 1");
  CHECK_THROWS_WITH(table.assign("train.epochs=1e12"), ContainsSubstring("an integer"));
  CHECK_THROWS_WITH(table.assign("loss.box=giou"), ContainsSubstring("one of ciou, siou"));
  epochs = 0;
  CHECK_THROWS_WITH(table.check(), ContainsSubstring("train.epochs is 0"));
}

TEST_CASE("tables align wide characters and defuse control characters") {
  CHECK(format_table({{"class", "AP"}, {"红花", "0.5"}, {"\x1b", "1"}}) == "class   AP\n红花   0.5\n\\x1b     1\n");
}

}  // namespace floret
