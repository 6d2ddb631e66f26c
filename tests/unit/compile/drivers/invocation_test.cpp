#include "compile/drivers/invocation.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "compile/drivers/depfile.h"
#include "compile/request/request.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

using Words = std::vector<std::string>;

Invocation host(std::string_view command) {
  return parse_host_options(split_any(command, " "));
}

Invocation nvcc(std::string_view command) {
  return parse_nvcc_options(split_any(command, " "));
}

TEST(HostOptions, AreSorted) {
  const Invocation call = host("-MMD -MF a.d -MQ $x -Iinc -isystem sys -DA=1 -c a.cpp -oa.o -O2");
  EXPECT_EQ(call.refusal, "");
  EXPECT_EQ(call.sources, Words{"a.cpp"});
  EXPECT_EQ(call.output, "a.o");
  EXPECT_EQ(call.depfile.targets, Words{"$$x"});
  EXPECT_FALSE(call.depfile.system_headers);
  EXPECT_EQ(call.arguments(), (Words{"-Iinc", "-isystem", "sys", "-DA=1", "-O2"}));
  EXPECT_EQ(call.paths_of("-I"), Words{"inc"});
  EXPECT_EQ(call.paths_of("-isystem"), Words{"sys"});
}

TEST(HostOptions, ThatTouchOtherFilesAreRefused) {
  for (const char* option :
       {"--coverage", "-gsplit-dwarf", "-fprofile-use", "-fplugin=x.so", "-save-temps", "-v", "-S",
        "-Wa,-adhln=a.lst", "-Wp,-MD,a.d", "-fsanitize-ignorelist=x", "-include-pch x.pch", "-I-",
        "-Xclang -load", "-specs=x", "-fmodules", "-ftime-report", "@missing", "-x c", "-o"}) {
    EXPECT_NE(host(format("-c a.cpp {}", option)).refusal, "") << option;
  }
}

TEST(HostOptions, OfDistributionsAreUnderstood) {
  EXPECT_EQ(host("-c a.c -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 -fstack-protector-strong -pipe "
                 "-Werror=format-security -fvisibility=hidden -march=nocona -B compat -flto=auto")
                .refusal,
            "");
}

TEST(HostOptions, TellCompilesFromOtherCalls) {
  for (const char* command : {"--version", "-E a.c", "a.o -o a.so", "-x c -c -", "-dumpversion"}) {
    EXPECT_FALSE(host(command).compiles()) << command;
  }
  EXPECT_TRUE(host("a.c -o a").compiles());
}

TEST(NvccOptions, TakeEverySpelling) {
  const Invocation call = nvcc(
      "--generate-dependencies-with-compile --dependency-output a.d -isystem=sys --include-path "
      "inc -t4 -gencode arch=compute_90,code=sm_90 --ptxas-options=-v -c -c a.cu -o a.o -O3 -Wall");
  EXPECT_EQ(call.refusal, "");
  EXPECT_TRUE(call.depfile.system_headers);
  EXPECT_EQ(call.threads, 4U);
  EXPECT_EQ(call.words[0].path(), "sys");
  EXPECT_EQ(call.words[2].path(), "inc");
  EXPECT_TRUE(call.words[4].selects_gpu);
  EXPECT_EQ(nvcc("--device-c -c a.cu").phase, "-dc");
}

TEST(NvccOptions, ThatTouchOtherFilesAreRefused) {
  for (const char* option : {"--keep", "-arch=native", "-odir out", "-Xptxas --options-file=x",
                             "-time t", "-ptx", "--unheard-of"}) {
    EXPECT_NE(nvcc(format("-c a.cu {}", option)).refusal, "") << option;
  }
}

TEST(PythonFlags, AreLeftAloneBesideOtherOverflowOptions) {
  const auto adapted = [](std::string_view flags) {
    Request request{.settings = {.cell = CellFolders()}, .invocation = host(flags)};
    host_driver("gcc", "gcc").adapt(request);
    return join(request.invocation.arguments(), " ");
  };
  EXPECT_EQ(adapted("-fwrapv -O2"), "-O2 -fwrapv -fno-strict-overflow");
  EXPECT_EQ(adapted("-fwrapv -fno-wrapv"), "-fwrapv -fno-wrapv");
}

TEST(Words, AreSplitOnlyWhereThatIsCertain) {
  EXPECT_EQ(split_shell_command(R"(a"b c"/d '-f x' "\$y\"" "")"),
            (Words{"ab c/d", "-f x", "$y\"", ""}));
  for (const char* text : {"a $b", "a \"$b\"", "a > b", "a `b`", "a *", "\"a"}) {
    EXPECT_FALSE(split_shell_command(text)) << text;
  }
  EXPECT_EQ(split_options("-I\"a b\"\n-c"), (Words{"-Ia b", "-c"}));
  EXPECT_FALSE(split_options("-Ia\\ b"));
}

TEST(Depfile, KeepsAwkwardNames) {
  const Words paths = {"a b.c", "$x#.h", "é.h"};
  EXPECT_EQ(parse_depfile(format_depfile({.targets = {"a.o"}}, paths)), paths);
  EXPECT_EQ(format_depfile({.phony_targets = true, .targets = {"a.o"}}, {"a.c", "a.h"}),
            "a.o: a.c \\\n a.h\na.h:\n");
}

}  // namespace
}  // namespace kw::cc
