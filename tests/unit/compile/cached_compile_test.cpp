#include "compile/cached_compile.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "compile/drivers/compilation.h"

namespace kw::cc {
namespace {

// Its every compile ends in what `planning` throws.
class ThrowingDriver final : public Driver {
 public:
  explicit ThrowingDriver(void (*planning)()) : planning_(planning) {}

  GpuTargets targets(const std::vector<std::string>&, const Variables&) const override {
    return {};
  }
  Invocation parse(const std::vector<std::string>& arguments, const Variables&) const override {
    return parse_host_options(arguments);
  }
  void adapt(Request&) const override {}
  bool reads(const std::string&, const Invocation&) const override { return false; }
  std::unique_ptr<Compilation> plan(const CompileContext&) const override {
    planning_();
    return nullptr;
  }
  std::vector<std::string> plain_command(const Request&, const fs::path&) const override {
    return {};
  }
  void ask_for_sections(Invocation&, bool) const override {}
  std::string difference(const Request&, const KeptObject&, const KeptObject&) const override {
    return {};
  }

 private:
  void (*planning_)();
};

CompileResult compile_with(void (*planning)()) {
  const TempDir folder;
  write_file(folder.path() / "a.c", "");
  const ThrowingDriver driver(planning);
  const Request request{.settings = standalone_settings(folder.path(), {}),
                        .compiler = {"/bin/true", &driver},
                        .invocation = driver.parse({"-c", folder.path() / "a.c"}, {}),
                        .cwd = folder.path()};
  Store store(request.settings);
  std::vector<StepRun> steps;
  return compile_through_cache(request, store, steps);
}

TEST(Launcher, AReasonLeavesACallUncachedAndABugIsItsOwnFault) {
  const CompileResult refused = compile_with([] { throw Error("it is too odd"); });
  EXPECT_EQ(refused.outcome, CompileOutcome::uncached);
  EXPECT_EQ(refused.reason, "it is too odd");

  const CompileResult broken = compile_with([] { std::vector<int>().at(0) = 1; });
  EXPECT_EQ(broken.outcome, CompileOutcome::fault);
  EXPECT_FALSE(broken.exit_code) << "the compiler must still be run";
}

}  // namespace
}  // namespace kw::cc
