#include "repair/apply.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "format/zip/zip_member.h"
#include "repair/sbom.h"

namespace kw {
namespace {

constexpr std::uint64_t max_sbom_size = std::uint64_t{4} << 20;

// Installers rewrite "#!python" to the environment's interpreter.
std::string launcher_for(const std::string& member) {
  return format(
      "#!python\n"
      "import os\nimport sys\n\n"
      "program = \"{}\"\n"
      "for folder in sys.path:\n"
      "    if os.path.isfile(os.path.join(folder, program)):\n"
      "        os.execv(os.path.join(folder, program), sys.argv)\n"
      "sys.exit(program + \" is not installed\")\n",
      replace_all(member, "\"", "\\\""));
}

struct Patch {
  FileEdit edit;
  std::shared_ptr<const ByteSource> file;
};

Patch make_patch(const ZipReader& zip, const Survey& survey, const BinaryPlan& step) {
  const Binary& binary = *step.binary;
  try {
    if (binary.entry) {
      const MemberSource source(zip, zip.entries()[*binary.entry],
                                survey.scans[*binary.entry].index);
      return {.edit = patch_elf(source, binary.elf, step.changes)};
    }
    const auto file = std::make_shared<FileSource>(binary.file);
    return {patch_elf(*file, binary.elf, step.changes), file};
  } catch (const Error& error) {
    throw error.within(
        format("cannot patch {}", binary.entry ? binary.member : binary.file.native()));
  }
}

void move_script(const BinaryPlan& step, FileEdit edit, WheelDraft& draft) {
  const OutputMember original = draft.member(step.binary->member);
  draft.member(step.binary->member).set_text(launcher_for(step.member));
  OutputMember& moved = draft.add(step.member, 0755);
  moved.member = original.member;
  moved.index = original.index;
  moved.edit = std::move(edit);
}

void add_sbom(const Wheel& wheel, const RepairPlan& plan, const fs::path& root, WheelDraft& draft) {
  const std::string name = wheel.dist_info() + "/" + sbom_member;
  const ZipEntry* earlier = wheel.zip().find(name);
  const std::string text =
      make_sbom(wheel.name(), plan,
                earlier != nullptr ? read_member(wheel.zip(), *earlier, max_sbom_size) : "", root);
  (earlier != nullptr ? draft.member(name) : draft.add(name, 0644)).set_text(text);
}

}  // namespace

void apply_plan(const Wheel& wheel, const Analysis& analysis, const RepairPlan& plan,
                const RepairOptions& options, unsigned threads, WheelDraft& draft) {
  std::vector<Patch> patches(plan.binaries.size());
  parallel_for(patches.size(), threads, [&](std::size_t i) {
    patches[i] = make_patch(wheel.zip(), analysis.survey, plan.binaries[i]);
  });
  for (std::size_t i = 0; i < patches.size(); ++i) {
    const BinaryPlan& step = plan.binaries[i];
    if (patches[i].file) {
      OutputMember& library = draft.add(step.member, 0755);
      library.file = patches[i].file;
      library.edit = std::move(patches[i].edit);
    } else if (step.member != step.binary->member) {
      move_script(step, std::move(patches[i].edit), draft);
    } else {
      draft.member(step.member).edit = std::move(patches[i].edit);
    }
  }
  for (const std::string& member : plan.dropped_members) draft.remove(member);
  if (std::ranges::any_of(patches, [](const Patch& patch) { return patch.file != nullptr; })) {
    add_sbom(wheel, plan, fs::canonical(options.search.sysroot.value_or("/")), draft);
  }
  if (options.update_tags) draft.set_platform_tags(plan.platform_tags);
}

}  // namespace kw
