#include "compile/cached_compile.h"

#include <algorithm>
#include <unordered_set>

#include "base/scratch.h"
#include "base/terminal.h"
#include "base/text.h"
#include "compile/drivers/compilation.h"
#include "compile/drivers/depfile.h"
#include "compile/request/prefix_maps.h"
#include "compile/request/source_scan.h"
#include "compile/sharing/python_sharing.h"
#include "compile/sharing/torch_neutral.h"
#include "compile/verify/verify.h"

namespace kw::cc {
namespace {

// Unlike write_file(), it makes no folder: the compiler would not either.
void write_output(const fs::path& path, std::string_view bytes) {
  AtomicFile output(path);
  output.file().write(bytes);
  output.commit();
}

// Ends a compile with stable paths; what() is why the unit needs its real ones.
struct NeedsRealPaths : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A reason that we gave, or a refusal of the system's, leaves a call uncached. All else is a bug.
CompileOutcome outcome_of(const std::exception& error) {
  const bool is_foreseen = dynamic_cast<const Error*>(&error) != nullptr ||
                           dynamic_cast<const std::system_error*>(&error) != nullptr;
  return is_foreseen ? CompileOutcome::uncached : CompileOutcome::fault;
}

// What only decides the preprocessor's output, and may differ where that does not.
bool is_told_by_text(const Input& input) {
  return starts_with_folder(input.path, stable_python) || input.kind == Input::Kind::twins ||
         (input.kind != Input::Kind::content && is_torchs(input.path));
}

class CachedCompile {
 public:
  CachedCompile(const Request& request, Store& store, std::vector<StepRun>& steps)
      : request_(request),
        store_(store),
        digests_(store.folder()),
        key_(key_of(request, digests_)),
        steps_(steps) {}

  // Nothing if it would take more than a look at the cache.
  std::optional<CompileResult> take_stored() {
    const Lookup lookup = look_up(store_, key_.digest, request_, digests_);
    if (!lookup.products || request_.settings.verify) return std::nullopt;
    deliver(*lookup.products, lookup.inputs);
    return CompileResult{0, CompileOutcome::shared};
  }

  CompileResult run() {
    const FileClock started;
    const Scratch scratch;
    History history(store_, request_.stable_source_path());
    Runner runner(request_, history, steps_);
    CompileContext context{request_, scratch.path(), runner, store_, digests_, request_.variables};
    context.variables.set("TMPDIR", scratch.path());
    started.wait_for_tick();

    PythonSharing python(context, key_.digest);
    const Store::Claim claim = claim_compile(python);
    Lookup lookup = look_up(store_, key_.digest, request_, digests_);
    if (!lookup.products && python.may_share_text()) adopt(lookup, python, started);
    if (lookup.products) {
      if (!verify_stored(context, python, *lookup.products)) {
        return {1, CompileOutcome::shared};
      }
      deliver(*lookup.products, lookup.inputs);
      return {0, CompileOutcome::shared};
    }

    const Compiled compiled = python.compile();
    require_stable_paths(compiled.footprint);
    if (compiled.exit_code != 0) {
      print_diagnostics(compiled.products);
      return {compiled.exit_code, CompileOutcome::compiled};
    }
    if (!verify_compiled(context, compiled.products)) {
      return {1, CompileOutcome::compiled};
    }
    CompileResult result{0, CompileOutcome::compiled,
                         lookup.difference.empty() ? history.explain(key_) : lookup.difference};
    if (const std::string why = python.explanation(); !why.empty()) result.reason += "; " + why;
    if (!compiled.across_torch.empty()) result.reason += "; " + compiled.across_torch;
    try {
      keep(compiled, python, started);
    } catch (const std::exception& error) {
      result = {0, outcome_of(error), error.what()};
    }
    history.save(key_);
    deliver(compiled.products, listed_inputs(request_, compiled.footprint));
    return result;
  }

 private:
  void require_stable_paths(const Footprint& footprint) const {
    const std::string why = why_real_paths(request_, footprint);
    if (!why.empty()) throw NeedsRealPaths(why);
  }

  // Waits for whoever compiles the same request, unless their object would be no use here.
  Store::Claim claim_compile(PythonSharing& python) {
    const auto& cell = request_.settings.cell;
    Sha256 name;
    name.field("compile").field(key_.digest.hex());
    if (cell && request_.names_path_in(stable_site_packages)) {
      name.field(try_read_file(cell->site_packages / "torch/version.py").value_or(""));
    }
    Store::Claim claim = store_.claim(name.digest(), !cell);
    if (!cell) return claim;
    if (claim.taken) {
      // Whoever finds that the file reads Python lets go at once. Else its object serves here too.
      store_.claim(name.digest());
      if (look_up(store_, key_.digest, request_, digests_).products) return {};
    } else if (!python.reads_python()) {
      return claim;
    }
    claim = {};
    // Other Pythons meet at the claim on the text.
    if (python.reads_python()) name.field(cell->python_include.native());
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

  // Where the compile's own lists may lack a file, the preprocessor's output tells.
  void refuse_unlisted_inputs(const Footprint& footprint, PythonSharing& python) const {
    const bool computes_includes = scan_source(read_file(request_.source())).computes_includes;
    if (footprint.read_by_assembler && !computes_includes) return;
    const Compiled& unit = python.preprocessed();
    if (unit.exit_code != 0) throw Error("it cannot be preprocessed on its own");
    if (computes_includes && unit.footprint.read != footprint.read) {
      throw Error("it uses a precompiled header");
    }
    if (!footprint.read_by_assembler && may_have_assembler_read(unit.passes.at(0).text)) {
      throw Error("it may use the assembler's .incbin or .include");
    }
  }

  void keep(const Compiled& compiled, PythonSharing& python, const FileClock& started) {
    if (!store_.enabled()) throw Error("the cache is off");
    refuse_unlisted_inputs(compiled.footprint, python);
    Derivation derivation = derive(compiled.footprint, started);
    if (request_.view.leaks_into(compiled.products.files.at(0))) {
      derivation.binding = request_.view.binding();
    }
    add_result(store_, key_.digest, derivation, compiled.products);
    const auto text_key = python.text_key();
    if (!text_key) return;
    std::erase_if(derivation.inputs, is_told_by_text);
    add_result(store_, *text_key, derivation, compiled.products);
  }

  // Takes the object of another Python that compiled the same text, if there is one, and stores it
  // as this one's own, so that the next hit needs no preprocessor.
  void adopt(Lookup& lookup, PythonSharing& python, const FileClock& started) {
    const Footprint& footprint = python.preprocessed().footprint;
    require_stable_paths(footprint);
    Derivation own;
    try {
      own = derive(footprint, started);
    } catch (const Error& error) {
      python.forbid(error.what());
    }
    const auto text_key = python.claim_text();
    Lookup other = text_key ? look_up(store_, *text_key, request_, digests_) : Lookup();
    if (!other.products) return;
    // Only that compile knows what nvcc's generated code went on to include.
    std::unordered_set<std::string> known;
    for (const Input& input : own.inputs) known.insert(input.path);
    for (Input& input : other.inputs) {
      input.listing = Input::Listing::none;
      if (!known.contains(input.path)) own.inputs.push_back(std::move(input));
    }
    if (request_.view.leaks_into(other.products->files.at(0)))
      own.binding = request_.view.binding();
    add_result(store_, key_.digest, own, *other.products);
    lookup = {.products = std::move(other.products), .inputs = std::move(own.inputs)};
  }

  void print_diagnostics(const Products& products) const {
    print_verbatim(Stream::out, request_.view.local_text(products.out));
    print_verbatim(Stream::err, request_.view.local_text(products.err));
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

CompileResult compile_with_fitting_paths(const Request& request, Store& store,
                                         std::vector<StepRun>& steps) {
  std::string why = why_real_paths(request, {});
  std::optional<CachedCompile> stable;
  if (why.empty()) {
    if (auto result = stable.emplace(request, store, steps).take_stored()) return *result;
    if (!request.view.renames()) return stable->run();
  }
  Request unrenamed = request;
  unrenamed.view = {};
  CachedCompile real(unrenamed, store, steps);
  if (auto result = real.take_stored()) return *result;
  try {
    if (stable) return stable->run();
  } catch (const NeedsRealPaths& need) {
    why = need.what();
  }
  CompileResult result = real.run();
  if (result.outcome == CompileOutcome::compiled) {
    result.reason = std::string(for_one_cell) + why;
  }
  return result;
}

}  // namespace

CompileResult compile_through_cache(const Request& request, Store& store,
                                    std::vector<StepRun>& steps) {
  if (!request.invocation.refusal.empty()) return {.reason = request.invocation.refusal};
  try {
    if (is_script(request.compiler.path)) return {.reason = "the compiler is a script"};
    return compile_with_fitting_paths(request, store, steps);
  } catch (const LeftToOtherShards&) {
    return {0, CompileOutcome::compiled, "shards divide its architectures", true};
  } catch (const std::exception& error) {
    // Whatever it is, the compiler itself either gets past it or reports it better.
    return {.outcome = outcome_of(error), .reason = error.what()};
  }
}

}  // namespace kw::cc
