// A machine whose programs are functions, so that logic is tested without starting any.
#pragma once

#include <gtest/gtest.h>

#include <mutex>

#include "base/error.h"
#include "base/host.h"
#include "base/text.h"
#include "model/cpu_arch.h"

namespace kw {

class FakeMachine : public Processes {
 public:
  using Program = std::function<ProcessResult(const Process&)>;

  FakeMachine() {
    variables.set("PATH", root() / "bin");
    variables.set("HOME", root());
    variables.set("KERNELWHEEL_CACHE_DIR", root() / "cache");
  }

  fs::path root() const { return fs::canonical(folder_.path()); }
  Host host() const { return Host(variables, this); }

  // Paths are relative to the root. An empty script stands there for whoever looks for the file.
  void install(const fs::path& path, Program program) {
    write_file(root() / path, "#!/bin/sh\n", 0777);
    programs_[root() / path] = std::move(program);
  }
  void install_printing(const fs::path& path, const std::string& text) {
    install(path, [=](const Process&) { return ProcessResult{.out = text}; });
  }
  void install_gcc(unsigned major) {
    for (const char* name : {"bin/cc", "bin/c++", "bin/gcc"})
      install_printing(name, format("#define __GNUC__ {}\n#define __GNUC_MINOR__ 1\n", major));
  }
  void install_cuda(const std::string& folder, const std::string& version) {
    write_file(root() / folder / "bin/nvcc.profile", "");
    install_printing(folder + "/bin/nvcc", "Cuda compilation tools, release, V" + version);
  }
  // Returns its site-packages. `scripts` gets each call that is no question about itself.
  fs::path install_python(const std::string& version, const Program& scripts = {}) {
    const fs::path prefix = root() / version;
    write_file(prefix / "include/Python.h", "");
    const std::string facts = format(
        "executable={0}/bin/python{1}\nbase_executable={0}/bin/python{1}\nprefix={2}\n"
        "site_packages={2}/site\npath={2}/site\ninclude={2}/include\nfree_threaded=\n"
        "implementation_name=cpython\npython_version={1}\npython_full_version={1}.1\n"
        "platform_machine={3}\n",
        root(), version, prefix, cpu_arch_name(own_cpu_arch()));
    install("bin/python" + version, [=](const Process& process) {
      if (contains(process.argv.back(), "CS_GNU_LIBC")) return ProcessResult{.out = "glibc 2.36"};
      if (contains(process.argv.back(), "free_threaded")) return ProcessResult{.out = facts};
      return scripts ? scripts(process) : ProcessResult();
    });
    return prefix / "site";
  }

  ProcessResult run(const Process& process) const override {
    const std::string& name = process.argv[0];
    const auto found = programs_.find(contains(name, "/") ? fs::path(name) : root() / "bin" / name);
    if (found == programs_.end()) throw Error("cannot run " + name);
    const std::scoped_lock one_at_a_time(mutex_);
    ProcessResult result = found->second(process);
    if (process.on_output) process.on_output(result.out + result.err);
    return result;
  }

  Variables variables;

 private:
  TempDir folder_;
  std::map<fs::path, Program> programs_;
  mutable std::mutex mutex_;
};

inline void write_files(const fs::path& folder, const std::map<std::string, std::string>& files) {
  for (const auto& [name, text] : files) write_file(folder / name, text);
}

// The words of the error that `work` throws; empty if it throws none.
std::string refusal_of(const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.render();
  }
  return "";
}

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace kw
