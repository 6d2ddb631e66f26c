// What must be in a process before one of a wheel's libraries can load.
//
// A plugin is opened after the module that uses it, and Python code may open a library by its path
// before it imports a module. Such a library need not load by itself.
#pragma once

#include <functional>
#include <optional>

#include "check/link_graph.h"
#include "loader/loader.h"

namespace kw {

// A library that is opened first, and the fault that this cures.
struct Preload {
  const SharedObject* object = nullptr;
  bool global = false;
  LoadFault cures;
  // Its own.
  std::vector<LoadFault> faults;
};

struct OrderedLoad {
  std::vector<Preload> before;
  LoadAttempt attempt;
};

class LoadOrder {
 public:
  // Where packages that the wheel does not lead to would have a library of some name.
  using PackageFolders = std::function<std::vector<fs::path>(const std::string&)>;

  // `process` is as it is before the wheel is imported.
  LoadOrder(const Contents& contents, const std::vector<Load>& loads, Loader& loader,
            ProcessImage process, PackageFolders package_folders);

  OrderedLoad load(const CheckedBinary& binary);

 private:
  // What a root of the wheel brings into the process.
  struct Brought {
    const SharedObject* root;
    // Without those whose symbols it leaves undefined.
    std::set<const SharedObject*> objects;
    std::set<std::string> names;
  };

  LoadAttempt open_after_preloads(ProcessImage process, const SharedObject& root, bool global,
                                  std::set<const SharedObject*>& tried,
                                  std::vector<Preload>& before);
  std::vector<Preload> cures_for(const LoadFault& fault, const SharedObject& root);
  const std::vector<Brought>& roots();
  bool may_precede(const SharedObject& first, const SharedObject& then);
  bool python_code_mentions(const std::string& word);

  const Contents* contents_;
  const std::vector<Load>* loads_;
  Loader* loader_;
  ProcessImage process_;
  PackageFolders package_folders_;
  // Both are worked out when first needed, which for most wheels is never.
  std::optional<std::vector<Brought>> roots_;
  std::optional<SymbolNames> python_words_;
};

}  // namespace kw
