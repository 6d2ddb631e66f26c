#include "matrix/cell/cell_output.h"

#include "base/links.h"
#include "base/sha256.h"
#include "base/text.h"
#include "format/wheel/wheel_name.h"
#include "matrix/record/inputs.h"

namespace kw {
namespace {

std::string distribution_of(const std::string& wheel) {
  return canonical_package_name(WheelName::parse(published_file_name(wheel)).distribution);
}

std::string changed_variables(const Cell& cell, const fs::path& variables_file) {
  Inputs before;
  for (const std::string& line : split_lines(try_read_file(variables_file).value_or(""))) {
    if (const auto parts = split(line, '='); parts.size() == 2) before[parts[0]] = parts[1];
  }
  const std::vector<std::string> names = changed_inputs(before, variable_digests(cell));
  return before.empty() || names.empty() || names.size() > 5 ? ""
                                                             : format(" ({})", join(names, ", "));
}

void copy_debug_files(const fs::path& from, const fs::path& to) {
  make_folders(to);
  for (const fs::path& entry : list_folder(from)) {
    if (fs::is_symlink(entry)) {
      make_link(fs::read_symlink(entry), to / entry.filename());
    } else if (is_folder(entry)) {
      copy_debug_files(entry, to / entry.filename());
    } else {
      copy_bytes_and_mode(entry, to / entry.filename());
    }
  }
}

}  // namespace

Freshness check_freshness(const fs::path& folder, const Cell& cell, const Inputs& inputs,
                          const fs::path& variables_file) {
  std::optional<BuildRecord> record;
  try {
    record = read_record(folder / record_name).build;
  } catch (const Error&) {
    return {};
  }
  std::vector<std::string> changed = changed_inputs(record->inputs, inputs);
  for (std::string& name : changed) {
    if (name == "variables") name += changed_variables(cell, variables_file);
  }
  if (!changed.empty()) return {.reason = format("its {} changed", join(changed, " and "))};
  const fs::path wheel = folder / record->wheel;
  if (!is_file(wheel) || sha256_file(wheel).hex() != record->wheel_sha256)
    return {.reason = "its wheel is missing or altered"};
  if (!is_file(folder / build_info_name))
    return {.reason = format("its {} is missing", build_info_name)};
  return {.record = record};
}

void remember_variables(const Cell& cell, const fs::path& variables_file) {
  std::string text;
  for (const auto& [name, digest] : variable_digests(cell)) text += format("{}={}\n", name, digest);
  write_file(variables_file, text, 0600);
}

void publish(const fs::path& folder, const fs::path& wheel, const fs::path& debug_files,
             const Cell& cell, BuildRecord& record) {
  record.wheel = wheel.filename();
  std::vector<fs::path> earlier = list_folder(folder);
  std::erase_if(earlier, [&](const fs::path& file) {
    return file.extension() != ".whl" || file.filename() == record.wheel;
  });
  for (const fs::path& file : earlier) {
    if (distribution_of(file.filename()) == distribution_of(record.wheel)) continue;
    throw Error(format("{} holds another project's wheel", folder), file.filename(),
                "give each project its own --out, or move that wheel");
  }

  AtomicFile copy(folder / record.wheel);
  record.wheel_sha256 = copy_hashed(wheel, copy.file()).hex();
  record.wheel_size = copy.file().size();

  remove_tree(folder / record_name);
  copy.commit();
  for (const fs::path& file : earlier) remove_tree(file);
  remove_tree(folder / "debug");
  if (is_folder(debug_files)) copy_debug_files(debug_files, folder / "debug");
  write_record(folder, cell, record);
}

}  // namespace kw
