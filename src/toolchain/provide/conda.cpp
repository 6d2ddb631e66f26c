#include "toolchain/provide/conda.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/embedded.h"
#include "base/read_json.h"
#include "base/text.h"
#include "base/url.h"
#include "toolchain/python/downloads.h"
#include "toolchain/python/interpreter.h"
#include "toolchain/python/pip_settings.h"
#include "toolchain/python/uv.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

const std::string& subdir_of(CpuArch cpu) {
  return conda_table().at("subdirs").at(cpu_arch_name(cpu)).string();
}

std::string logged_errors(const Json& answer) {
  std::string text;
  for (const Json& entry : answer.value("log_history", Json::array())) {
    const std::string message = entry.value("message", "");
    if (entry.value("level", "") != "warning" && !contains(text, message)) text += message + "\n";
  }
  return text + join(answer.value("solver_problems", std::vector<std::string>()), "\n");
}

// A part of a URL, as a quoted word of a netrc file.
std::string netrc_word(std::string_view text) {
  const std::string plain = replace_all(percent_decoded(text), "\\", "\\\\");
  return format("\"{}\"", replace_all(plain, "\"", "\\\""));
}

// micromamba copies a package's URL, password and all, into its cache and into the prefix.
void move_login_to_netrc(CondaSource& source, const fs::path& file) {
  const auto url = Url::parse(source.channel);
  if (!url || url->login.empty()) return;
  write_file(file,
             format("machine {} login {} password {}\n", split(url->host, ':')[0],
                    netrc_word(url->user()), netrc_word(url->password().value_or(""))),
             0600);
  source.host.set("NETRC", file);
  source.channel = format("{}{}{}", url->scheme, url->host, url->rest);
}

}  // namespace

std::string CondaPackage::str() const {
  return format("{} {} {} {} {} {} {}", name, version, build, subdir, file, sha256, size);
}

CondaPackage CondaPackage::parse(std::string_view line) {
  const std::vector<std::string> words = split(line, ' ');
  const auto is_plain = [](const std::string& word) {
    return !word.empty() && word[0] != '.' && word.find_first_of("/#?\n\r\t") == std::string::npos;
  };
  if (words.size() != 7 || !std::ranges::all_of(words, is_plain) || words[5].size() != 64 ||
      words[5].find_first_not_of("0123456789abcdef") != std::string::npos ||
      !parse_number(words[6])) {
    throw Error(format("\"{}\" does not describe a package and its SHA-256", line));
  }
  return {words[0], words[1], words[2], words[3], words[4], words[5], *parse_number(words[6])};
}

CondaPackage CondaPackage::of(const Json& json, const char* file_key) {
  return parse(CondaPackage{json.at("name"), json.at("version"), json.at("build"),
                            json.at("subdir"), json.at(file_key), json.at("sha256"),
                            whole_number(json.at("size"))}
                   .str());
}

const Value& conda_table() {
  static const Value table = embedded_table("data/conda.toml");
  return table;
}

std::vector<std::string> conda_specs(const Value& list, CpuArch cpu,
                                     std::map<std::string, std::string> values) {
  values.insert({{"cpu", cpu_arch_name(cpu)}, {"subdir", subdir_of(cpu)}});
  std::vector<std::string> specs = list.strings();
  for (std::string& spec : specs) {
    for (const auto& [name, value] : values) spec = replace_all(spec, "{" + name + "}", value);
  }
  return specs;
}

Conda::Conda(CondaSource source, const Log& log) : source_(std::move(source)), log_(log) {
  Host& host = source_.host;
  host = isolated_from_user_packages(host);
  adopt_pip_settings(host);
  if (!host.get("CONDA_PKGS_DIRS")) host.set("CONDA_PKGS_DIRS", source_.downloads);
  host.set("NO_COLOR", "1");
  // Links would break when the downloads are cleared.
  host.set("MAMBA_ALLOW_SOFTLINKS", "false");
  for (const char* name : {"CONDA_PREFIX", "CONDA_SUBDIR", "VIRTUAL_ENV"}) host.unset(name);
  micromamba_ = host.find("micromamba").value_or("");
  if (!micromamba_.empty()) {
    move_login_to_netrc(source_, private_.path() / "netrc");
    return;
  }
  try {
    uv_ = find_uv(host);
  } catch (const Error&) {
    throw Error("there is no installer for conda-forge's packages",
                "neither micromamba nor uv is on PATH", "run `pip install uv`");
  }
}

std::vector<std::string> Conda::micromamba_create(CpuArch cpu, const fs::path& prefix) const {
  return {micromamba_,     "create",     "--yes",        "--no-pin", "--no-pyc", "--root-prefix",
          private_.path(), "--platform", subdir_of(cpu), "--prefix", prefix};
}

void Conda::run_rattler(const std::vector<std::string>& arguments, const Host& host) const {
  std::vector<std::string> argv = {uv_, "run", "--quiet", "--isolated", "--no-project", "--with"};
  argv.insert(argv.end(), {conda_table().at("installer").string(), "python", "-c",
                           std::string(embedded_file("src/toolchain/provide/conda_rattler.py"))});
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  Variables with_channel = host;
  with_channel.set("KERNELWHEEL_CHANNEL", source_.channel);
  const DownloadWatch watch(source_.cache_dir, uv_, host);
  const ProcessResult result =
      log_.run({.argv = argv, .variables = with_channel, .cwd = private_.path()});
  if (!result.ok()) throw Error("py-rattler failed", last_words(result.out));
}

std::vector<CondaPackage> Conda::solve_with_micromamba(const std::vector<std::string>& specs,
                                                       CpuArch cpu, const Host& host) const {
  std::vector<std::string> argv = micromamba_create(cpu, private_.path() / "unmade");
  argv.insert(argv.end(),
              {"--dry-run", "--json", "--override-channels", "--channel", source_.channel});
  argv.insert(argv.end(), specs.begin(), specs.end());
  log_.note("$ " + format_command(argv));
  const ProcessResult result = host.run({.argv = argv});
  std::vector<CondaPackage> packages;
  std::string failure = result.err;
  try {
    const Json answer = parse_json(result.out);
    failure += logged_errors(answer);
    for (const Json& package : answer.at("actions").at("LINK"))
      packages.push_back(CondaPackage::of(package, "fn"));
  } catch (const Json::exception& error) {
    if (trim(failure).empty()) failure = format("its answer is not understood: {}", error.what());
    packages.clear();
  }
  if (result.ok() && !packages.empty()) return packages;
  log_.note(failure);
  throw Error("micromamba failed", last_words(failure));
}

std::vector<CondaPackage> Conda::solve(const std::vector<std::string>& specs, CpuArch cpu,
                                       const std::string& glibc) const {
  Host host = source_.host;
  host.set("CONDA_OVERRIDE_GLIBC", glibc);
  // The same toolchain, whatever driver this machine has.
  host.set("CONDA_OVERRIDE_CUDA", "");
  std::vector<CondaPackage> packages;
  if (uv_.empty()) {
    packages = solve_with_micromamba(specs, cpu, host);
  } else {
    const fs::path answer = private_.path() / "solution";
    std::vector<std::string> arguments = {"solve", subdir_of(cpu), answer};
    arguments.insert(arguments.end(), specs.begin(), specs.end());
    run_rattler(arguments, host);
    for (const std::string& line : split_lines(read_file(answer)))
      packages.push_back(CondaPackage::parse(line));
  }
  std::ranges::sort(packages, {}, &CondaPackage::name);
  return packages;
}

void Conda::install(const std::vector<CondaPackage>& packages, CpuArch cpu,
                    const fs::path& prefix) const {
  const fs::path list = private_.path() / "packages.txt";
  if (!uv_.empty()) {
    write_file(list, join(packages, "\n"));
    run_rattler({"install", subdir_of(cpu), list, prefix}, source_.host);
    return;
  }
  std::string text = "@EXPLICIT\n";
  for (const CondaPackage& package : packages) {
    text += format("{}/{}/{}#sha256:{}\n", source_.channel, package.subdir, package.file,
                   package.sha256);
  }
  write_file(list, text);
  std::vector<std::string> argv = micromamba_create(cpu, prefix);
  argv.insert(argv.end(), {"--quiet", "--file", list});
  const ProcessResult result = log_.run({.argv = argv, .variables = source_.host});
  if (!result.ok()) throw Error("micromamba failed", last_words(result.out));
}

}  // namespace kw
