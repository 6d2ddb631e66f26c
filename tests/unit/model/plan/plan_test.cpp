#include "model/plan/plan.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace kw {
namespace {

using Strings = std::vector<std::string>;

class PlanTest : public testing::Test {
 protected:
  Plan plan(const std::string& toml) {
    write_file(dir.path() / "kernelwheel.toml", toml);
    sources.project = dir.path();
    return make_plan(Config::load(sources), project, host, only);
  }

  Strings names(const std::string& toml) {
    Strings result;
    for (const Cell& cell : plan(toml).cells) result.push_back(cell.name());
    return result;
  }

  // Whether the config is refused as wrong usage, in words that include all of `parts`.
  testing::AssertionResult refused(const std::string& toml, const Strings& parts) {
    try {
      plan(toml);
    } catch (const Error& error) {
      for (const std::string& part : parts) {
        if (error.exit_code() != 2 || !contains(error.render(), part)) {
          return testing::AssertionFailure() << error.render();
        }
      }
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "it was accepted";
  }

  TempDir dir;
  ConfigSources sources;
  Project project;
  HostFacts host{PythonVersion::parse("3.12"), Toolkit::parse("cu130")};
  Strings only;
  const std::string cpu = cpu_arch_name(own_cpu_arch());
};

TEST_F(PlanTest, NeedsNoConfigAndStatesItsDefaults) {
  const Plan result = plan("");
  ASSERT_EQ(result.cells.size(), 1U);
  EXPECT_EQ(result.cells[0].name(), "cp312-cu130-" + cpu);
  EXPECT_EQ(result.cells[0].label, "cu130");
  EXPECT_TRUE(result.cells[0].gpu_archs_are_default);
  EXPECT_TRUE(
      contains(join(result.notes, "\n"), "default for CUDA 13.0, 7.5 8.0 8.6 9.0 10.0 12.0+PTX"));
}

TEST_F(PlanTest, GivesATorchProjectTheNewestTorchThatSuitsIt) {
  project.uses_torch = true;
  project.build_requires = {Requirement::try_parse("torch<2.12").value()};
  EXPECT_EQ(names(""), Strings{"cp312-torch2.11.0-cu130-" + cpu});
  EXPECT_EQ(names("torch = 'none'"), Strings{"cp312-cu130-" + cpu});
  EXPECT_TRUE(refused("torch = '2.13'", {"requires torch<2.12", "torch 2.13.0"}));
}

TEST_F(PlanTest, ReadsNumbersAsTyped) {
  EXPECT_EQ(names("python = [3.9, 3.10]\ntorch = 2.8\ntoolkit = 12.9\ncpu_arch = 'arm64'"),
            (Strings{"cp39-torch2.8.0-cu129-aarch64", "cp310-torch2.8.0-cu129-aarch64"}));
  EXPECT_EQ(plan("torch = 2.10").cells[0].label, "cu130torch2.10");
}

TEST_F(PlanTest, TakesTorchFromTheIndexThatHasTheBuild) {
  const Plan result = plan("torch = '2.10.0'\ntoolkit = 'cu128 cu130'\ncpu-arch = 'x86_64'");
  EXPECT_EQ(result.cells.at(0).torch_index, "");
  EXPECT_EQ(result.cells.at(1).torch_index, "https://download.pytorch.org/whl/cu130");
}

TEST_F(PlanTest, LeavesOutPairsThatDoNotExist) {
  const Plan result = plan("torch = '2.7.1, 2.11.0'\ntoolkit = 'cu118; cu130'");
  EXPECT_EQ(result.cells.size(), 2U);
  ASSERT_EQ(result.left_out.size(), 2U);
  EXPECT_EQ(result.left_out[0].reason, "torch 2.11.0 has no CUDA 11.8 build");
}

TEST_F(PlanTest, RefusesWhatIsNamedButBuiltNowhere) {
  const std::string toml = "torch = '2.11.0'\ntoolkit = 'cu118 cu130'\n";
  EXPECT_TRUE(refused(toml, {"torch 2.11.0 has no CUDA 11.8 build", "--cuda 13.0"}));
  EXPECT_EQ(names(toml + "[[overrides]]\nselect = '*-cu118-*'\nskip = true").size(), 1U);
}

TEST_F(PlanTest, NeverGuessesAtUnknownVersions) {
  EXPECT_TRUE(refused("torch = '2.8.0'\ntoolkit = 'cu128'\ncpu-arch = 'aarch64'", {"for aarch64"}));
  EXPECT_EQ(plan("torch = '2.7.1'\ntoolkit = 'rocm6.2'\ntorch-index = 'http://h/{toolkit}'")
                .cells[0]
                .torch_index,
            "http://h/rocm6.2.4");
  // No torch is built for CUDA 13.5, so it gets PyPI's.
  EXPECT_EQ(plan("torch = '2.16'\ntoolkit = 'cu135'").cells[0].torch_index, "");
  project.scripts = "from torch.utils.cpp_extension import cudaextension";
  EXPECT_EQ(plan("torch = '2.11'\ngpu-arch = '9.0a 10.0f'").warnings.size(), 1);
  EXPECT_TRUE(refused("torch = '2.99.0'", {"2.99.0", "torch-index"}));
  EXPECT_EQ(plan("torch = '2.99.0'\ntorch-index = 'http://h/{toolkit}'").cells[0].torch_index,
            "http://h/cu130");
  EXPECT_TRUE(refused("toolkit = 'cuda-14.0'", {"CUDA 14.0", "allow-unknown-toolkit"}));
  EXPECT_TRUE(refused("toolkit = 'cuda-14.0'\nallow-unknown-toolkit = true", {"--gpu-arch"}));
  EXPECT_EQ(names("toolkit = 'cuda-14.0'\nallow-unknown-toolkit = true\ngpu-arch = 13.0").size(),
            1U);
}

TEST_F(PlanTest, DropsAnArchitectureOnlyIfAnotherToolkitBuildsIt) {
  EXPECT_TRUE(refused("gpu-arch = '7.0 9.0'", {"CUDA 13.0 does not compile for sm_70"}));
  EXPECT_TRUE(refused("gpu-arch = '8.0a'", {"sm_80a"}));
  const Plan result = plan("gpu-arch = '7.0 9.0 11.0'\ntoolkit = 'cu128 cu130'");
  EXPECT_EQ(join(result.cells.at(0).gpu_archs, " "), "7.0 9.0");
  EXPECT_EQ(join(result.cells.at(1).gpu_archs, " "), "9.0 11.0");
  EXPECT_TRUE(contains(join(result.notes, "\n"), "sm_70 is left out of the CUDA 13.0 cells"));
}

TEST_F(PlanTest, FlagsBeatVariablesWhichBeatOverridesWhichBeatTheFile) {
  const std::string toml =
      "python = '3.12 3.13'\ngpu-arch = '8.0'\nenvironment = {A = 1}\n"
      "[[overrides]]\nselect = 'cp313-*'\ngpu-arch = '8.6'\nenvironment = {B = 2}";
  const auto archs = [&] {
    const Plan result = plan(toml);
    return format("{} {}", result.cells.at(0).gpu_archs.at(0), result.cells.at(1).gpu_archs.at(0));
  };
  EXPECT_EQ(archs(), "8.0 8.6");
  EXPECT_EQ(plan(toml).cells.at(1).settings.environment.size(), 2U);
  sources.host.set("PYTORCH_ROCM_ARCH", "gfx90a");
  sources.host.set("TORCH_CUDA_ARCH_LIST", "Hopper");
  EXPECT_EQ(archs(), "9.0+PTX 9.0+PTX");
  sources.flags = {{.text = "sm_100a", .key = "gpu-arch", .origin = "--gpu-arch"}};
  EXPECT_EQ(archs(), "10.0a 10.0a");
}

TEST_F(PlanTest, NamesTheFileAndLineOfEachFault) {
  EXPECT_TRUE(
      refused("\npyhton = '3.12'", {"kernelwheel.toml:2: unknown key `pyhton`", "`python`"}));
  EXPECT_TRUE(
      refused("[[overrides]]\nselect = 'x'\ngpu-arch = 'h'", {"kernelwheel.toml:3: \"h\""}));
  EXPECT_TRUE(refused("[[overrides]]\nselct = 'x'", {":2: unknown key", "`select`"}));
  EXPECT_TRUE(refused("[[overrides]]\nselect = 'x'\npython = 3.9", {":3: an override cannot"}));
  EXPECT_TRUE(refused("label = '{cuda}'", {":1:", "{toolkit}"}));
  EXPECT_TRUE(refused("repair = 'maybe'", {"error: kernelwheel.toml:1: `repair` must be true"}));
  EXPECT_TRUE(refused("gpu-arch = 8.0\nGPU_ARCH = 9.0", {":2: `gpu-arch` is set twice"}));
  EXPECT_TRUE(refused("\n\npython = [", {":3: this is not valid TOML"}));
  for (const char* text : {"[{ a = 1", "[[=", "label = \u00e9", "\u0416 = 1"}) {
    EXPECT_TRUE(refused(text, {":1: this is not valid TOML"})) << text;
  }
}

TEST_F(PlanTest, OnlyMustMatchACell) {
  only = {"cp313-*"};
  EXPECT_EQ(names("python = '3.12 3.13'"), Strings{"cp313-cu130-" + cpu});
  EXPECT_TRUE(refused("", {"--only cp313-* matches no cell"}));
}

TEST_F(PlanTest, AnEnvironmentFixesPythonAndTorch) {
  host.environments = {{"/e/bin/python", PythonVersion::parse("3.11"), Version::parse("2.9.1"),
                        Toolkit::parse("cu128")}};
  EXPECT_EQ(names("python = '3.13'\ntorch = '2.11.0'\ntoolkit = 'cu129 cu130'"),
            Strings{"cp311-torch2.9.1-cu129-" + cpu});
  EXPECT_TRUE(refused("torch = '2.9.1'", {"CUDA 13.0", "built for CUDA 12.8"}));
}

TEST_F(PlanTest, AProjectsOwnTorchPinChoosesAndRefuses) {
  project.uses_torch = true;
  project.dependencies = {Requirement::try_parse("torch==2.9.1").value()};
  EXPECT_EQ(plan("python = 3.12\ntoolkit = 'cu130'").cells.at(0).torch, Version::parse("2.9.1"));
  EXPECT_TRUE(refused("python = 3.12\ntoolkit = 'cu130'\ntorch = '2.11'",
                      {"the project requires torch==2.9.1"}));
}

TEST_F(PlanTest, TwoPatchReleasesOfTorchClashUnlessLabelledApart) {
  const std::string matrix = "python = '3.12 3.13'\ntoolkit = 'cu130'\ntorch = '2.9.0 2.9.1'\n";
  ASSERT_EQ(plan(matrix).warnings.size(), 1U);
  EXPECT_TRUE(contains(plan(matrix).warnings[0], "wheels of one name"));
  EXPECT_TRUE(plan(matrix + "[[overrides]]\nselect = '*2.9.1*'\nlabel = 'later'").warnings.empty());
}

TEST_F(PlanTest, AToolkitCanBePairedWithAnotherBuildOfTorch) {
  const std::string cell = "python = 3.12\ntoolkit = 'cu129'\ntorch = '2.7.1'\n";
  EXPECT_TRUE(refused(cell, {"set torch-toolkit to cu128"}));
  EXPECT_EQ(plan(cell + "torch-toolkit = 'cu128'").cells.at(0).torch_index,
            "https://download.pytorch.org/whl/cu128");
  EXPECT_EQ(plan(cell + "torch-toolkit = 'cu126'").cells.at(0).label, "cu129torch2.7");
  EXPECT_TRUE(refused(cell + "torch-toolkit = 'cu118'", {"another major version"}));
}

TEST_F(PlanTest, ARequirementMustSuitEachCell) {
  const std::string cell = "python = 3.12\ntoolkit = 'cu130'\n";
  EXPECT_NO_THROW(plan(cell + "add-requires = ['nvidia-nccl-cu{toolkit-major}>=2']"));
  EXPECT_TRUE(refused(cell + "add-requires = ['x=={torch}']", {"it becomes \"x==\""}));
  EXPECT_TRUE(refused(cell + "add-requires = ['x=={tortch}']", {"is not a requirement"}));
  EXPECT_TRUE(refused(cell + "gpu-arch-mode = 'only'", {"ask, limit, force"}));
}

}  // namespace
}  // namespace kw
