// An open wheel: its archive, its name, and the files of its .dist-info folder.
#pragma once

#include <optional>
#include <string>

#include "format/wheel/metadata_file.h"
#include "format/wheel/record_file.h"
#include "format/wheel/wheel_name.h"
#include "format/zip/zip_reader.h"

namespace kw {

class Wheel {
 public:
  // Throws Error unless the file has a wheel's name, is a sound archive, and has exactly one
  // top-level .dist-info folder with METADATA and WHEEL. Whether these agree is left to the caller.
  explicit Wheel(const fs::path& path);

  const ZipReader& zip() const { return zip_; }
  // As it was published, which a download may have changed.
  const WheelName& name() const { return name_; }
  // Such as "pkg-1.0.dist-info", without a slash.
  const std::string& dist_info() const { return dist_info_; }
  const MetadataFile& metadata() const { return metadata_; }
  const MetadataFile& wheel_file() const { return wheel_file_; }
  // Nothing if there is no RECORD. Throws if it is malformed.
  std::optional<std::vector<RecordRow>> read_record() const;

  // Adds to metadata() those that it lacks. The archive stays as it is.
  void add_requirements(const std::vector<std::string>& requirements);
  bool has_added_requirements() const { return has_added_requirements_; }

 private:
  WheelName name_;
  ZipReader zip_;
  std::string dist_info_;
  MetadataFile metadata_;
  MetadataFile wheel_file_;
  bool has_added_requirements_ = false;
};

}  // namespace kw
