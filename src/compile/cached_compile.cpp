#include "compile/cached_compile.h"

#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "compile/compilation.h"
#include "compile/depfile.h"
#include "compile/scratch.h"

namespace kw::cc {
namespace {

// Unlike write_file(), it makes no folder: the compiler would not either.
void write_output(const fs::path& path, std::string_view bytes) {
  AtomicFile output(path);
  output.file().write(bytes);
  output.commit();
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
    if (answer_from_cache()) return {0, CompileOutcome::shared};

    const FileClock started;
    const Scratch scratch;
    History history(store_, request_.stable_source_path());
    Runner runner(request_.settings, history);
    Workshop workshop{request_, scratch.path(), runner, store_, digests_, request_.variables};
    workshop.variables.set("TMPDIR", scratch.path());

    const Store::Claim claim = claim_compile(workshop);
    if (answer_from_cache()) return {0, CompileOutcome::shared};

    started.wait_for_tick();
    const Compiled compiled = is_nvcc_ ? compile_with_nvcc(workshop) : compile_with_host(workshop);
    if (compiled.exit_code != 0) {
      print_diagnostics(compiled.products);
      return {compiled.exit_code, CompileOutcome::compiled};
    }
    CompileResult result{0, CompileOutcome::compiled,
                         difference_.empty() ? history.explain(key_) : difference_};
    if (const std::string refusal = keep(compiled, started); !refusal.empty()) {
      result = {0, CompileOutcome::uncached, refusal};
    }
    history.save(key_);
    deliver(compiled.products, listed_inputs(request_, compiled.footprint));
    return result;
  }

 private:
  bool answer_from_cache() {
    const Lookup lookup = look_up(store_, key_.digest, request_, digests_);
    difference_ = lookup.difference;
    if (lookup.products) deliver(*lookup.products, lookup.inputs);
    return lookup.products.has_value();
  }

  // Waits for whoever compiles the same request, unless their object would be no use here.
  Store::Claim claim_compile(const Workshop& workshop) {
    const auto& cell = request_.settings.cell;
    Sha256 name;
    name.field("compile").field(key_.digest.hex());
    const auto mentions = [&](const std::string& path, std::string_view folder) {
      return starts_with_folder(request_.view.stable(path), folder);
    };
    const bool uses_packages = std::ranges::any_of(request_.invocation.words, [&](const Word& word) {
      return word.has_path() && mentions(std::string(word.path()), stable_site_packages);
    });
    if (cell && uses_packages) {
      name.field(try_read_file(cell->site_packages / "torch/version.py").value_or(""));
    }
    Store::Claim claim = store_.claim(name.digest(), !cell);
    if (!claim.taken) return claim;
    const auto read = is_nvcc_ ? nvcc_reads(workshop) : host_reads(workshop);
    if (std::ranges::any_of(read, [&](const auto& path) { return mentions(path, stable_python); })) {
      name.field(cell.value().python_include.native());
    }
    return store_.claim(name.digest());
  }

  // Returns why the result cannot be stored; empty if it can.
  std::string keep(const Compiled& compiled, const FileClock& started) {
    if (!store_.enabled()) return "the cache is off";
    try {
      Derivation derivation = derive_inputs(request_, compiled.footprint, started, digests_);
      // The compiler, or the source, was replaced while this launcher waited.
      if (key_of(request_, digests_).digest != key_.digest) {
        return "an input changed during the compile";
      }
      if (request_.view.leaks_into(compiled.products.files.at(0))) {
        derivation.binding = request_.view.binding();
      }
      add_result(store_, key_.digest, derivation, compiled.products);
      return {};
    } catch (const std::exception& error) {
      return error.what();
    }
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
  std::string difference_;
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
