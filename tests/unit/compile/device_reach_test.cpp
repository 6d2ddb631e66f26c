#include "compile/device_reach.h"

#include <gtest/gtest.h>

namespace kw::cc {
namespace {

constexpr const char* kernels = R"(
namespace ops {
template <typename T, int N = 4> __attribute__((global)) void fill(T* p) { *p = N; }
template <int N> void launch(int* p) { fill<int, N><<<1, 1'000>>>(p); }
struct Plan { template <int N> void run() { launch<N>(0); } };
struct Shape { int rows; };
Plan plan() { return {}; }
auto functor() { return [](auto n) { launch<sizeof n>(0); }; }
void forward(int* p) { launch<1>(p); }
}
)";

Verdict judge(const std::string& more) {
  return judge_device_reach(kernels + more,
                            [](std::string_view name) { return name.starts_with("Py"); });
}

TEST(DeviceReach, SetsAsideHostCodeThatUsesPython) {
  const Verdict plain = judge("");
  ASSERT_TRUE(plain.digest);
  for (const char* text : {
           "static PyMethodDef methods[] = {{\"f\", &ops::forward}};",
           "extern \"C\" PyObject* init() { try { bind<ops::Shape>(\"}\"); } catch (...) {} }",
           "static int size() { return sizeof(PyFrame); } int twice() { return 2 * size(); }",
           "struct Holder { PyObject* owner; } one, two; int first() { return sizeof(two); }",
       }) {
    EXPECT_EQ(judge(text).digest, plain.digest) << text << ": " << judge(text).obstacle;
  }
}

TEST(DeviceReach, KeepsAllElseInTheDigest) {
  EXPECT_NE(judge("int version() { return 12; }").digest,
            judge("int version() { return 13; }").digest);
}

TEST(DeviceReach, RefusesEveryWayToDeviceCode) {
  for (const char* text : {
           "__attribute__((device)) int size = sizeof(PyFrame);",
           "void f() { ops::launch<sizeof(PyFrame)>(0); }",
           "void f() { ops::plan().run<sizeof(PyFrame)>(); }",
           "void f() { ops::functor()(PyFrame()); }",
           "void f(PyObject*) { each([] __attribute__((device)) (int) {}); }",
           "using Frame = PyFrame; __attribute__((global)) void k(Frame) {}",
           "enum { a, size = sizeof(PyFrame) }; void f() { ops::launch<size>(0); }",
           "typedef char (*Row)[sizeof(PyFrame)];",
           "template <> struct Traits<int> { PyFrame frame; };",
           "constexpr int abs(ops::Shape) { return sizeof(PyFrame); }",
           "struct A { __device__ A(); int a, b; }; A::A() : a{1}, b{sizeof(PyFrame)} {}",
           "void f() { (",
       }) {
    const Verdict verdict = judge(text);
    EXPECT_FALSE(verdict.digest) << text;
    EXPECT_NE(verdict.obstacle, "") << text;
  }
}

}  // namespace
}  // namespace kw::cc
