#include <caffe2/serialize/inline_container.h>

#include "support/tensors.hpp"

namespace floret::test {
namespace {

/// A copy of a .pt file, with each `from` in its pickle replaced.
fs::path with_edited_pickle(const fs::path& source, const fs::path& target, const std::string& from,
                            const std::string& to) {
  caffe2::serialize::PyTorchStreamReader reader(source.string());
  caffe2::serialize::PyTorchStreamWriter writer(target.string());
  for (const std::string& name : reader.getAllRecords()) {
    if (!name.starts_with("data")) continue;
    const auto [data, size] = reader.getRecord(name);
    std::string bytes(static_cast<const char*>(data.get()), size);
    if (name == "data.pkl") bytes.replace(bytes.find(from), from.size(), to);
    writer.writeRecord(name, bytes.data(), bytes.size());
  }
  writer.writeEndOfFile();
  return target;
}

}  // namespace

TEST_CASE("a weights file keeps all that is needed to run it") {
  const floret::TemporaryFolder folder;
  nn::Weights weights = golden_weights("wed");
  weights.names = {"红花", "=<a>,\"b\"", "3"};
  weights.input_size = {640, 480};
  weights.confidence = 0.375;
  weights.write(folder / "w");
  const nn::Weights read = nn::Weights::read(folder / "w");
  CHECK(read.names == weights.names);
  CHECK(read.input_size == weights.input_size);
  CHECK(read.confidence == 0.375);
  CHECK(read.model.to_json() == weights.model.to_json());
  for (const auto& [name, tensor] : read.build()->state()) CHECK(tensor.equal(weights.tensors.at(name)));
}

TEST_CASE("an empty, truncated, foreign or newer weights file is refused with the cause") {
  const floret::TemporaryFolder folder;
  golden_weights("v8").write(folder / "w");
  const std::string bytes = read_file(folder / "w");
  const auto read = [&](const std::string& contents) { return nn::Weights::read(folder.write("bad", contents)); };
  CHECK_THROWS_WITH(read(""), ContainsSubstring("empty"));
  CHECK_THROWS_WITH(read(bytes.substr(0, bytes.size() - 1)), ContainsSubstring("truncated"));
  CHECK_THROWS_WITH(read(bytes.substr(0, 100)), ContainsSubstring("truncated"));
  CHECK_THROWS_WITH(read("<html>Not found</html>"), ContainsSubstring("neither"));
  CHECK_THROWS_WITH(nn::Weights::read(source_file("tests/golden/v8_weights.safetensors")),
                    ContainsSubstring("not written by floret"));
  nn::TensorFile newer = nn::TensorFile::parse(bytes);
  newer.set_format("weights", 3);
  newer.write(folder / "newer");
  CHECK_THROWS_WITH(nn::Weights::read(folder / "newer"), ContainsSubstring("version is 3"));
}

TEST_CASE("a truncated, hostile or foreign .pt file is refused with the cause") {
  const floret::TemporaryFolder folder;
  const fs::path source = source_file("tests/golden/tiny_v8_last.pt");
  const auto read_edited = [&](const std::string& from, const std::string& to) {
    return nn::Weights::read(with_edited_pickle(source, folder / "edited.pt", from, to));
  };
  CHECK(read_edited("bloom", "BLOOM").names[1] == "BLOOM");
  CHECK_THROWS_WITH(read_edited("\nC2f\n", "\nC3k2\n"), ContainsSubstring("layer 2 is a C3k2"));
  CHECK_THROWS_WITH(read_edited("\nDetect\n", "\nSegment\n"), ContainsSubstring("Segment"));
  CHECK_THROWS_WITH(read_edited("\nSiLU\n", "\nReLU\n"), ContainsSubstring("ReLU"));
  CHECK_THROWS_WITH(read_edited("collections\nOrderedDict\n", "os\nsystem\n"), ContainsSubstring("os.system"));
  CHECK_THROWS_WITH(nn::Weights::read(folder.write("cut.pt", read_file(source).substr(0, 400000))),
                    ContainsSubstring("truncated"));
}

TEST_CASE("a large file that is not weights is refused before it is read") {
  const floret::TemporaryFolder folder;
  for (const auto& [start, cause] : {std::pair{"RIFF....AVI ", "neither"}, {"PK\x03\x04", "the limit is"}}) {
    fs::resize_file(folder.write("large", start), std::uintmax_t{1} << 36);  // sparse, and more than memory holds
    CHECK_THROWS_WITH(nn::Weights::read(folder / "large"), ContainsSubstring(cause));
  }
}

}  // namespace floret::test
