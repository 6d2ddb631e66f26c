#include "init/first_config.h"

#include "fake_machine.h"

namespace kw {
namespace {

class Init : public testing::Test {
 protected:
  // The settings of the config that it drafts for these files.
  Settings draft(const std::map<std::string, std::string>& files) {
    write_files(folder.path(), files);
    text = draft_first_config(Project::load(folder.path()),
                              {PythonVersion::parse("3.12"), Toolkit::parse("cu130")})
               .text;
    write_file(folder.path() / "kernelwheel.toml", text);
    return Config::load({.project = folder.path()}).settings();
  }

  using Table = std::map<std::string, std::string>;
  TempDir folder;
  std::string text;
};

TEST_F(Init, ATorchExtension) {
  const Settings settings = draft({{"setup.py", R"(
from torch.utils.cpp_extension import CUDAExtension
FORCE = os.getenv("MY_FORCE_BUILD", "FALSE") == "TRUE"
SKIP = os.getenv("MY_SKIP_CUDA_BUILD", "FALSE") == "TRUE"
ABI = os.getenv("MY_FORCE_CXX11_ABI", "FALSE") == "TRUE"
CUDA = os.environ.get('FORCE_CUDA', '0') == '1'
flags = ["arch=compute_53,code=sm_53", "arch=compute_80,code=sm_80", "arch=compute_90a,code=sm_90a"]
# flags += ["arch=compute_86,code=sm_86"]
)"}});
  EXPECT_EQ(settings.environment, (Table{{"MY_FORCE_BUILD", "TRUE"}, {"FORCE_CUDA", "1"}}));
  EXPECT_EQ(join(settings.gpu_arch, " "), "8.0 9.0a");
  EXPECT_EQ(join(settings.toolkit, " "), "cuda-13.0");
  EXPECT_EQ(settings.torch.value().size(), 1);
}

TEST_F(Init, ALibraryThatOnlyLinksCudaAndHasSwitches) {
  const Settings settings = draft({{"setup.py", R"(
major = os.environ.get("MY_CUDA_MAJOR")
home, debug = os.getenv('CUDA_HOME'), os.environ["MY_DEBUG"]
Extension("hook", ["hook.cpp"], libraries=["cuda", "cudart"])
)"}});
  EXPECT_EQ(join(settings.toolkit, " "), "cuda-13.0");
  EXPECT_EQ(settings.environment, Table());
  EXPECT_HAS(text, "left unset: MY_CUDA_MAJOR, MY_DEBUG.\n");
}

TEST_F(Init, ACMakeProject) {
  const Settings settings =
      draft({{"pyproject.toml", ""},
             {"src/a.cu", ""},
             {"CMakeLists.txt", R"(set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING ""))"}});
  EXPECT_EQ(join(settings.gpu_arch, " "), "8.0 9.0");
  EXPECT_FALSE(settings.torch);
}

TEST_F(Init, ItLimitsStripsAndPins) {
  const Settings settings =
      draft({{"setup.py",
              "import torch\nCUDAExtension(['-gencode=arch=compute_90,code=sm_90', "
              "'-gencode=arch=compute_90,code=compute_90'])"}});
  EXPECT_EQ(settings.gpu_arch_mode, GpuArchMode::limit);
  EXPECT_TRUE(settings.wheel.strip && settings.wheel.pin_torch);
  EXPECT_EQ(join(settings.gpu_arch, " "), "9.0+PTX");
}

TEST_F(Init, ABranchForAnotherCpuNamesNoArchitecture) {
  const std::string own = cpu_arch_name(own_cpu_arch());
  const std::string other = own == "x86_64" ? "aarch64" : "x86_64";
  const Settings settings = draft(
      {{"k.cu", ""},
       {"CMakeLists.txt",
        format(
            "if (CPU STREQUAL \"{0}\")\n if(A)\n endif()\n code=sm_110a\nelse()\n "
            "code=sm_80\nendif()\n"
            "if(NOT CPU MATCHES {0})\n code=sm_86\nelseif(B)\n code=sm_121a\nendif()\ncode=sm_90",
            other)},
       {"setup.py", format("if cpu == '{}':\n  if a:\n    pass\n  else:\n    'code=sm_89'\nelse:\n "
                           " 'code=sm_87'\n'code=sm_100'",
                           own)}});
  EXPECT_EQ(join(settings.gpu_arch, " "), "8.0 8.6 8.9 9.0 10.0");
}

TEST_F(Init, MusaSourcesLeaveTheToolkitToTheMachine) {
  EXPECT_TRUE(draft({{"setup.py", ""}, {"csrc/k.mu", ""}}).toolkit.empty());
  EXPECT_HAS(text, "# toolkit = [\"musa-");
}

}  // namespace
}  // namespace kw
