#include "train/loader.hpp"

#include "dataset/image_cache.hpp"
#include "support/shapes.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("images resident on the device give the batches of images on the host", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const floret::TemporaryFolder folder;
  dataset::ImageCache cache(dataset::read_dataset(write_shapes(folder, 10, 1), {"train"}), 1);
  TrainOptions options{.epochs = 2, .batch = 4, .input_size = {96, 64}};
  options.augment = {
      .close_mosaic = 1, .degrees = 10, .quarter_turn = 0.5, .brightness = 0.5, .noise = 0.5, .occlusion = 0.5};
  const auto criterion = loss::make_loss({}, {8, 16, 32}, options.input_size, {}, at::kCPU);
  const dataset::ImageStore& images = cache.store("train", {dataset::Shrink::stored, options.input_size});
  cache.decode();
  const auto all_batches = [&](const device::Runtime& where) {
    training::Loader loader(options, images, *criterion, where, 0);
    CHECK((loader.resident_bytes() > 0) == where.is_tuned_gpu());
    std::vector<Tensor> tensors;
    for (int i = 0; i < 6; ++i)
      for (const Tensor& tensor : loader.next()) tensors.push_back(tensor.cpu());
    return tensors;
  };
  const std::vector<Tensor> expected = all_batches({at::kCPU, at::kFloat, device::Path::plain});
  const std::vector<Tensor> got = all_batches(runtime);
  CHECK(expected[4].sizes() == at::IntArrayRef{2, 64, 96, 3});
  CHECK_FALSE(expected[0].equal(expected[6]));
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(got[i].equal(expected[i]));
}

}  // namespace floret::test
