// What glibc's dlopen would do with a wheel's binaries, once the wheel is installed in one
// environment. Files are only read.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/contents.h"
#include "loader/installed_libraries.h"

namespace kw {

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

class Loader {
 public:
  // Without `python`, the interpreter's symbols are taken on trust.
  Loader(const Contents& contents, fs::path site_packages, const std::optional<fs::path>& python,
         std::optional<Version> glibc);

  // The interpreter, before it has imported anything.
  const ProcessImage& interpreter() const { return interpreter_; }
  const SharedObject& object_of(const CheckedBinary& member) const;
  // The library at that path once the wheel is installed; null if there is none.
  const SharedObject* object_at(const fs::path& path);

  // With RTLD_NOW, as Python and ctypes do. A program starts a process of its own instead.
  LoadAttempt open(const ProcessImage& process, const SharedObject& root, bool global = false);

 private:
  // An object that an attempt maps.
  struct Arrival {
    const SharedObject* object;
    const CheckedBinary* member;
    std::vector<fs::path> inherited;
  };

  std::vector<fs::path> run_path_of(const SharedObject& object) const;
  const SharedObject* search(const SharedObject& user, const std::string& name,
                             const std::vector<fs::path>& run_path);
  std::deque<Arrival> map_objects(LoadAttempt& attempt);
  void check_layout(const Arrival& arrival, LoadAttempt& attempt) const;
  void bind_symbols(const Arrival& arrival, const std::set<const SharedObject*>& scope,
                    LoadAttempt& attempt);
  void hide_installed_release(const Contents& contents);

  fs::path site_;
  std::optional<Version> glibc_;
  InstalledLibraries libraries_;
  std::vector<fs::path> interpreter_rpath_;
  ProcessImage interpreter_;

  std::deque<SharedObject> objects_;
  std::map<const CheckedBinary*, const SharedObject*> by_member_;
  // By every spelling of a path that was tried; null where the loader would find nothing.
  std::unordered_map<std::string, const SharedObject*> by_path_;
  // For a member whose symbols were all found once, the objects that had them.
  std::map<const SharedObject*, std::set<const SharedObject*>> definers_;
};

}  // namespace kw
