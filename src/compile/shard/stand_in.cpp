#include "compile/shard/stand_in.h"

#include <algorithm>

#include "base/process.h"
#include "base/terminal.h"
#include "base/text.h"
#include "compile/drivers/depfile.h"
#include "compile/words.h"
#include "format/elf/new_library.h"

namespace kw::cc {

namespace {

bool has_device_code(const Request& request) {
  const Invocation& invocation = request.invocation;
  return invocation.offloads_to().is_gpu() ||
         (request.driver().dialect() == nullptr &&
          (request.source().ends_with(".cu") || invocation.language == "cu"));
}

bool is_for_library(const Invocation& invocation) {
  return std::ranges::any_of(invocation.words, [](const Word& word) {
    return contains(word.text, "-fPIC") || contains(word.text, "-fpic");
  });
}

// Generators seldom use either.
bool names_python_or_packages(const Request& request) {
  return request.names_path_in(stable_python) || request.names_path_in(stable_site_packages);
}

std::string path_in_source(const Request& request) {
  const fs::path source = absolute_path(request.cwd / request.source());
  return (fs::weakly_canonical(source.parent_path()) / source.filename())
      .lexically_relative(fs::weakly_canonical(request.settings.cell->source));
}

// In a folder that outlives the shard, a later build would take a stand-in for up to date.
bool writes_to_scratch(const Request& request) {
  const CellFolders& cell = request.settings.cell.value();
  const fs::path output = fs::weakly_canonical(request.cwd / request.invocation.output);
  return is_within(output, fs::weakly_canonical(cell.source)) ||
         is_within(output, fs::weakly_canonical(cell.temp));
}

bool may_define_main(const std::string& text) {
  for (auto at = text.find("main"); at != text.npos; at = text.find("main", at + 1)) {
    const bool begins = at == 0 || std::isspace(static_cast<unsigned char>(text[at - 1])) != 0;
    if (begins && trim(std::string_view(text).substr(at + 4, 8)).starts_with('(')) return true;
  }
  return false;
}

std::string empty_object(std::uint16_t machine) {
  using namespace std::string_view_literals;
  struct Object {
    Elf64_Ehdr header;
    Elf64_Shdr sections[4];
    Elf64_Sym null_symbol;
  };
  constexpr std::string_view names = "\0.note.GNU-stack\0.symtab\0.strtab\0"sv;
  const Object object{
      .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                             EV_CURRENT},
                 .e_type = ET_REL,
                 .e_machine = machine,
                 .e_version = EV_CURRENT,
                 .e_shoff = sizeof(Elf64_Ehdr),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = 4,
                 .e_shstrndx = 3},
      .sections = {
          {},
          {.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof(Object), .sh_addralign = 1},
          {17, SHT_SYMTAB, 0, 0, offsetof(Object, null_symbol), sizeof(Elf64_Sym), 3, 1, 8,
           sizeof(Elf64_Sym)},
          {25, SHT_STRTAB, 0, 0, sizeof(Object), names.size(), 0, 0, 1, 0}}};
  return std::string(text_of(bytes_of_record(object))).append(names);
}

}  // namespace

bool claim_for_shard(const CompileShare& share, Request& request) {
  const Invocation& invocation = request.invocation;
  if (invocation.sources.size() != 1 || !writes_to_scratch(request)) return true;
  if (!is_one_of(invocation.phase, "-c --compile -dc --device-c") || invocation.output.empty() ||
      !is_for_library(invocation))
    return true;
  if (!has_device_code(request) && !(share.leaves_host_files && names_python_or_packages(request)))
    return true;

  const std::string path = path_in_source(request);
  // A check writes its file on the spot, and wants no list of its headers.
  if (!share.files.contains(path) && !invocation.depfile.wanted) return true;
  if (may_define_main(try_read_file(request.source()).value_or("main("))) return true;
  // No shard could store it.
  if (!invocation.refusal.empty()) return false;

  const CompileShare::Owners owners = share.owners_of(path);
  request.earlier_milliseconds = owners.milliseconds;
  if (owners.by_arch.empty() || request.driver().dialect() != nullptr)
    return owners.whole == share.index;
  request.owns_arch = [owners, index = share.index](std::uint64_t arch) {
    return owners.of_arch(arch) == index;
  };
  return std::ranges::any_of(owners.by_arch,
                             [&](const auto& owned) { return owned.second == share.index; });
}

void write_stand_in(const CompileShare& share, const Request& request) {
  const fs::path& folder = request.settings.cell->launcher;
  note_event(folder, ShardEvent::left_file);
  if (!has_device_code(request)) note_event(folder, ShardEvent::left_host_file);
  const DepfileRequest& depfile = request.invocation.depfile;
  if (depfile.wanted)
    write_file(absolute_path(depfile.file), format_depfile(depfile, {request.source()}));
  write_file(absolute_path(request.invocation.output), empty_object(share.machine));
}

void note_failure(const CompileShare& share, const Request& request) {
  if (share.files.contains(path_in_source(request)))
    note_event(request.settings.cell->launcher, ShardEvent::compile_failed);
}

bool links_library(const Request& request, const std::vector<std::string>& command) {
  return !request.invocation.is_query && !request.invocation.output.empty() &&
         writes_to_scratch(request) &&
         has_happened(request.settings.cell->launcher, ShardEvent::left_file) &&
         std::ranges::any_of(command, [](const std::string& word) {
           return is_one_of(word, "-shared --shared -dlink --device-link");
         });
}

int link_leniently(const CompileShare& share, const Request& request,
                   const std::vector<std::string>& command) {
  if (run_process({.argv = command, .variables = request.variables}).ok()) return 0;
  const fs::path output = absolute_path(request.invocation.output);
  const Splice library = NewLibrary{.machine = share.machine,
                                    .payload_section = ".rodata",
                                    .payload = Splice(bytes_of("none"))}
                             .write();
  write_file(output,
             output.extension() == ".o"
                 ? empty_object(share.machine)
                 : std::string(text_of(library.open()->read_bytes(0, library.size()))),
             0777);
  print(Stream::err,
        format("{} does not link without the other shards' objects, and is left empty\n",
               output.filename()));
  return 0;
}

}  // namespace kw::cc
