#include "release/merge/merge.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "format/wheel/record_file.h"
#include "format/zip/zip_records.h"
#include "model/merged_tests.h"
#include "release/merge/merged_metadata.h"
#include "release/merge/shared_kernels.h"

namespace kw {

namespace {

void write_merged(const fs::path& path, const WheelName& name,
                  const std::vector<PlannedFile>& files, const Wheel& model,
                  const WriteOptions& options) {
  const ZipEntry& pattern = *model.zip().find(model.dist_info() + "/WHEEL");
  const auto output_for = [&](const PlannedFile& file) {
    OutputMember member{.entry = file.member != nullptr ? *file.member->entry : pattern,
                        .member = file.member != nullptr ? file.member->entry : nullptr};
    const bool has_version =
        file.name.starts_with(".data/") || file.name.starts_with(".dist-info/");
    member.entry.name =
        has_version ? format("{}-{}{}", name.distribution, name.version, file.name) : file.name;
    if (std::ranges::any_of(file.name, [](char letter) { return (letter & 0x80) != 0; }))
      member.entry.flags |= zip::flag_utf8;
    if (file.member == nullptr && contains(file.name, ".so"))
      member.entry.external_attributes = std::uint32_t{S_IFREG | 0755} << 16;
    if (file.contents) member.set_contents(*file.contents);
    if (options.time) set_member_time(member.entry, *options.time);
    return member;
  };
  const auto zip_of = [&](const PlannedFile& file) {
    return &(file.input != nullptr && !file.contents ? file.input->wheel() : model).zip();
  };

  make_folders(options.folder);
  AtomicFile out(path);
  ZipWriter writer(out.file());
  std::vector<OutputMember> members = collect(files, output_for);
  for (std::size_t from = 0, to = 0; from < files.size(); from = to) {
    while (to < files.size() && zip_of(files[to]) == zip_of(files[from])) ++to;
    write_members(*zip_of(files[from]), std::span(members).subspan(from, to - from), writer, {},
                  options.threads);
  }
  std::vector<RecordRow> rows;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& digest = files[i].contents ? members[i].sha256 : files[i].member->sha256;
    rows.push_back(
        {members[i].entry.name, record_hash(digest.value()), std::to_string(members[i].size())});
  }
  OutputMember record = output_for({.name = ".dist-info/RECORD"});
  rows.push_back({.path = record.entry.name});
  record.set_text(format_record(rows));
  write_members(model.zip(), {&record, 1}, writer, {}, 1);
  writer.finish();
  out.commit();
}

// A record's tests count only for the bytes that it names.
void carry_tests(const MergeRequest& request, const fs::path& merged) {
  std::vector<TestRun> runs;
  for (const fs::path& wheel : request.wheels) {
    const auto build = request.read_build(wheel.parent_path());
    if (build && !build->tests.empty() && build->wheel_sha256 == sha256_file(wheel).hex())
      std::ranges::copy(build->tests, std::back_inserter(runs));
  }
  if (!runs.empty()) add_merged_tests(merged, sha256_file(merged).hex(), runs);
}

}  // namespace

std::string MergeReport::text() const {
  std::string text = format("{}\n  serves {}\n  {}, where its {} wheel{} had {}, the largest {}\n",
                            output, manifest.describe(), format_size(size), manifest.cells.size(),
                            manifest.cells.size() == 1 ? "" : "s", format_size(total_size),
                            format_size(largest_size));
  for (const std::string& note : notes) text += format("  note: {}\n", note);
  return text;
}

std::string MergeReport::json() const {
  return dump_json({{"schema", 1},
                    {"output", output.native()},
                    {"serves", manifest.describe()},
                    {"size", size},
                    {"total_size", total_size},
                    {"largest_size", largest_size},
                    {"notes", notes}});
}

MergeReport merge_wheels(const MergeRequest& request) {
  const std::vector<MergeInput> inputs =
      read_merge_inputs(request.wheels, request.read_build, request.output.threads);
  MergePlan plan = plan_merge(inputs, request.options);
  const MergedMetadata metadata = merge_metadata(inputs, plan.notes);
  MergeReport report{.output = request.output.folder / metadata.name.str()};
  for (const fs::path& wheel : request.wheels) {
    if (std::error_code missing; fs::equivalent(wheel, report.output, missing))
      throw Error::usage(format("the new wheel would replace {}", wheel),
                         "inputs are never changed", "choose another folder with -w");
  }
  share_kernels(metadata.name.distribution, request.output.threads, plan);
  for (const auto& [name, text] :
       {std::pair<std::string, std::string>{merged_manifest_name, plan.manifest.json()},
        {"METADATA", metadata.metadata},
        {"WHEEL", metadata.wheel_file}})
    plan.files.push_back({.name = ".dist-info/" + name, .contents = Splice(bytes_of(text))});
  std::ranges::stable_partition(
      plan.files, [](const PlannedFile& file) { return !file.name.starts_with(".dist-info/"); });
  write_merged(report.output, metadata.name, plan.files, inputs.front().wheel(), request.output);
  carry_tests(request, report.output);

  for (const MergeInput& input : inputs) {
    report.total_size += input.wheel().zip().file().size();
    report.largest_size = std::max(report.largest_size, input.wheel().zip().file().size());
  }
  report.size = fs::file_size(report.output);
  report.manifest = std::move(plan.manifest);
  report.notes = std::move(plan.notes);
  return report;
}

}  // namespace kw
