// Seeded properties of versions, tags and architectures: each spelling gives the value meant.
#include <gtest/gtest.h>

#include <array>
#include <cctype>
#include <random>

#include "base/text.h"
#include "model/gpu/gpu_arch.h"
#include "model/gpu/toolkit.h"
#include "model/python/policy.h"
#include "model/python/python_version.h"
#include "model/python/version.h"

namespace kw {
namespace {

class Property : public testing::Test {
 protected:
  unsigned below(unsigned limit) { return random_() % limit; }

  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  // In any letter case, with stray spaces around.
  std::string as_typed(std::string text) {
    for (char& letter : text) {
      if (below(3) == 0) letter = static_cast<char>(std::toupper(letter));
    }
    return one_of({"", " "}) + text + one_of({"", " "});
  }

  struct Sample {
    std::string normal;
    std::string typed;
    // PEP 440's order, written out as numbers that compare one by one.
    std::array<unsigned, 9> rank{};
  };

  Sample random_version() {
    Sample sample;
    auto& [epoch, major, minor, patch, phase, pre, post, dev, local] = sample.rank;
    const auto add = [&](const std::string& normal, const std::string& typed) {
      sample.normal += normal;
      sample.typed += typed;
    };
    const auto add_part = [&](const char* name, const std::vector<std::string>& spellings) {
      const unsigned number = below(3);
      const std::vector<std::string> marks = {"", ".", "-", "_"};
      const std::string head = one_of(marks) + one_of(spellings);
      add(format("{}{}", name, number), format("{}{}{}", head, one_of(marks), number));
      return number;
    };
    add("", one_of({"", "v"}));
    epoch = below(8) == 0 ? 1 : 0;
    if (epoch > 0) add("1!", "01!");
    major = 9 + below(2);
    add(std::to_string(major), one_of({"", "0"}) + std::to_string(major));
    for (unsigned* part : {&minor, &patch}) {
      if (below(3) == 0) break;
      *part = below(2);
      add(format(".{}", *part), format(".{}", *part));
    }
    phase = std::min(1 + below(6), 4U);
    if (phase == 1) pre = add_part("a", {"a", "alpha"});
    if (phase == 2) pre = add_part("b", {"b", "beta"});
    if (phase == 3) pre = add_part("rc", {"rc", "c", "pre", "preview"});
    if (below(3) == 0) post = 1 + add_part(".post", {"post", "rev", "r"});
    dev = below(3) == 0 ? add_part(".dev", {"dev"}) : 9;
    // A development release of the release itself comes before its alphas.
    if (phase == 4 && post == 0 && dev != 9) phase = 0;
    // In order: a word before a number, and numbers by their value.
    const std::vector<std::string> locals = {"", "+cu129", "+cu130", "+cu130.2", "+9", "+10"};
    local = below(2) == 0 ? 0 : below(locals.size());
    add(locals[local], replace_all(locals[local], ".", one_of({".", "-", "_"})));
    sample.typed = as_typed(sample.typed);
    return sample;
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(Property, EverySpellingOfAVersionHasItsNormalFormAndItsPlaceInTheOrder) {
  for (int round = 0; round < 10'000; ++round) {
    const Sample left = random_version();
    const Sample right = random_version();
    ASSERT_EQ(Version::parse(left.typed).str(), left.normal) << left.typed;
    ASSERT_TRUE((Version::parse(left.typed) <=> Version::parse(right.normal)) ==
                (left.rank <=> right.rank))
        << left.normal << " and " << right.normal;
  }
}

TEST_F(Property, SpecifiersAgreeWithTheOrder) {
  for (int round = 0; round < 5'000; ++round) {
    const Version bound = Version::parse(random_version().normal).without_local();
    const Version version = Version::parse(random_version().normal);
    SCOPED_TRACE(format("{} against {}", version, bound));
    const auto holds = [&](const char* op) {
      return Specifiers::try_parse(op + bound.str()).value().contains(version);
    };
    const Version bare = version.without_local();
    ASSERT_EQ(holds("=="), bare == bound);
    ASSERT_EQ(holds("!="), bare != bound);
    ASSERT_EQ(holds(">="), bare >= bound);
    ASSERT_EQ(holds("<="), bare <= bound);
    // These two also turn away some pre- and post-releases of the bound itself.
    ASSERT_TRUE(holds("<") == (bare < bound) || (!holds("<") && bare.base() == bound.base()));
    ASSERT_TRUE(holds(">") == (bare > bound) || (!holds(">") && bare.base() == bound.base()));
  }
}

TEST_F(Property, EverySpellingOfAGpuArchitectureGivesTheSameOne) {
  for (int round = 0; round < 2'000; ++round) {
    const GpuArch arch{.number = 50 + below(80),
                       .suffix = std::array<char, 3>{0, 'a', 'f'}.at(below(3)),
                       .ptx = below(2) == 0};
    const std::string digits = arch.name().substr(3);
    const std::string typed = as_typed(
        arch.ptx ? one_of({arch.str(), digits + "+ptx", "compute_" + digits, digits + "-virtual"})
                 : one_of({arch.str(), arch.name(), digits, "sm" + digits, digits + "-real"}));
    ASSERT_EQ(GpuArch::try_parse(typed), arch) << typed;

    const std::string amd = format("gfx{}{}", 900 + below(400), one_of({"", ":xnack-"}));
    ASSERT_EQ(GpuArch::parse(as_typed(amd)).name(), amd);
    const std::string musa = format("mp_{}", 10 + below(40));
    ASSERT_EQ(GpuArch::parse(as_typed(musa)).name(), musa);
  }
}

TEST_F(Property, TagsAndLabelsReadBack) {
  for (int round = 0; round < 2'000; ++round) {
    const PythonVersion python{8 + below(20), below(2) == 0};
    const std::string typed =
        as_typed(one_of({python.str(), python.tag(), "python" + python.str()}));
    ASSERT_EQ(PythonVersion::try_parse(typed), python) << typed;

    const Toolkit toolkit{Vendor::all().at(below(4)), 10 + below(20), below(10)};
    ASSERT_EQ(Toolkit::try_parse(as_typed(one_of({toolkit.str(), toolkit.label()}))), toolkit)
        << toolkit.str();

    const std::string cpu = one_of({"", "_x86_64", "_aarch64"});
    const unsigned minor = below(50);
    const std::string tag = format("{}_{}{}", one_of({"manylinux_2", "musllinux_1"}), minor, cpu);
    const PlatformTag platform = PlatformTag::try_parse(tag).value();
    ASSERT_EQ(platform.str(), tag);
    ASSERT_EQ(platform.libc_version.part(1), minor);
    ASSERT_EQ(platform.cpu.has_value(), !cpu.empty());
  }
}

}  // namespace
}  // namespace kw
