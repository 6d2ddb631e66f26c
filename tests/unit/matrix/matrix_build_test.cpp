#include "matrix/matrix_build.h"

#include <set>

#include "fake_machine.h"
#include "matrix/cell/cell_toolchain.h"
#include "matrix/run/job_files.h"
#include "matrix/run/order.h"
#include "model/plan/cell_groups.h"

namespace kw {
namespace {

class Matrix : public testing::Test {
 protected:
  PlannedProject planned(const std::string& config,
                         const std::vector<std::string>& environments = {}) {
    const fs::path project = machine.root() / "project";
    const std::string out = format("out = '{}/out'\nprovide = 'never'\n", machine.root());
    write_files(project, {{"setup.py", ""}, {"kernelwheel.toml", out + config}});
    return PlannedProject(
        {.project = project, .environments = environments, .host = machine.host()});
  }

  std::vector<CellResult> build(const std::string& config,
                                const std::vector<std::string>& environments = {}) {
    const PlannedProject project = planned(config, environments);
    return build_matrix(project, project.plan(), false);
  }

  Equipment equip(const std::string& config) { return equip_cells(planned(config).plan().cells); }

  void SetUp() override {
    machine.install_gcc(12);
    machine.install_printing("bin/uv", "uv 0.9.5");
  }

  // Each job does what `job` says with its stem and its order, as soon as it is submitted.
  void install_slurm(const std::function<void(const fs::path&, const Order&)>& job) {
    machine.install_printing("bin/scancel", "");
    machine.install_printing("bin/squeue", "");
    machine.install("bin/sbatch", [=, this](const Process& process) {
      for (const fs::path& file : list_folder(fs::path(process.argv.back()).parent_path())) {
        if (file.extension() == ".cells")
          job(fs::path(file).replace_extension(), Order::take_from(Host(*process.variables)));
      }
      return ProcessResult{.out = std::to_string(++submissions)};
    });
  }

  FakeMachine machine;
  unsigned submissions = 0;
};

TEST_F(Matrix, TakesItsDefaultToolkitFromTheMachine) {
  machine.install_cuda("old", "12.8.93");
  machine.variables.set("CUDA_HOME", machine.root() / "old");
  EXPECT_TRUE(planned("python = 3.11").plan().cells.at(0).name().starts_with("cp311-cu128-"));
  machine.variables.set("CUDA_HOME", machine.root());
  EXPECT_HAS(refusal_of([&] { planned("python = 3.11"); }), "CUDA_HOME is");
}

TEST_F(Matrix, NoShimIsWrittenIntoAToolkitThatHoldsOnlyItsCompiler) {
  for (const char* name : {"cuda-13.0", "rocm-6.4", "dtk-26.04", "musa-4.3"}) {
    const Toolkit toolkit = Toolkit::parse(name);
    const fs::path real = machine.root() / name / "bin" / toolkit.vendor->compiler;
    write_file(real, "the real one", 0777);
    enter_cell({.slots = machine.root() / "slots", .cell = {{machine.root() / "launcher"}}},
               machine.root() / "kernelwheel",
               ToolkitUse{{.toolkit = toolkit, .root = machine.root() / name}}, machine.variables);
    EXPECT_EQ(read_file(real), "the real one");
  }
}

TEST_F(Matrix, EachCellGetsItsOwnToolkitAndAMissingOneIsNamed) {
  machine.install_python("3.12");
  machine.install_cuda("a", "12.8.93");
  machine.install_cuda("b", "13.0.88");
  machine.variables.set("CUDA_HOME", machine.root() / "a");
  machine.variables.prepend("PATH", machine.root() / "b/bin");
  const Equipment equipment = equip("python = 3.12\ntoolkit = '13.0 12.8'");
  EXPECT_EQ(collect(equipment.cells,
                    [](const EquippedCell& one) { return one.toolkit->root.filename(); }),
            (std::vector<fs::path>{"b", "a"}));
  EXPECT_HAS(refusal_of([&] { equip("python = 3.12\ntoolkit = 12.9"); }),
             format("CUDA 12.9 is not installed (found: CUDA 12.8 in {0}/a, CUDA 13.0 in {0}/b)",
                    machine.root()));
  machine.install_gcc(15);
  EXPECT_HAS(refusal_of([&] { equip("python = 3.12\ntoolkit = 12.8"); }),
             "is too new for CUDA 12.8");
}

TEST_F(Matrix, AMissingPythonIsAnErrorUnlessItMayBeSkipped) {
  machine.install_python("3.12");
  const std::string axes = "python = '3.11 3.12'\ntoolkit = 'cpu'\n";
  EXPECT_HAS(refusal_of([&] { equip(axes); }), "Python 3.11 is not installed");
  const Equipment equipment = equip(axes + "skip-missing-python = true");
  EXPECT_EQ(equipment.cells.size(), 1);
  EXPECT_EQ(equipment.skipped.at(0).second.kind(), Error::Kind::missing_python);
  EXPECT_HAS(
      refusal_of([&] { build("python = 3.11\ntoolkit = 'cpu'\nskip-missing-python = true"); }),
      "none of the Pythons is installed");
}

TEST_F(Matrix, TheBackendIsToldItsCellAndItsFirstErrorIsReported) {
  Variables told;
  machine.install_python("3.12", [&](const Process& process) {
    told = *process.variables;
    return ProcessResult{.exit_code = 1, .out = "noise\nk.hip:3:1: error: no such thing\nmore\n"};
  });
  machine.install_printing("rocm/bin/hipcc", "");
  write_file(machine.root() / "rocm/.info/version", "6.4.1-83\n");
  machine.variables.set("ROCM_PATH", machine.root() / "rocm");

  const CellResult result = build("gpu-arch = 'gfx942 gfx90a'", {"python3.12"}).at(0);

  EXPECT_EQ(result.error->what(), result.cell + " failed in its compile step");
  EXPECT_HAS(result.error->cause(), "k.hip:3:1: error: no such thing");
  EXPECT_EQ(told.get("PYTORCH_ROCM_ARCH"), "gfx90a;gfx942");
  EXPECT_EQ(told.get("ROCM_PATH"), machine.root() / "rocm");
  EXPECT_HAS(read_file(*told.get("ROCM_HOME") + "/bin/hipcc"),
             format(" cc {}/rocm/bin/hipcc", machine.root()));
  EXPECT_TRUE(is_file(*told.get("ROCM_HOME") + "/.info/version"));
}

TEST_F(Matrix, AJobGetsItsCellsAsTheyWerePlanned) {
  std::map<std::string, std::string> archs;
  install_slurm([&](const fs::path& stem, const Order& order) {
    for (const Cell& cell : order.cells) {
      archs[cell.toolkit.label()] = join(cell.gpu_archs, " ");
      EXPECT_EQ(cell.settings.environment.at("LONG").size(), 300'000);
      EXPECT_EQ(cell.settings.cluster.executor, ClusterSettings::Executor::local);
      EXPECT_EQ(cell.settings.jobs, 7);
    }
    EXPECT_TRUE(is_folder(order.source.folder));
    for (const std::string& cell : read_job_cells(stem))
      JobEventWriter(stem).ended({.cell = cell, .status = CellResult::Status::built});
  });

  const auto results = build(
      "executor = 'slurm'\nslurm-cpus = 7\npython = '3.11 3.12'\ntoolkit = '12.9 13.0'\n"
      "gpu-arch = '7.0 9.0+PTX'\nenvironment.LONG = '" +
      std::string(300'000, '%') + "'");

  EXPECT_EQ(archs, (decltype(archs){{"cu129", "7.0 9.0+PTX"}, {"cu130", "9.0+PTX"}}));
  EXPECT_EQ(std::ranges::count(results, CellResult::Status::built, &CellResult::status), 4);
}

TEST_F(Matrix, OnlyTheUnfinishedCellsOfALostJobAreSubmittedAgain) {
  std::vector<std::size_t> asked;
  install_slurm([&](const fs::path& stem, const Order&) {
    const std::vector<std::string> cells = read_job_cells(stem);
    asked.push_back(cells.size());
    if (cells.size() > 1)
      JobEventWriter(stem).ended({.cell = cells[0], .error = Error("its own fault")});
  });

  const auto results =
      build("executor = 'slurm'\nslurm-retries = 1\npython = '3.11 3.12'\ntoolkit = 'cpu'");

  EXPECT_EQ(asked, (std::vector<std::size_t>{2, 1}));
  EXPECT_HAS(results.at(0).error->render(), "its own fault");
  EXPECT_HAS(results.at(1).error->render(), "job 2_0 left the queue");
}

TEST_F(Matrix, ShardsHoldEachGroupOnceAndWhole) {
  const std::vector<CellGroup> groups =
      group_cells(planned("python = '3.11 3.12 3.13'\ntorch = '2.9.1 2.10.0'\ntoolkit = '12.8 "
                          "13.0'\ncpu-arch = 'x86_64 aarch64'")
                      .plan()
                      .cells);
  ASSERT_EQ(groups.size(), 8);
  for (const std::size_t count : {1, 3, 8, 11}) {
    std::multiset<std::string> names;
    for (std::size_t index = 1; index <= count; ++index) {
      const std::vector<CellGroup> shard = groups_of_shard(groups, {index, count});
      EXPECT_LE(shard.size() - (8 / count), 1);
      for (const CellGroup& group : shard) {
        names.insert(group.name);
        EXPECT_EQ(group.cells.size(), 3);
      }
    }
    EXPECT_EQ(names.size(), 8);
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), 8);
  }
}

TEST_F(Matrix, AGroupWithManyArchitecturesGetsAShardOfItsOwn) {
  const Plan plan = planned(
                        "python = 3.12\ntoolkit = '12.8 12.9 13.0'\ngpu-arch = 9.0\n"
                        "overrides = [{select = '*-cu130-*', gpu-arch = '8.0 8.6 9.0 10.0'}]")
                        .plan();
  EXPECT_EQ(collect(groups_of_shard(group_cells(plan.cells), {1, 2}), &CellGroup::name),
            std::vector{"cu130-" + cpu_arch_name(own_cpu_arch())});
}

}  // namespace
}  // namespace kw
