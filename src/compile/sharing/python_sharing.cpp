#include "compile/sharing/python_sharing.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "compile/request/request_key.h"
#include "compile/sharing/cut_text.h"
#include "compile/sharing/origins.h"
#include "compile/sharing/torch_neutral.h"
#include "compile/tally.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// The first of a list of beginnings that an option has, also one that nvcc passes on.
std::string option_among(const Request& request, const Footprint& footprint,
                         std::string_view list) {
  for (const Invocation* invocation : {&request.invocation, &footprint.host}) {
    for (const Word& word : invocation->words) {
      if (starts_with_one_of(word.text, list)) return word.text;
    }
  }
  return "";
}

std::string first_error(const std::string& diagnostics) {
  for (const std::string& line : split_lines(diagnostics)) {
    const std::size_t at = to_lower(line).find("error");
    if (at != std::string::npos && line.find(": ", at) != std::string::npos) {
      return line.substr(line.find(": ", at) + 2, 120);
    }
  }
  return "";
}

Digest objection_key(const Digest& text) {
  return Sha256().field("objection 1").field(text.hex()).digest();
}

}  // namespace

PythonSharing::PythonSharing(const CompileContext& context, const Digest& key)
    : context_(context), request_(context.request), key_(key) {}

const Compilation& PythonSharing::steps() {
  if (!steps_) steps_ = request_.driver().plan(context_);
  return *steps_;
}

const Compiled& PythonSharing::preprocessed() {
  if (!preprocessed_) preprocessed_ = steps().run({.only_preprocess = true});
  return *preprocessed_;
}

bool PythonSharing::reads_python() {
  return request_.names_path_in(stable_python) && preprocessed().exit_code == 0 &&
         std::ranges::any_of(preprocessed().footprint.read, [&](const std::string& path) {
           return starts_with_folder(request_.view.stable(path), stable_python);
         });
}

bool PythonSharing::is_free_of_torch() {
  return !request_.settings.torch.empty() && request_.view.renames() &&
         steps().text_obstacle().empty() && preprocessed().exit_code == 0 &&
         std::ranges::none_of(preprocessed().footprint.read, [&](const std::string& path) {
           return is_torchs(request_.view.stable(path));
         });
}

bool PythonSharing::may_share_text() {
  return reads_python() || is_free_of_torch();
}

// A file that picks its few headers would gain nothing from their cut.
bool PythonSharing::reads_most_of_torch() {
  return std::ranges::count_if(preprocessed().footprint.read, [&](const std::string& path) {
           return is_torch_front_end(request_.view.stable(path));
         }) > 100;
}

// Why the text cannot be cut; empty if it may be tried.
std::string PythonSharing::obstacle_to_cut() {
  if (request_.settings.keep_bindings) return format("{} is set", keep_bindings_variable);
  // The first records Python's macros, and the second columns, which preprocessing moves.
  const std::string option =
      option_among(request_, preprocessed().footprint, "-g3 -ggdb3 -fsanitize=");
  return option.empty() ? steps().text_obstacle() : format("it has the option {}", option);
}

// HIP's units are named after all their options.
Digest PythonSharing::base_key() {
  if (!is_free_of_torch() || request_.invocation.offloads_to().is_gpu()) return key_;
  const Request neutral = without_idle_options(request_, preprocessed().footprint.read);
  const bool is_seeded_by_all =
      request_.driver().dialect() == nullptr &&
      !option_among(request_, {},
                    "-G --device-debug -rdc --relocatable -dlto -lto -src-in-ptx --source-in-ptx")
           .empty();
  return is_seeded_by_all || request_.invocation.phase == "-dc"
             ? key_
             : key_of(neutral, context_.digests).digest;
}

void PythonSharing::forbid(std::string obstacle) {
  is_judged_ = true;
  object_ = device_code_ = {.obstacle = std::move(obstacle)};
}

// A Python.h of our own includes them, and then the real one. Empty if that changes the unit.
std::vector<Pass> PythonSharing::with_headers_leading(const std::vector<std::string>& headers) {
  const fs::path python = request_.settings.cell.value().python_include;
  std::string text = format("#include \"{}\"\n", python / "pyconfig.h");
  for (const std::string& header : headers) text += format("#include <{}>\n", header);
  const fs::path folder = context_.scratch / "leading";
  write_file(folder / "Python.h", format("{}#include \"{}\"\n", text, python / "Python.h"));
  Compiled again = steps().run({.only_preprocess = true, .first_folder = folder});
  const bool is_same =
      again.exit_code == 0 && std::ranges::equal(again.passes, preprocessed().passes,
                                                 differ_only_in_order, &Pass::text, &Pass::text);
  return is_same ? std::move(again.passes) : std::vector<Pass>();
}

PythonSharing::Texts PythonSharing::cut(bool only_device_code) {
  const Compiled& unit = preprocessed();
  const CutRequest request{
      .only_device_code = only_device_code,
      .is_c = unit.passes.at(0).is_c,
      .adds_a_step = !unit.has_device_passes(),
      .front_end = is_lean_ ? CutRequest::FrontEnd::goes_too : CutRequest::FrontEnd::stays};
  Texts texts{.passes = unit.passes};
  Sha256 hash;
  hash.field(only_device_code ? "device text 1" : "text 1").field(base_key().hex());
  std::optional<std::vector<Pass>> reordered;
  for (std::size_t at = 0; at < texts.passes.size(); ++at) {
    Pass& pass = texts.passes[at];
    if (only_device_code && !pass.is_for_device) continue;
    CutText result =
        cut_text(reordered && !reordered->empty() ? (*reordered)[at].text : pass.text, request);
    if (!result.headers_to_lead.empty() && !reordered) {
      reordered = with_headers_leading(result.headers_to_lead);
      if (!reordered->empty()) result = cut_text((*reordered)[at].text, request);
    }
    if (!result.obstacle.empty()) return {.obstacle = std::move(result.obstacle)};
    hash.field(pass.text = std::move(result.text));
  }
  texts.key = hash.digest();
  return texts;
}

// For the passes that keep Python.
bool PythonSharing::lighten_host_passes(Texts& texts) {
  const Compiled& unit = preprocessed();
  const CutRequest request{.adds_a_step = !unit.has_device_passes(),
                           .front_end = CutRequest::FrontEnd::goes_alone};
  const bool has_device_cut = texts.key.has_value();
  Texts lighter{.passes = has_device_cut ? texts.passes : unit.passes};
  Sha256 hash;
  hash.field("lean text 1").field(key_.hex());
  for (Pass& pass : lighter.passes) {
    if (!has_device_cut || !pass.is_for_device) {
      CutText result = cut_text(pass.text, request);
      if (!result.obstacle.empty()) return false;
      pass.text = std::move(result.text);
    }
    hash.field(pass.text);
  }
  lighter.key = hash.digest();
  texts = std::move(lighter);
  return true;
}

PythonSharing::Texts PythonSharing::cut_and_recall(bool only_device_code) {
  Texts texts = cut(only_device_code);
  recall_objection(texts);
  if (!texts.was_refused || !std::exchange(is_lean_, false)) return texts;
  return cut_and_recall(only_device_code);
}

void PythonSharing::recall_objection(Texts& texts) const {
  if (!texts.key) return;
  if (auto objection = context_.store.fetch(objection_key(*texts.key))) {
    texts = {.obstacle = std::move(*objection), .was_refused = true};
  }
}

std::optional<Digest> PythonSharing::claim_text() {
  if (std::exchange(is_judged_, true)) return object_.key;
  if (reads_python()) {
    object_.obstacle = obstacle_to_cut();
    is_lean_ = object_.obstacle.empty() && reads_most_of_torch();
    if (object_.obstacle.empty()) object_ = cut_and_recall(false);
  } else if (is_free_of_torch()) {
    if (!obstacle_to_cut().empty()) return std::nullopt;
    Sha256 hash;
    hash.field("whole text 1").field(base_key().hex());
    for (const Pass& pass : preprocessed().passes) hash.field(pass.text);
    object_.key = hash.digest();
  } else if (request_.names_path_in(stable_python)) {
    // reads_python() has paid for the text, and most of it may be torch's operators.
    is_lean_ = preprocessed().exit_code == 0 && reads_most_of_torch() && obstacle_to_cut().empty();
  }
  if (object_.key && !request_.settings.verify) claim_ = context_.store.claim(*object_.key);
  return object_.key;
}

std::optional<Compiled> PythonSharing::attempt(Texts& texts, bool only_device_code) {
  if (texts.passes.empty()) return std::nullopt;
  Compiled compiled = steps().run({.preprocessed = &preprocessed(),
                                   .passes = &texts.passes,
                                   .refuse_missing_kernels = only_device_code});
  if (compiled.exit_code == 0) return compiled;
  const std::string error = first_error(compiled.products.err);
  const std::string objection =
      format("it does not compile without {}{}",
             only_device_code ? "its host code that uses Python" : "Python's bindings",
             error.empty() ? "" : format(" ({})", error));
  // A compiler that was killed has not objected.
  if (!error.empty() && !contains_one_of(compiled.products.err, "Killed signal")) {
    context_.store.publish(objection_key(*texts.key), objection);
  }
  texts = {.obstacle = objection, .was_refused = true};
  claim_ = {};
  return std::nullopt;
}

// What the compiler refuses without torch's front end is tried again with it.
std::optional<Compiled> PythonSharing::attempt_each(Texts& texts, bool only_device_code) {
  const bool is_tried = !texts.passes.empty();
  auto compiled = attempt(texts, only_device_code);
  if (compiled || !is_tried || !std::exchange(is_lean_, false)) return compiled;
  texts = cut_and_recall(only_device_code);
  return attempt(texts, only_device_code);
}

Compiled PythonSharing::compile() {
  claim_text();
  if (auto compiled = attempt_each(object_, false)) return std::move(*compiled);
  if (!preprocessed_ || preprocessed_->exit_code != 0) return steps().run({});
  const bool has_device_passes = preprocessed_->has_device_passes();
  if (has_device_passes && reads_python() && !device_code_.key && device_code_.obstacle.empty()) {
    if (!option_among(request_, {}, "-G --device-debug").empty()) {
      device_code_.obstacle = "-G describes its host code too";
    } else if (!is_one_of(request_.invocation.phase, "-c -dc -dw")) {
      device_code_.obstacle = "no host pass would show a missing kernel";
    } else {
      device_code_ = cut_and_recall(true);
    }
  }
  std::optional<Compiled> compiled;
  if (Texts lean = device_code_; is_lean_ && lighten_host_passes(lean)) {
    recall_objection(lean);
    compiled = attempt(lean, device_code_.key.has_value());
  }
  if (!compiled) compiled = attempt_each(device_code_, true);
  if (compiled) {
    took_device_code_ = device_code_.key && compiled->took_device_code;
    return std::move(*compiled);
  }
  // nvcc has such a step anyway. The others give their own errors best.
  if (!has_device_passes) return steps().run({});
  return steps().run({.preprocessed = &preprocessed(), .passes = &preprocessed().passes});
}

std::string PythonSharing::explanation() const {
  if (object_.obstacle.empty()) return "";
  std::string text = std::string(for_one_python) + object_.obstacle;
  if (took_device_code_) return text + "; its device code was shared";
  if (device_code_.obstacle.empty() || !preprocessed_ || !preprocessed_->has_device_passes()) {
    return text;
  }
  if (device_code_.obstacle == object_.obstacle) return text + "; so is its device code";
  return text + "; so is its device code, as " + device_code_.obstacle;
}

}  // namespace kw::cc
