#include "compile/cached_compile.h"

#include <algorithm>
#include <unordered_set>

#include "base/scratch.h"
#include "base/terminal.h"
#include "base/text.h"
#include "compile/compilation.h"
#include "compile/depfile.h"
#include "compile/python_sharing.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// Unlike write_file(), it makes no folder: the compiler would not either.
void write_output(const fs::path& path, std::string_view bytes) {
  AtomicFile output(path);
  output.file().write(bytes);
  output.commit();
}

// As it is if objcopy does not know its CPU.
std::string without_debug_information(const std::string& object, const Workshop& workshop) {
  const fs::path file = workshop.scratch / "stripped.o";
  write_file(file, object);
  if (find_program("objcopy")) run_process({.argv = {"objcopy", "--strip-debug", file}});
  return read_file(file);
}

class CachedCompile {
 public:
  CachedCompile(const Request& request, Store& store, std::vector<StepRun>& steps)
      : request_(request),
        store_(store),
        digests_(store.folder()),
        key_(key_of(request, digests_)),
        steps_(steps) {}

  CompileResult run() {
    Lookup lookup = look_up(store_, key_.digest, request_, digests_);
    if (lookup.products && !request_.settings.verify) return share(lookup);

    const FileClock started;
    const Scratch scratch;
    History history(store_, request_.stable_source_path());
    Runner runner(request_.settings, history, steps_);
    Workshop workshop{request_, scratch.path(), runner, store_, digests_, request_.variables};
    workshop.variables.set("TMPDIR", scratch.path());
    started.wait_for_tick();

    PythonSharing python(workshop, key_.digest);
    const Store::Claim claim = claim_compile(python);
    lookup = look_up(store_, key_.digest, request_, digests_, [&] { return python.python_free(); });
    if (lookup.products && lookup.inputs.back().kind == Input::Kind::python_free) {
      adopt(lookup, python.preprocessed().footprint, started);
    }
    if (lookup.products)
      return request_.settings.verify ? verify(lookup, python, workshop) : share(lookup);

    const Compiled compiled = python.compile();
    if (compiled.exit_code != 0) {
      print_diagnostics(compiled.products);
      return {compiled.exit_code, CompileOutcome::compiled};
    }
    CompileResult result{0, CompileOutcome::compiled,
                         lookup.difference.empty() ? history.explain(key_) : lookup.difference};
    if (const std::string why = python.explanation(); !why.empty()) result.reason += "; " + why;
    try {
      keep(compiled, python, started);
    } catch (const std::exception& error) {
      result = {0, CompileOutcome::uncached, error.what()};
    }
    history.save(key_);
    deliver(compiled.products, listed_inputs(request_, compiled.footprint));
    return result;
  }

 private:
  // Waits for whoever compiles the same request, unless their object would be no use here.
  Store::Claim claim_compile(PythonSharing& python) {
    const auto& cell = request_.settings.cell;
    Sha256 name;
    name.field("compile").field(key_.digest.hex());
    const auto is_in_packages = [&](const Word& word) {
      return word.has_path() &&
             starts_with_folder(request_.view.stable(word.path()), stable_site_packages);
    };
    if (cell && std::ranges::any_of(request_.invocation.words, is_in_packages)) {
      name.field(try_read_file(cell->site_packages / "torch/version.py").value_or(""));
    }
    Store::Claim claim = store_.claim(name.digest(), !cell);
    if (!claim.taken) return claim;
    if (python.reads_python() && !python.python_free()) {
      name.field(cell.value().python_include.native());
    }
    return store_.claim(name.digest());
  }

  // Throws, with the reason, if it cannot be stored.
  Derivation derive(const Footprint& footprint, const FileClock& started) {
    Derivation derivation = derive_inputs(request_, footprint, started, digests_);
    // The compiler, or the source, was replaced while this launcher waited.
    if (key_of(request_, digests_).digest != key_.digest) {
      throw Error("an input changed during the compile");
    }
    return derivation;
  }

  void keep(const Compiled& compiled, PythonSharing& python, const FileClock& started) {
    if (!store_.enabled()) throw Error("the cache is off");
    Derivation derivation = derive(compiled.footprint, started);
    if (request_.view.leaks_into(compiled.products.files.at(0))) {
      derivation.binding = request_.view.binding();
    }
    python.keep(compiled, derivation);
  }

  // Makes another Python's result this one's own, so that the next hit needs no preprocessor.
  void adopt(Lookup& lookup, const Footprint& footprint, const FileClock& started) {
    Derivation own = derive(footprint, started);
    lookup.inputs.pop_back();
    // Only that compile knows what nvcc's generated code went on to include.
    std::unordered_set<std::string> known;
    for (const Input& input : own.inputs) known.insert(input.path);
    for (Input& input : lookup.inputs) {
      input.listing = Input::Listing::none;
      if (!known.contains(input.path)) own.inputs.push_back(std::move(input));
    }
    if (request_.view.leaks_into(lookup.products->files.at(0)))
      own.binding = request_.view.binding();
    add_result(store_, key_.digest, {own}, *lookup.products);
    lookup.inputs = std::move(own.inputs);
  }

  CompileResult share(const Lookup& lookup) const {
    deliver(lookup.products.value(), lookup.inputs);
    return {0, CompileOutcome::shared};
  }

  CompileResult verify(const Lookup& lookup, PythonSharing& python,
                       const Workshop& workshop) const {
    const Compiled fresh = python.compile();
    if (fresh.products.files == lookup.products.value().files) return share(lookup);
    // gcc describes unused types of the C library too, and Pythons bring in different ones.
    if (fresh.exit_code == 0 && python.python_free() &&
        without_debug_information(fresh.products.files.at(0), workshop) ==
            without_debug_information(lookup.products->files.at(0), workshop)) {
      return share(lookup);
    }
    if (fresh.exit_code == 0 && python.compile().products.files != fresh.products.files) {
      print_warning(
          format("{} cannot be verified: no two compiles of it are alike", request_.source()));
      return share(lookup);
    }
    print_diagnostics(fresh.products);
    const Error mismatch(format("the cached object of {} is wrong", request_.source()),
                         "it differs from a fresh compile",
                         "run `kernelwheel cache clear`, and report this as a bug");
    print(Stream::err, mismatch.render(uses_colour(Stream::err)));
    return {1, CompileOutcome::shared};
  }

  void print_diagnostics(const Products& products) const {
    print(Stream::out, request_.view.local_text(products.out));
    print(Stream::err, request_.view.local_text(products.err));
  }

  void deliver(const Products& products, const std::vector<Input>& inputs) const {
    const DepfileRequest& depfile = request_.invocation.depfile;
    if (depfile.wanted) {
      const auto least = depfile.system_headers ? Input::Listing::system : Input::Listing::user;
      std::vector<std::string> paths;
      for (const Input& input : inputs) {
        if (input.listing >= least) paths.push_back(request_.view.local(input.path));
      }
      write_output(depfile.file, format_depfile(depfile, paths));
    }
    write_output(request_.invocation.output, products.files.at(0));
    print_diagnostics(products);
  }

  const Request& request_;
  Store& store_;
  FileDigests digests_;
  RequestKey key_;
  std::vector<StepRun>& steps_;
};

}  // namespace

CompileResult compile_through_cache(const Request& request, Store& store,
                                    std::vector<StepRun>& steps) {
  if (!request.invocation.refusal.empty()) return {.reason = request.invocation.refusal};
  try {
    if (is_script(request.compiler.path)) return {.reason = "the compiler is a script"};
    return CachedCompile(request, store, steps).run();
  } catch (const std::exception& error) {
    // Whatever it is, the compiler itself either gets past it or reports it better.
    return {.reason = error.what()};
  }
}

}  // namespace kw::cc
