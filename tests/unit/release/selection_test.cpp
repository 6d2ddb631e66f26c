#include "release/selection.h"

#include "fake_machine.h"
#include "release/index_state.h"

namespace kw {
namespace {

class Select : public testing::Test {
 protected:
  ReleasedWheel& add(const std::string& label,
                     const std::string& tags = "cp312-cp312-manylinux_2_28") {
    ReleasedWheel wheel = ReleasedWheel::named(
        format("demo-1.0+{}-{}_{}.whl", label, tags, cpu_arch_name(own_cpu_arch())));
    wheel.variant = label;
    wheel.stack = read_label(wheel.name.version);
    return index.wheels.emplace_back(wheel);
  }

  Selection select(const std::string& torch, const std::string& cuda,
                   const std::string& driver = "580.65") {
    const fs::path site = machine.install_python("3.12");
    remove_tree(site);
    if (!torch.empty())
      write_files(site, {{format("torch-{}.dist-info/METADATA", torch), ""},
                         {"torch/version.py", format("cuda = {}\n", cuda)}});
    machine.install_printing("bin/nvidia-smi", "NVIDIA H100, 9.0, " + driver);
    write_file(machine.root() / index_state_name, format_index_state(index));
    return select_wheel({.index = machine.root(),
                         .installer = Installer::pip,
                         .target = examine_target("python3.12", {}, machine.host())});
  }

  static std::string reasons(const Selection& selection) {
    return join(collect(selection.passed_over,
                        [](const PassedOver& one) { return one.variant + ": " + one.reason; }),
                "\n");
  }

  FakeMachine machine;
  IndexState index;
};

TEST_F(Select, TorchAndItsCudaChooseTheVariant) {
  for (const char* label : {"cu126torch2.11", "cu129torch2.11", "cu130torch2.11", "cu129torch2.10"})
    add(label);
  EXPECT_EQ(select("2.11.0", "'13.0'").wheel->variant, "cu130torch2.11");
  EXPECT_EQ(select("2.11.0+cu129", "'12.9'").wheel->variant, "cu129torch2.11");
  EXPECT_EQ(select("2.10.0", "'12.9'").wheel->variant, "cu129torch2.10");
  const Selection near = select("2.11.0+cu128", "'12.8'");
  EXPECT_EQ(near.wheel->variant, "cu126torch2.11");
  EXPECT_HAS(join(near.warnings, "\n"), "it is for CUDA 12.6, but torch is built for CUDA 12.8");

  const Selection none = select("2.10.0", "'13.0'");
  EXPECT_FALSE(none.wheel);
  EXPECT_HAS(reasons(none),
             "cu129torch2.10: it is for CUDA 12.9, but torch is built for CUDA 13.0");
  EXPECT_HAS(reasons(none), "cu130torch2.11: it is for torch 2.11, not 2.10");
  EXPECT_HAS(reasons(select("2.11.0+cpu", "None")), "built for CPU");
}

TEST_F(Select, WithoutTorchTheDriverChooses) {
  add("cu129torch2.11");
  add("cu130torch2.11");
  EXPECT_EQ(select("", "").wheel->variant, "cu130torch2.11");
  EXPECT_EQ(select("", "", "570.1").wheel->variant, "cu129torch2.11");
  EXPECT_HAS(reasons(select("", "", "470.1")), "needs driver 525 or later, not 470");
}

TEST_F(Select, SaysWhyNoWheelFits) {
  add("a", "cp311-cp311-manylinux_2_28");
  add("b").requires_python = ">=3.12.99";
  add("c", "py3-none-manylinux_2_99");
  add("d", "py3-none-musllinux_1_2");
  add("e").torch_requirements = {*Requirement::try_parse("torch>=2.12")};
  const Selection selection = select("2.11.0", "'13.0'");
  EXPECT_FALSE(selection.wheel);
  for (const char* reason :
       {"a: it has no wheel for Python 3.12 (cp311-cp311)", "requires Python >=3.12.99",
        "need manylinux_2_99", "need musllinux_1_2", "e: it requires torch>=2.12"})
    EXPECT_HAS(reasons(selection), reason);
}

}  // namespace
}  // namespace kw
