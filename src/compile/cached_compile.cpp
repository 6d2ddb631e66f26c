#include "compile/cached_compile.h"

#include <algorithm>
#include <unordered_set>

#include "base/terminal.h"
#include "base/text.h"
#include "compile/compilation.h"
#include "compile/depfile.h"
#include "compile/python_use.h"
#include "compile/scratch.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// Unlike write_file(), it makes no folder: the compiler would not either.
void write_output(const fs::path& path, std::string_view bytes) {
  AtomicFile output(path);
  output.file().write(bytes);
  output.commit();
}

bool is_in_python(const std::string& stable_path) {
  return starts_with_folder(stable_path, stable_python);
}

class CachedCompile {
 public:
  CachedCompile(const Request& request, Store& store)
      : request_(request),
        store_(store),
        digests_(store.folder()),
        key_(key_of(request, digests_)),
        is_nvcc_(request.compiler.family == CompilerFamily::nvcc) {}

  CompileResult run() {
    Lookup lookup = look_up(store_, key_.digest, request_, digests_);
    if (lookup.products && !request_.settings.verify) return share(lookup);

    const FileClock started;
    const Scratch scratch;
    History history(store_, request_.stable_source_path());
    Runner runner(request_.settings, history);
    Workshop workshop{request_, scratch.path(), runner, store_, digests_, request_.variables};
    workshop.variables.set("TMPDIR", scratch.path());
    started.wait_for_tick();

    const Store::Claim claim = claim_compile(workshop);
    lookup =
        look_up(store_, key_.digest, request_, digests_, [&] { return python_free(workshop); });
    if (lookup.products && lookup.inputs.back().kind == Input::Kind::python_free) {
      adopt(lookup, started);
    }
    if (lookup.products) return request_.settings.verify ? verify(lookup, workshop) : share(lookup);

    const Compiled compiled = compile(workshop);
    if (compiled.exit_code != 0) {
      print_diagnostics(compiled.products);
      return {compiled.exit_code, CompileOutcome::compiled};
    }
    CompileResult result{0, CompileOutcome::compiled,
                         lookup.difference.empty() ? history.explain(key_) : lookup.difference};
    try {
      keep(compiled, workshop, started);
    } catch (const std::exception& error) {
      result = {0, CompileOutcome::uncached, error.what()};
    }
    history.save(key_);
    deliver(compiled.products, listed_inputs(request_, compiled.footprint));
    return result;
  }

 private:
  Compiled compile(const Workshop& workshop) const {
    return is_nvcc_ ? compile_with_nvcc(workshop) : compile_with_host(workshop);
  }

  const Compiled& preprocessed(const Workshop& workshop) {
    if (!preprocessed_) {
      preprocessed_ = is_nvcc_ ? preprocess_with_nvcc(workshop) : preprocess_with_host(workshop);
    }
    return *preprocessed_;
  }

  bool reads_python(const Compiled& compiled) const {
    return std::ranges::any_of(compiled.footprint.read, [&](const std::string& path) {
      return is_in_python(request_.view.stable(path));
    });
  }

  // Nothing if any pass uses Python.
  std::optional<Digest> python_free(const Workshop& workshop) {
    if (judged_python_use_) return python_free_;
    judged_python_use_ = true;
    const std::vector<fs::path>& passes = preprocessed(workshop).preprocessed;
    Sha256 all;
    for (const fs::path& pass : passes) {
      const auto digest = python_free_digest(read_file(pass));
      if (!digest) return std::nullopt;
      all.field(digest->hex());
    }
    if (!passes.empty()) python_free_ = all.digest();
    return python_free_;
  }

  // Waits for whoever compiles the same request, unless their object would be no use here.
  Store::Claim claim_compile(const Workshop& workshop) {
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
    if (reads_python(preprocessed(workshop)) && !(may_share_bindings() && python_free(workshop))) {
      name.field(cell.value().python_include.native());
    }
    return store_.claim(name.digest());
  }

  // Debug information lists Python's headers, and LTO code cannot be searched for its names.
  bool may_share_bindings() const {
    const Invocation& invocation = request_.invocation;
    return invocation.phase != "-fatbin" &&
           std::ranges::none_of(invocation.words, [](const Word& word) {
             const bool debug =
                 word.text.starts_with("-g") && !starts_with_one_of(word.text, "-g0 -gen");
             return debug || is_one_of(word.text, "-G --debug --device-debug") ||
                    contains(word.text, "lto");
           });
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

  void keep(const Compiled& compiled, const Workshop& workshop, const FileClock& started) {
    if (!store_.enabled()) throw Error("the cache is off");
    const std::string& object = compiled.products.files.at(0);
    const bool for_any_python =
        reads_python(compiled) && may_share_bindings() && !mentions_python(object);
    if (!compiled.preprocessed.empty()) preprocessed_ = {.preprocessed = compiled.preprocessed};
    const auto rest = for_any_python ? python_free(workshop) : std::nullopt;

    std::vector<Derivation> derivations = {derive(compiled.footprint, started)};
    if (request_.view.leaks_into(object)) derivations[0].binding = request_.view.binding();
    if (rest) {
      Derivation general = derivations[0];
      std::erase_if(general.inputs, [](const Input& input) { return is_in_python(input.path); });
      general.inputs.push_back({.kind = Input::Kind::python_free, .digest = *rest});
      derivations.insert(derivations.begin(), std::move(general));
    }
    add_result(store_, key_.digest, derivations, compiled.products);
  }

  // Makes another Python's result this one's own, so that the next hit needs no preprocessor.
  void adopt(Lookup& lookup, const FileClock& started) {
    Derivation own = derive(preprocessed_.value().footprint, started);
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

  CompileResult verify(const Lookup& lookup, const Workshop& workshop) const {
    const Compiled fresh = compile(workshop);
    if (fresh.products.files == lookup.products.value().files) return share(lookup);
    if (fresh.exit_code == 0 && compile(workshop).products.files != fresh.products.files) {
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
  bool is_nvcc_;
  std::optional<Compiled> preprocessed_;
  bool judged_python_use_ = false;
  std::optional<Digest> python_free_;
};

}  // namespace

CompileResult compile_through_cache(const Request& request, Store& store) {
  if (!request.invocation.refusal.empty()) return {.reason = request.invocation.refusal};
  try {
    if (is_script(request.compiler.path)) return {.reason = "the compiler is a script"};
    return CachedCompile(request, store).run();
  } catch (const std::exception& error) {
    // Whatever it is, the compiler itself either gets past it or reports it better.
    return {.reason = error.what()};
  }
}

}  // namespace kw::cc
