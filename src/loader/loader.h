// What glibc's dlopen would do, with a wheel alone, with an environment, or with the one installed
// in the other. Files are only read.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/wheel/wheel.h"
#include "loader/library_search.h"
#include "loader/symbols.h"

namespace kw {

struct InstalledLibrary {
  fs::path path;
  ElfFile elf;
  Exports exports;
  StaticTlsUse static_tls;
};

// A member of the wheel, or a file of the environment or its machine.
struct SharedObject {
  const CheckedBinary* member = nullptr;
  const InstalledLibrary* file = nullptr;
  // Where it is, or will be.
  fs::path path;
  Exports member_exports;

  const ElfFile& elf() const { return member != nullptr ? member->elf : file->elf; }
  // Of the symbols that members import.
  const Exports& exports() const { return member != nullptr ? member_exports : file->exports; }
  const StaticTlsUse& static_tls() const {
    return member != nullptr ? member->static_tls : file->static_tls;
  }
  std::string title() const { return member != nullptr ? member->member : path.native(); }
};

// One DT_NEEDED entry, and what serves it; null if nothing does.
struct Need {
  std::string name;
  const SharedObject* object = nullptr;
  // For a wheel alone, where nothing does: the install paths that were searched.
  std::vector<std::string> searched;
};

// What a process holds.
struct ProcessImage {
  std::map<const SharedObject*, std::vector<Need>> needs;
  // By their sonames, and the names that they were asked for under.
  std::map<std::string, const SharedObject*> by_name;
  // Those whose symbols every later library sees.
  std::vector<const SharedObject*> global;
  std::set<const SharedObject*> in_static_tls;
  std::uint64_t tls_used = 0;
  std::uint64_t tls_size = 0;

  bool holds(const SharedObject* object) const { return needs.contains(object); }
};

// A reason for dlopen to fail.
struct LoadFault {
  enum class Kind { layout, library, version, symbols, static_tls };

  Kind kind = Kind::layout;
  const SharedObject* object = nullptr;
  // The member that is that object, or that led to it.
  const CheckedBinary* member = nullptr;
  // For `library` and `version`.
  Need need;
  // The versions or symbols that are lacking.
  std::vector<std::string> names;
  // Without a subject: "needs libfoo.so.1, which is not found".
  std::string text;
};

// One call of dlopen. It goes on past a fault, to find the others.
struct LoadAttempt {
  const SharedObject* root = nullptr;
  ProcessImage image;
  // Where symbols are looked up: the global objects, then the root and all that it needs.
  std::vector<const SharedObject*> scope;
  std::vector<LoadFault> faults;
};

struct LoaderEnvironment {
  fs::path site_packages;
  // Without it, the interpreter's symbols are taken on trust.
  std::optional<fs::path> python;
  std::optional<Version> glibc;
  Variables variables;
};

class Loader {
 public:
  // The wheel alone. What it lacks is taken to be somewhere outside, and no symbol is looked at.
  explicit Loader(std::span<const CheckedBinary> binaries);
  // An environment, once the wheel is installed there if there is one.
  explicit Loader(const LoaderEnvironment& environment, const Wheel* wheel = nullptr,
                  std::span<const CheckedBinary> binaries = {});

  // The interpreter, before it has imported anything.
  const ProcessImage& interpreter() const { return interpreter_; }
  const SharedObject& object_of(const CheckedBinary& member) const;
  // The library at that path once the wheel is installed; null if there is none.
  const SharedObject* object_at(const fs::path& path,
                                std::uint16_t machine = elf_machine(own_cpu_arch()));

  // With RTLD_NOW, as Python and ctypes do. A program starts a process of its own instead.
  LoadAttempt open(const ProcessImage& process, const SharedObject& root, bool global = false);

 private:
  // An object that an attempt maps.
  struct Arrival {
    const SharedObject* object;
    const CheckedBinary* member;
    std::vector<fs::path> inherited;
  };

  void add_members(std::span<const CheckedBinary> binaries, const Wheel* wheel);
  const SharedObject* file_at(const fs::path& path);
  std::vector<fs::path> run_path_of(const SharedObject& object) const;
  const SharedObject* search(const SharedObject& user, const std::string& name,
                             const SearchPath& path);
  std::deque<Arrival> map_objects(LoadAttempt& attempt);
  void check_layout(const Arrival& arrival, LoadAttempt& attempt) const;
  void bind_symbols(const Arrival& arrival, const std::set<const SharedObject*>& scope,
                    LoadAttempt& attempt);

  fs::path site_;
  std::optional<Version> glibc_;
  // Nothing for a wheel alone.
  std::optional<LibrarySearch> machine_;
  // Only these exports are kept.
  SymbolNames imported_;
  std::vector<fs::path> interpreter_rpath_;
  ProcessImage interpreter_;

  std::deque<InstalledLibrary> files_;
  std::deque<SharedObject> objects_;
  std::map<const CheckedBinary*, const SharedObject*> by_member_;
  // By every spelling of a path that was tried; null where the loader would find nothing.
  std::unordered_map<std::string, const SharedObject*> by_path_;
  // For a member whose symbols were all found once, the objects that had them.
  std::map<const SharedObject*, std::set<const SharedObject*>> definers_;
};

}  // namespace kw
