#include "loader/loader.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "format/wheel/install_path.h"
#include "format/zip/zip_member.h"
#include "model/finding.h"
#include "model/gpu/provider.h"
#include "model/python/packages.h"

namespace kw {
namespace {

using Fault = LoadFault::Kind;
using Objects = std::vector<const SharedObject*>;

// Where a wheel alone is installed. No run path can name it.
constexpr std::string_view lone_prefix = "/<prefix>/";

std::uint64_t tls_reserve(const Variables& variables) {
  std::uint64_t optional = optional_tls_reserve;
  for (const std::string& setting : split(variables.get("GLIBC_TUNABLES").value_or(""), ':')) {
    if (std::string_view text = setting; consume(text, "glibc.rtld.optional_static_tls="))
      optional = std::strtoul(std::string(text).c_str(), nullptr, 0);
  }
  return fixed_tls_reserve + optional;
}

// Breadth first, through what was loaded before too.
Objects closure_of(const SharedObject& root, const ProcessImage& image) {
  Objects objects = {&root};
  std::set<const SharedObject*> seen = {&root, nullptr};
  for (std::size_t i = 0; i < objects.size(); ++i) {
    for (const Need& need : image.needs.at(objects[i])) {
      if (seen.insert(need.object).second) objects.push_back(need.object);
    }
  }
  return objects;
}

// The libraries that are reported already, so that their symbols need not be.
std::vector<std::string> absent_libraries(const LoadAttempt& attempt) {
  std::vector<std::string> names;
  for (const LoadFault& fault : attempt.faults) {
    if (fault.kind == Fault::library || fault.kind == Fault::version)
      names.push_back(fault.need.name);
  }
  for (const SharedObject* object : attempt.scope) {
    for (const Need& need : attempt.image.needs.at(object)) {
      if (object->member != nullptr && need.object == nullptr) names.push_back(need.name);
    }
  }
  std::erase_if(names, is_libpython);
  return names;
}

void place_in_static_tls(const SharedObject& owner, const CheckedBinary* member,
                         LoadAttempt& attempt) {
  ProcessImage& image = attempt.image;
  if (!image.in_static_tls.insert(&owner).second) return;
  const std::uint64_t used = static_tls_after(image.tls_used, owner.elf());
  if (used <= image.tls_size) {
    image.tls_used = used;
    return;
  }
  attempt.faults.push_back(
      {.kind = Fault::static_tls,
       .object = &owner,
       .member = owner.member != nullptr ? owner.member : member,
       .text = format("{}, where {} are left", describe_static_tls(owner.elf()),
                      image.tls_size - image.tls_used)});
}

void allocate_static_tls(const SharedObject& object, const CheckedBinary* member,
                         LoadAttempt& attempt) {
  if (object.static_tls().own) place_in_static_tls(object, member, attempt);
  for (const std::string& name : object.static_tls().imported) {
    const auto owner = std::ranges::find_if(
        attempt.scope, [&](const SharedObject* other) { return other->exports().contains(name); });
    if (owner != attempt.scope.end()) place_in_static_tls(**owner, member, attempt);
  }
}

}  // namespace

Loader::Loader(std::span<const CheckedBinary> binaries)
    : site_(format("{}{}", lone_prefix, site_packages_path)) {
  add_members(binaries, nullptr);
}

Loader::Loader(const LoaderEnvironment& environment, const Wheel* wheel,
               std::span<const CheckedBinary> binaries)
    : site_(environment.site_packages),
      glibc_(environment.glibc),
      machine_(
          LibrarySearch({library_dirs_in(environment.variables)}, Libc::glibc, own_cpu_arch())) {
  for (const CheckedBinary& binary : binaries) {
    for (const Import& symbol : binary.imports) imported_.insert(symbol.name);
  }
  // Installing the wheel removes the files of the release that is there now.
  for (const auto& [name, package] :
       wheel != nullptr ? list_packages({site_}) : InstalledPackages()) {
    if (name != canonical_package_name(wheel->name().distribution)) continue;
    for (const std::string& file : package.files())
      by_path_[(site_ / file).lexically_normal()] = nullptr;
  }
  add_members(binaries, wheel);

  const std::optional<fs::path>& python = environment.python;
  std::error_code missing;
  // Its $ORIGIN is that of the real file, behind a virtual environment's link.
  if (const SharedObject* program = python ? object_at(fs::canonical(*python, missing)) : nullptr) {
    interpreter_ = open({.tls_size = UINT64_MAX}, *program, /*global=*/true).image;
    if (!program->elf().runpath) interpreter_rpath_ = run_path_of(*program);
  }
  interpreter_.tls_used = 0;
  for (const SharedObject* object : interpreter_.global) {
    interpreter_.in_static_tls.insert(object);
    interpreter_.tls_used = static_tls_after(interpreter_.tls_used, object->elf());
  }
  interpreter_.tls_size =
      align_up(interpreter_.tls_used + tls_reserve(environment.variables), static_tls_alignment);
}

void Loader::add_members(std::span<const CheckedBinary> binaries, const Wheel* wheel) {
  for (const CheckedBinary& binary : binaries) {
    const fs::path path =
        (site_ / fs::path(binary.path).lexically_relative(site_packages_path)).lexically_normal();
    SharedObject& object = objects_.emplace_back(SharedObject{.member = &binary, .path = path});
    if (wheel != nullptr)
      object.member_exports = read_exports(MemberSource(wheel->zip(), *binary.entry, binary.index),
                                           binary.elf, imported_);
    by_member_[&binary] = by_path_[path] = &object;
  }
}

const SharedObject& Loader::object_of(const CheckedBinary& member) const {
  return *by_member_.at(&member);
}

const SharedObject* Loader::object_at(const fs::path& path, std::uint16_t machine) {
  const SharedObject* object = file_at(path);
  // The loader passes over a file for another CPU.
  return object != nullptr && object->elf().header.e_machine == machine ? object : nullptr;
}

const SharedObject* Loader::file_at(const fs::path& path) {
  if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
  if (const auto known = by_path_.find(path.lexically_normal());
      known != by_path_.end() && (known->second == nullptr || known->second->member != nullptr)) {
    return by_path_[path] = known->second;
  }
  if (!machine_) return by_path_[path] = nullptr;
  // Two paths to one file give one object.
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  if (missing) return by_path_[path] = nullptr;
  if (const auto known = by_path_.find(real); known != by_path_.end())
    return by_path_[path] = known->second;
  by_path_[path] = by_path_[real] = nullptr;
  if (!is_file(real)) return nullptr;
  try {
    const FileSource source(real);
    InstalledLibrary& file = files_.emplace_back(InstalledLibrary{path, read_elf(source)});
    file.exports = read_exports(source, file.elf, imported_);
    file.static_tls = read_static_tls_use(source, file.elf);
    return by_path_[path] = by_path_[real] =
               &objects_.emplace_back(SharedObject{.file = &file, .path = path});
  } catch (const Error&) {
    return nullptr;  // What cannot be read cannot be loaded, and is then reported as missing.
  }
}

std::vector<fs::path> Loader::run_path_of(const SharedObject& object) const {
  std::vector<fs::path> folders;
  for (const std::string& entry : object.elf().run_path()) {
    const auto rest = after_origin(entry);
    if (!rest && !entry.starts_with('/')) continue;
    const fs::path folder = rest ? format("{}{}", object.path.parent_path(), *rest) : entry;
    // A member's folder may not be there yet, so the system cannot follow `..` out of it.
    folders.push_back(rest && object.member != nullptr ? folder.lexically_normal() : folder);
  }
  return folders;
}

const SharedObject* Loader::search(const SharedObject& user, const std::string& name,
                                   const SearchPath& path) {
  const std::uint16_t cpu = user.elf().header.e_machine;
  if (const auto rest = after_origin(name))
    return object_at(fs::path(format("{}{}", user.path.parent_path(), *rest)).lexically_normal(),
                     cpu);
  if (contains(name, "/")) return name.starts_with('/') ? object_at(name, cpu) : nullptr;
  for (const auto folders :
       machine_ ? machine_->order(path) : decltype(machine_->order(path)){path.either()}) {
    for (const fs::path& folder : folders) {
      if (const SharedObject* object = object_at(folder / name, cpu)) return object;
    }
  }
  return nullptr;
}

// Breadth first. A name that is loaded already is not searched for.
std::deque<Loader::Arrival> Loader::map_objects(LoadAttempt& attempt) {
  ProcessImage& image = attempt.image;
  std::deque<Arrival> arrivals;
  const auto arrive = [&](Arrival arrival) {
    if (!image.needs.try_emplace(arrival.object).second) return;
    if (const auto& soname = arrival.object->elf().soname)
      image.by_name.emplace(*soname, arrival.object);
    if (arrival.object->member != nullptr) arrival.member = arrival.object->member;
    arrivals.push_back(std::move(arrival));
  };
  arrive(
      {attempt.root, nullptr, image.global.empty() ? std::vector<fs::path>() : interpreter_rpath_});
  // The list grows as it is read.
  for (std::size_t next = 0; next < arrivals.size();) {
    const auto& [object, member, inherited] = arrivals[next++];
    const ElfFile& elf = object->elf();
    const SearchPath path = SearchPath::of(elf, run_path_of(*object), inherited);
    for (const std::string& name : elf.needed) {
      const auto known = image.by_name.find(name);
      // Whatever is outside a wheel under that name serves every later need of it.
      if (known != image.by_name.end() && known->second == nullptr) continue;
      Need& need = image.needs[object].emplace_back(
          Need{name, known != image.by_name.end() ? known->second : search(*object, name, path)});
      if (need.object == nullptr && !machine_) {
        image.by_name.emplace(name, nullptr);
        for (const fs::path& folder : path.either()) {
          if (std::string_view place = folder.native(); consume(place, lone_prefix))
            need.searched.emplace_back(place.substr(0, place.find_last_not_of('/') + 1));
        }
      }
      if (need.object == nullptr) {
        attempt.faults.push_back({Fault::library,
                                  object,
                                  member,
                                  need,
                                  {},
                                  format("it needs {}, which is not found", name)});
        continue;
      }
      image.by_name.emplace(name, need.object);
      if (!image.holds(need.object)) arrive({need.object, member, path.handed_on});
      if (auto lacking = missing_versions(elf, name, need.object->elf()); !lacking.empty()) {
        const std::string text = format("it needs {} from {}, which lacks that", name_some(lacking),
                                        need.object->title());
        attempt.faults.push_back({Fault::version, object, member, need, std::move(lacking), text});
      }
    }
  }
  return arrivals;
}

void Loader::check_layout(const Arrival& arrival, LoadAttempt& attempt) const {
  const CheckedBinary& member = *arrival.member;
  std::string text = layout_fault(member);
  if (text.empty() && glibc_ >= Version::parse("2.41") && wants_executable_stack(member.elf))
    text = "it asks for an executable stack";
  if (text.empty()) return;
  attempt.faults.push_back({.object = arrival.object, .member = &member, .text = text});
}

void Loader::bind_symbols(const Arrival& arrival, const std::set<const SharedObject*>& scope,
                          LoadAttempt& attempt) {
  const auto earlier = definers_.find(arrival.object);
  if (earlier != definers_.end() && std::ranges::includes(scope, earlier->second)) return;
  std::set<const SharedObject*> definers;
  std::vector<const Import*> undefined;
  for (const Import& symbol : arrival.member->imports) {
    const auto definer = std::ranges::find_if(attempt.scope, [&](const SharedObject* other) {
      return defines(other->exports(), symbol);
    });
    if (definer == attempt.scope.end()) {
      undefined.push_back(&symbol);
    } else {
      definers.insert(*definer);
    }
  }
  if (undefined.empty()) {
    definers_[arrival.object] = std::move(definers);
    return;
  }
  const std::vector<std::string> absent = absent_libraries(attempt);
  std::vector<std::string> names;
  for (const Import* symbol : undefined) {
    const bool is_trusted = interpreter_.global.empty() && is_python_symbol(symbol->name);
    if (!is_trusted && !may_come_from(absent, *symbol)) names.push_back(symbol->name);
  }
  if (names.empty()) return;
  const std::string text = "nothing defines " + name_some(names);
  attempt.faults.push_back(
      {Fault::symbols, arrival.object, arrival.member, {}, std::move(names), text});
}

LoadAttempt Loader::open(const ProcessImage& process, const SharedObject& root, bool global) {
  const bool is_program = root.member != nullptr && root.member->is_program();
  LoadAttempt attempt{.root = &root, .image = is_program ? ProcessImage() : process};
  const std::deque<Arrival> arrivals = map_objects(attempt);
  attempt.scope = attempt.image.global;
  std::set<const SharedObject*> scope(attempt.scope.begin(), attempt.scope.end());
  for (const SharedObject* object : closure_of(root, attempt.image)) {
    if (scope.insert(object).second) attempt.scope.push_back(object);
  }
  if (!machine_) return attempt;
  // Libraries are relocated before those that need them.
  for (const Arrival& arrival : arrivals | std::views::reverse) {
    if (arrival.object->member != nullptr) {
      if (!is_program) check_layout(arrival, attempt);
      bind_symbols(arrival, scope, attempt);
    }
    if (!is_program) allocate_static_tls(*arrival.object, arrival.member, attempt);
  }
  if (global) attempt.image.global = attempt.scope;
  return attempt;
}

}  // namespace kw
