#include "backend/hooks.h"

#include "backend/target.h"
#include "fake_machine.h"

namespace kw {
namespace {

class Backend : public testing::Test {
 protected:
  struct Parts {
    std::string extension;
    std::string tool;
    std::string metadata;
  };

  BackendJob job(const Parts& parts = {}, std::vector<std::string> settings = {}) {
    write_files(project, {{"tiny/__init__.py", ""}, {"csrc/answer.c", ""}});
    write_file(project / "pyproject.toml",
               format("[project]\nname = "
                      "'tiny'\n{}{}\n[tool.kernelwheel]\n{}\n[[tool.kernelwheel.extension]]\n"
                      "name = 'tiny._C'\nsources = ['csrc']\nbinding = 'none'\n{}\n",
                      contains(parts.metadata, "version") ? "" : "version = '1.0'\n",
                      parts.metadata, parts.tool, parts.extension));
    settings.emplace_back("build-dir=out");
    return BackendJob::load(project, "python3.12", settings, machine.host());
  }

  // The ninja file that the hook writes.
  std::string commands(const Parts& parts = {}, const std::vector<std::string>& settings = {}) {
    hook_wheel(job(parts, settings), machine.root(), false);
    return replace_all(read_file(project / "out/build.ninja"), machine.root().native(), "");
  }

  fs::path install_hip(const std::string& folder, const std::map<std::string, std::string>& files,
                       const std::string& hipcc = "bin/hipcc") {
    machine.install_printing(folder + "/" + hipcc, "");
    write_files(machine.root() / folder, files);
    return machine.root() / folder;
  }

  void SetUp() override {
    machine.install_python(
        "3.12", [](const Process&) { return ProcessResult{.out = "platform=linux_x86_64"}; });
    machine.install("bin/ninja", [](const Process& process) {
      write_file(process.cwd / "lib/tiny/lib_C.so", "");
      return ProcessResult();
    });
  }

  FakeMachine machine;
  const fs::path project = machine.root() / "project";
};

TEST_F(Backend, AWrongConfigIsRefused) {
  for (const auto& [parts, message] : std::vector<std::pair<Parts, const char*>>{
           {{"include_dir = 'x'"}, "did you mean `include-dirs`?"},
           {{"include-dirs = 'gone'"}, "there is no folder gone"},
           {{"include-dirs = '{gone}/include'"}, "there is no {gone}"},
           {{"flags = ['-O3']"}, "which compiler gets them"},
           {{"flags.cxx = '-D\"x'"}, "a quote is not closed"},
           {{"vendor = 'intel'"}, "is not a vendor"},
           {{"when = { torch = '2.9' }"}, "not a range of versions"},
           {{"when = { sources = 'gone/*.c' }"}, "matches no source"},
           {{.tool = "package-data = ['tiny/*.json']"}, "matches no file"},
           {{.tool = "packages = ['gone']"}, "which is not there"},
           {{.metadata = "version = 'one'"}, "is not a version"},
           {{.metadata = "dependences = []"}, "did you mean `dependencies`?"},
           {{.metadata = "dependencies = ['a b']"}, "is not a requirement"},
           {{.metadata = "license-files = ['GONE']"}, "matches no file"},
           {{.metadata = "dynamic = ['readme']"}, "cannot be dynamic"}}) {
    EXPECT_HAS(refusal_of([&] { commands(parts); }), message);
  }
  EXPECT_EQ(refusal_of([&] { commands(); }), "");
}

TEST_F(Backend, DtksVersionGivesItsArchitectures) {
  write_file(project / "csrc/k.hip", "");
  const std::string start =
      "/dtk/bin/hipcc -x hip -DWITH_ROCM -DUSE_ROCM=1 -D__HIP_PLATFORM_AMD__=1 "
      "-D__HIP_PLATFORM_HCC__=1 -DWITH_DTK "
      "-std=c++17 -O3 -fPIC -fno-gpu-rdc -DCUDA_HAS_FP16=1 --gpu-max-threads-per-block=1024 -mllvm "
      "-inline-threshold=9";
  for (const auto& [number, archs] :
       {std::pair("25042", " gfx906 gfx926 gfx928 gfx936"), {"2604", " gfx928 gfx936 gfx938"}}) {
    machine.variables.set("ROCM_PATH", install_hip("dtk", {{".info/rocm_version", number}}));
    EXPECT_HAS(commands({"flags.hipcc = ['-mllvm -inline-threshold=9']"}),
               start + replace_all(archs, " ", " --offload-arch=") + " -MD ");
  }
}

TEST_F(Backend, AVariableBeatsPathAndTwoVendorsVariablesAreRefused) {
  write_files(project, {{"csrc/k.hip", ""}, {"csrc/k.mu", ""}});
  const auto chosen = [&](const char* asked = "") {
    return find_target(job({}, {format("toolkit={}", asked)})).toolkit->full_version;
  };
  const fs::path old = install_hip("old", {{".dtk_version", "DTK-25.04.2\n"}}, "hip/bin/hipcc");
  fs::create_symlink(old / "hip/bin/hipcc", machine.root() / "bin/hipcc");
  EXPECT_EQ(chosen("dtk"), "25.04.2");
  machine.variables.set("ROCM_PATH", install_hip("rocm", {{".info/version", "6.4.1-83\n"}}));
  EXPECT_EQ(chosen(), "6.4.1");
  machine.variables.set("ROCM_HOME", install_hip("new", {{".dtk_version", "DTK-26.04-rc4\n"}}));
  EXPECT_EQ(chosen("hip"), "26.04");
  EXPECT_EQ(chosen("dtk-25.04"), "25.04.2");

  machine.install_printing("musa/bin/mcc", "clang version 14.0.0\nmcc version 4.3.0\n");
  machine.variables.set("MUSA_HOME", machine.root() / "musa");
  EXPECT_HAS(refusal_of(chosen), "more than one toolkit");
  machine.variables.set("MUSA_ARCH", "31");
  EXPECT_EQ(chosen(), "4.3.0");
  machine.variables.set("ROCM_HOME", machine.root());
  EXPECT_HAS(refusal_of(chosen), "ROCM_HOME is");
}

}  // namespace
}  // namespace kw
