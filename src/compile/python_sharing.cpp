#include "compile/python_sharing.h"

#include <algorithm>

#include "base/text.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

bool is_in_python(const std::string& stable_path) {
  return starts_with_folder(stable_path, stable_python);
}

bool has_option(const Request& request, std::string_view list) {
  return std::ranges::any_of(request.invocation.words,
                             [&](const Word& word) { return is_one_of(word.text, list); });
}

// Adds one pass of the preprocessor to the verdict on those before it.
void add_pass(Verdict& all, const Verdict& pass) {
  if (!all.digest) return;
  if (!pass.digest) {
    all = pass;
    return;
  }
  all.digest = Sha256().field(all.digest->hex()).field(pass.digest->hex()).digest();
}

// The digest of what was not Python's stands in for Python's headers.
Derivation for_any_python(Derivation derivation, const Digest& rest) {
  std::erase_if(derivation.inputs, [](const Input& input) { return is_in_python(input.path); });
  derivation.inputs.push_back({.kind = Input::Kind::python_free, .digest = rest});
  return derivation;
}

}  // namespace

PythonSharing::PythonSharing(const Workshop& workshop, const Digest& key)
    : workshop_(workshop),
      request_(workshop.request),
      key_(key),
      device_key_(Sha256().field("device code 1").field(key.hex()).digest()) {}

const Compiled& PythonSharing::preprocessed() {
  if (!preprocessed_) preprocessed_ = run_compiler(workshop_, {.only_preprocess = true});
  return *preprocessed_;
}

bool PythonSharing::reads_python() {
  return request_.names_python_headers() &&
         std::ranges::any_of(preprocessed().footprint.read, [&](const std::string& path) {
           return is_in_python(request_.view.stable(path));
         });
}

const PythonUse& PythonSharing::use() {
  if (use_) return *use_;
  const Verdict start = preprocessed().exit_code == 0 ? Verdict{.digest = Digest()} : Verdict();
  PythonUse use{start, start};
  for (const fs::path& file : preprocessed().preprocessed) {
    const PythonUse pass = judge_python_use(read_file(file));
    add_pass(use.object, pass.object);
    add_pass(use.device_code, pass.device_code);
  }
  if (request_.settings.keep_bindings) {
    use.object = {.obstacle = format("{} is set", keep_bindings_variable)};
  }
  if (has_option(request_, "-g3 -ggdb3")) use.object = {.obstacle = "-g3 records Python's macros"};
  if (has_option(request_, "-G --device-debug")) {
    use.device_code = {.obstacle = "-G records Python's types"};
  }
  return use_.emplace(std::move(use));
}

std::optional<Digest> PythonSharing::python_free() {
  return is_worth_judging() && reads_python() ? use().object.digest : std::nullopt;
}

// Only nvcc preprocesses in a step of its own anyway. For the others, spare a module's file that.
bool PythonSharing::is_worth_judging() const {
  return request_.names_python_headers() &&
         (request_.compiler.family == CompilerFamily::nvcc ||
          !contains(read_file(request_.source()), "\nPYBIND11_MODULE("));
}

Compiled PythonSharing::compile() {
  if (!is_worth_judging() || preprocessed().exit_code != 0) return run_compiler(workshop_, {});
  const bool is_nvcc = request_.compiler.family == CompilerFamily::nvcc;
  if (python_free()) {
    if (auto compiled = compile_without_bindings()) return std::move(*compiled);
    // The whole unit has the right errors, or none.
    const Verdict verdict{.obstacle = "it does not compile without Python's bindings"};
    use_ = {verdict, verdict};
    // Its files have lost their bindings.
    preprocessed_.reset();
    return run_compiler(workshop_, {});
  }
  if (is_nvcc && reads_python() && use().device_code.digest)
    return compile_with_shared_device_code();
  return run_compiler(workshop_, {.preprocessed = is_nvcc ? &preprocessed() : nullptr});
}

std::optional<Compiled> PythonSharing::compile_without_bindings() {
  for (const fs::path& file : preprocessed().preprocessed) {
    write_file(file, without_bindings(read_file(file)));
  }
  Compiled compiled = run_compiler(workshop_, {.preprocessed = &preprocessed()});
  if (compiled.exit_code != 0) return std::nullopt;
  return compiled;
}

Compiled PythonSharing::compile_with_shared_device_code() {
  Lookup lookup;
  if (!request_.settings.verify) {
    device_claim_ = workshop_.store.claim(device_key_);
    lookup = look_up(workshop_.store, device_key_, request_, workshop_.digests,
                     [&] { return use().device_code.digest; });
  }
  took_device_code_ = lookup.products.has_value();
  if (lookup.products) {
    device_claim_ = {};
    Compiled compiled = run_compiler(
        workshop_, {.preprocessed = &preprocessed(), .device_code = &*lookup.products});
    if (compiled.exit_code == 0) return compiled;
    took_device_code_ = false;
  }
  return run_compiler(workshop_, {.preprocessed = &preprocessed()});
}

void PythonSharing::keep(const Compiled& compiled, const Derivation& derivation) {
  std::vector<Derivation> derivations = {derivation};
  const PythonUse use = use_.value_or(PythonUse());
  if (use.object.digest) {
    derivations.insert(derivations.begin(), for_any_python(derivation, *use.object.digest));
  } else if (use.device_code.digest && !took_device_code_ && !compiled.device_code.files.empty()) {
    add_result(workshop_.store, device_key_, {for_any_python(derivation, *use.device_code.digest)},
               compiled.device_code);
  }
  add_result(workshop_.store, key_, derivations, compiled.products);
}

std::string PythonSharing::explanation() const {
  if (!use_ || use_->object.digest) return "";
  std::string text = "the object is for one Python, as " + use_->object.obstacle;
  if (took_device_code_) return text + "; its device code was shared";
  const std::string& obstacle = use_->device_code.obstacle;
  if (request_.compiler.family == CompilerFamily::nvcc && !obstacle.empty() &&
      obstacle != use_->object.obstacle) {
    text += "; so is its device code, as " + obstacle;
  }
  return text;
}

}  // namespace kw::cc
