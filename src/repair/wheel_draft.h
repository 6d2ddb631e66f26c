// A new wheel as a list of changes to an old one, and the single pass that writes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/variables.h"
#include "format/wheel/wheel.h"
#include "format/zip/zip_rewrite.h"
#include "format/zip/zip_scan.h"

namespace kw {

struct WriteOptions {
  fs::path folder;
  // With a level, every member is compressed anew.
  std::optional<int> level;
  // Compress the members that are stored as they are.
  bool deflates_stored = false;
  // Every member's time, in seconds since 1970. By default each keeps its own.
  std::optional<std::uint64_t> time;
  unsigned threads = 1;
  // Of a command with several wheels: all its inputs, and the input of each output so far.
  std::vector<fs::path> inputs;
  std::map<fs::path, fs::path> written_from;

  // With this machine's cores, and SOURCE_DATE_EPOCH.
  static WriteOptions for_folder(const fs::path& folder, const Variables& variables);
};

class WheelDraft {
 public:
  // `scans` has one element for each entry of the wheel. Both must outlive this.
  WheelDraft(const Wheel& wheel, const std::vector<MemberScan>& scans);

  // Members go by their names in the old wheel. The references last until the next add or remove.
  OutputMember& member(std::string_view name);
  // Dated like the WHEEL file, so that the result does not depend on the clock.
  OutputMember& add(const std::string& name, std::uint32_t permissions);
  void remove(std::string_view name);

  // These keep the file name, the metadata files and the folders' names in step.
  void set_platform_tags(const std::vector<std::string>& tags);
  // An empty label removes the local version.
  void set_local_version(const std::string& label);

  // Where it would be written. Throws if installers would refuse that name, or if it is taken by
  // an input or by another input's output.
  fs::path target(const WriteOptions& options) const;

  // Writes RECORD last, and returns the new file. Adds a warning if the old RECORD was wrong.
  fs::path write(const WriteOptions& options, std::vector<std::string>& warnings);

 private:
  void set_text(const std::string& name, const std::string& old_text, const std::string& text);
  std::string renamed(const std::string& member) const;
  const MemberScan& scan_of(const OutputMember& member) const;
  std::vector<RecordRow> old_rows(std::vector<std::string>& warnings) const;

  const Wheel* wheel_;
  const std::vector<MemberScan>* scans_;
  WheelName name_;
  std::string stated_version_;
  std::vector<OutputMember> members_;
  bool changed_ = false;
};

// `label` as a valid, normalised local version. Throws a usage error if it cannot be one.
std::string normal_label(const std::string& label);

}  // namespace kw
