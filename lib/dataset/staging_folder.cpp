#include "dataset/staging_folder.hpp"

#include "core/error.hpp"

namespace floret::dataset {
namespace {

/// create_output_folder overlooks a name of this form, and readers of data sets skip it.
constexpr const char* staging_name = ".dataset.partial";
/// Present once every entry is whole. An entry that the staging folder then lacks has been moved out of it.
constexpr const char* publishing_mark = "publishing";

fs::path as_existing_folder(const fs::path& folder) {
  std::error_code absent;
  if (!fs::is_directory(folder, absent)) create_output_folder(folder);
  return folder;
}

}  // namespace

StagingFolder::StagingFolder(const fs::path& folder, std::vector<std::string> entries)
    : folder_(folder), path_(folder / staging_name), entries_(std::move(entries)), lock_(as_existing_folder(folder)) {
  if (!lock_.try_lock())
    reject("another command is writing into {}; wait for it, or choose another folder", folder_.string());
  take_back_half_published();
  create_output_folder(folder_);
  fs::remove_all(path_);
  std::error_code error;
  fs::create_directory(path_, error);
  if (error) reject("cannot write into the folder {}: {}", folder_.string(), error.message());
}

StagingFolder::~StagingFolder() {
  std::error_code ignored;  // the next command clears what is left
  if (!fs::exists(path_ / publishing_mark, ignored)) fs::remove_all(path_, ignored);
}

void StagingFolder::publish() {
  write_file(path_ / publishing_mark, "");
  for (const std::string& entry : entries_) fs::rename(path_ / entry, folder_ / entry);
  sync_folder(folder_);
  fs::remove_all(path_);
}

void StagingFolder::take_back_half_published() {
  // Once the last entry is out, the results are whole and belong to the user.
  if (!fs::exists(path_ / publishing_mark) || !fs::exists(path_ / entries_.back())) return;
  for (const std::string& entry : entries_)
    if (!fs::exists(path_ / entry) && fs::exists(folder_ / entry)) fs::rename(folder_ / entry, path_ / entry);
  fs::remove(path_ / publishing_mark);
}

}  // namespace floret::dataset
