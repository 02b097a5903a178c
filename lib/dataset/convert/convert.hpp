#pragma once

#include "dataset/convert/annotation_frames.hpp"
#include "dataset/dataset_writer.hpp"

namespace floret::dataset {

struct ConvertOptions {
  fs::path images;  ///< Where to seek the images; by default in and below the source's folder.
  fs::path names;   ///< A list of class names, one a line, that fixes their numbers.
  ExifView exif = ExifView::automatic;
  CrowdMeaning crowds = CrowdMeaning::automatic;
};

/// Copies a COCO file, or a folder of COCO, Pascal VOC or LabelMe files, into a YOLO data set. Every problem is listed
/// before anything is written.
WrittenDataset convert_dataset(const fs::path& source, const fs::path& out, const ConvertOptions& options = {});

}  // namespace floret::dataset
