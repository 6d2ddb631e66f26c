// Every kind of finding that `check` and `doctor` report. docs/findings.md is generated from it.
//
// Scripts and config files name these codes, so none is ever renamed or given another meaning.
#pragma once

#include <array>
#include <string_view>

namespace kw {

enum class Severity { error, warning, note };

struct FindingKind {
  std::string_view group;
  std::string_view code;
  // The gravest that it can be.
  Severity severity;
  std::string_view meaning;
  std::string_view hint;
};

inline constexpr auto finding_kinds = std::to_array<FindingKind>({
    {"GPUs", "gpu-unsupported", Severity::error,
     "A library has no cubin, PTX or code object for a GPU that was asked for. A note if the GPU "
     "is only one of the defaults of `build`.",
     "build for that architecture, or list the library under `short-libraries` if it is meant for "
     "other GPUs"},
    {"GPUs", "gpu-unit-short", Severity::warning,
     "Some translation units of a library lack a GPU that others serve.",
     "build those files for that architecture, or list them under `short-units`"},
    {"GPUs", "gpu-jit-only", Severity::warning,
     "Only PTX or SPIR-V serves a GPU, so the driver compiles it at the first start.",
     "add the architecture to the build"},
    {"GPUs", "gpu-ptx-missing", Severity::warning,
     "`+PTX` was asked for, but a library has no such PTX, so later GPUs are not served.",
     "let the project follow TORCH_CUDA_ARCH_LIST, or add code=compute_XX to its -gencode flags"},
    {"GPUs", "gpu-arch-differs", Severity::note,
     "The GPU is served, but not by the very architecture that was asked for.",
     "look for -gencode or --offload-arch flags that the project sets itself"},
    {"GPUs", "gpu-code-missing", Severity::error,
     "GPUs were asked for, but the wheel holds no kernels at all. A warning if nothing shows that "
     "it "
     "is for a GPU toolkit, and a note if the GPUs are only the defaults of `build`.",
     "see why the build left them out, or set `check.compiles-at-run-time = true` if it needs none "
     "of its own"},
    {"GPUs", "setting-unmatched", Severity::note,
     "A glob in `short-libraries` or `short-units` matches nothing in the wheel.",
     "correct it, or remove it"},
    {"GPUs", "gpu-code-damaged", Severity::error, "A fatbin or offload bundle is broken.",
     "build the library again, and see what changed it after linking"},
    {"GPUs", "gpu-code-unknown", Severity::warning,
     "Device code is in a form that kernelwheel cannot read.",
     "test the wheel on the GPUs that it is meant for"},
    {"GPUs", "gpu-support-unknown", Severity::error,
     "Whether a GPU that was asked for is served cannot be told. A warning for a format that is "
     "not known and for loose "
     "files, which are never read.",
     "test the wheel on that GPU, then ignore this code"},
    {"GPUs", "gpu-code-loose", Severity::note,
     "Cubins or code objects are files of their own. The program chooses among them, so they are "
     "not in the table.",
     "test the wheel on the GPUs that it is meant for"},
    {"GPUs", "device-link-missing", Severity::error,
     "Code compiled with `-rdc` never went through the device link, so the library cannot load.",
     "link with nvcc, or pass dlink=True to CUDAExtension"},
    {"Loading", "library-missing", Severity::error,
     "A needed library is not in the wheel, in the platform policy, or from a known package or "
     "driver. A warning if a run path leads into a package that the wheel requires.",
     "bundle it with `kernelwheel repair`"},
    {"Loading", "library-unreachable", Severity::error,
     "A needed library is in the wheel, but no run path leads to it. A warning if something in the "
     "wheel may load it first.",
     "add its folder to the run path, relative to $ORIGIN"},
    {"Loading", "library-by-path", Severity::error,
     "A library is needed by a path, not by its soname.",
     "give that library a soname, and link again"},
    {"Loading", "library-undeclared", Severity::note,
     "A needed library comes from a package that the wheel does not require.",
     "require that package, or tell users to install it"},
    {"Loading", "driver-bundled", Severity::error,
     "The wheel holds a GPU driver's library, or its stub, which would hide the real one.",
     "leave it out; the driver is installed with the GPU"},
    {"Loading", "libpython-linked", Severity::error,
     "A library needs libpython, which many Pythons do not have.",
     "link without -lpython; in CMake, use Python::Module"},
    {"Loading", "symbol-version-missing", Severity::error,
     "A library in the wheel lacks a symbol version that another needs from it.",
     "ship the copy that was linked against"},
    {"Loading", "run-path-outside", Severity::warning,
     "A run path is absolute, or relative to the working folder.",
     "remove it with `kernelwheel repair`, or make it relative to $ORIGIN"},
    {"Loading", "elf-damaged", Severity::error,
     "An ELF file is cut short, or laid out in a way that the loader refuses.",
     "build it again, and see what changed it after linking"},
    {"Loading", "page-size", Severity::warning,
     "An aarch64 library does not load on kernels with 64 KiB pages, as Grace systems use.",
     "link with -z max-page-size=65536"},
    {"Loading", "executable-stack", Severity::error,
     "A library asks for an executable stack, which glibc refuses from 2.41.",
     "link with -z noexecstack"},
    {"Loading", "text-relocations", Severity::warning,
     "The loader must write to a library's code, which hardened systems refuse.",
     "compile everything with -fPIC"},
    {"Loading", "static-tls-too-large", Severity::error,
     "Initial-exec thread-local data does not fit the loader's reserve, about 1,700 bytes for the "
     "whole process. A warning if each module fits, but not all together.",
     "compile without -ftls-model=initial-exec; for jemalloc, configure with "
     "--disable-initial-exec-tls"},
    {"Loading", "cxx-runtime-exported", Severity::warning,
     "A library exports a C++ runtime of its own, which then binds to the process's, and that to "
     "it.",
     "link with -Wl,--exclude-libs,ALL, or use the system's libstdc++"},
    {"Loading", "library-copies", Severity::warning,
     "The wheel holds one library several times, as where links became files. Each copy that is "
     "loaded has its own state.",
     "ship only the file that is named by its soname"},
    {"Loading", "module-init-missing", Severity::error,
     "An extension module's init function is for another name than its file's. A warning if the "
     "wheel loads libraries by path.",
     "give the module and its file the same name"},
    {"Claims", "platform-tag-wrong", Severity::error,
     "A binary needs a newer system or another C library than the platform tag promises. A warning "
     "for one of several libraries among which the wheel chooses.",
     "build on an older system, or let `kernelwheel repair` choose the tag"},
    {"Claims", "platform-unchecked", Severity::warning,
     "The wheel is for a platform whose binaries kernelwheel does not read.",
     "check it with that platform's own tools"},
    {"Claims", "cpu-tag-wrong", Severity::error,
     "A binary is for another CPU than the tag. A warning for a program or library beside others "
     "that fit.",
     "tag the wheel for that CPU, or remove the stale file"},
    {"Claims", "cpu-features-needed", Severity::warning,
     "A binary declares that it needs more than the baseline x86-64.",
     "build for the baseline, or tell users what their CPU needs"},
    {"Claims", "python-tag-wrong", Severity::error,
     "An extension module cannot be imported by every Python that the tags allow. A warning for a "
     "library that is not a module.",
     "remove the stale file, or tag the wheel for that Python"},
    {"Claims", "abi3-violated", Severity::error,
     "A library in an abi3 wheel uses symbols outside the stable ABI. A warning if they joined it "
     "after the tag's Python.",
     "compile with Py_LIMITED_API, or tag the wheel for one Python"},
    {"Claims", "label-wrong", Severity::error,
     "The local version names another toolkit or torch than the wheel uses. A warning if only the "
     "compiler's release differs.",
     "build with that toolkit, or change the label with `kernelwheel retag`"},
    {"Claims", "torch-unpinned", Severity::warning,
     "A library uses torch's C++ ABI, which changes with each minor version, but the metadata "
     "allows several.",
     "require the minor version that it was built with, such as torch==2.11.*, or set `pin-torch`"},
    {"Claims", "torch-too-old", Severity::warning,
     "The libraries keep to torch's stable ABI, but the metadata allows a torch that lacks some of "
     "their symbols.",
     "raise the lower bound of that requirement; `pin-torch` adds one"},
    {"Claims", "cxx-abi-mismatch", Severity::error,
     "A library and torch disagree on the C++ string ABI.",
     "build with the -D_GLIBCXX_USE_CXX11_ABI value that torch.compiled_with_cxx11_abi() gives"},
    {"Packaging", "archive-damaged", Severity::error,
     "The file is not a readable wheel, or a member does not match its checksum.",
     "build or download it again"},
    {"Packaging", "metadata-invalid", Severity::error,
     "WHEEL, METADATA, RECORD or entry_points.txt is missing, malformed or not UTF-8, or "
     "installers have no place for a member.",
     "build the wheel again with a standard backend"},
    {"Packaging", "metadata-mismatch", Severity::error,
     "The file name, the `.dist-info` folder, WHEEL and METADATA disagree.",
     "do not rename a wheel; use `kernelwheel retag` or `kernelwheel repair`"},
    {"Packaging", "file-name-altered", Severity::warning,
     "A download changed the file's name, and installers refuse it so. The wheel is judged under "
     "its own name.",
     "rename the file; `kernelwheel repair` and `kernelwheel retag` write the right name"},
    {"Packaging", "metadata-secret", Severity::warning,
     "A URL in METADATA has a login or a token. An error in `release`, which would publish it.",
     "take it out of the URL, build again, and revoke it if the wheel has left this machine"},
    {"Packaging", "record-mismatch", Severity::error,
     "RECORD and the archive disagree on a file, its size or its hash.",
     "do not edit a wheel in place; pack it again"},
    {"Packaging", "merged-incomplete", Severity::error,
     "A merged wheel lacks a library or kernels of one of its cells, or its list of them is "
     "damaged.",
     "merge the wheels again, and change the result only with `slim` and `retag`"},
    {"Packaging", "purelib-with-binaries", Severity::warning,
     "WHEEL says `Root-Is-Purelib: true`, but there are binaries in the root.",
     "tell the backend that the project has extension modules"},
    {"Packaging", "top-level-stray", Severity::warning,
     "The wheel installs something like `tests` beside its package, where other wheels overwrite "
     "it.",
     "move it into the package, or leave it out of the wheel"},
    {"Packaging", "debug-info", Severity::note, "Most of a library is debug information.",
     "set `strip = true`, which keeps it beside the wheel, or use `repair --strip`"},
    {"Packaging", "required-file-missing", Severity::error, "No member matches a `require` glob.",
     "see why the build left it out"},
    {"Packaging", "pypi-refuses", Severity::error,
     "PyPI would refuse the upload. A note unless the wheel is bound for PyPI.",
     "fix this before uploading, or publish on an index of your own"},
    {"With `--env`", "env-python-mismatch", Severity::error,
     "The environment's Python cannot install the wheel, by its version, CPU or C library.",
     "check against an environment of the wheel's Python"},
    {"With `--env`", "env-torch-mismatch", Severity::error,
     "The environment's torch is not one that the wheel's metadata or label allows.",
     "install the torch that the wheel was built for"},
    {"With `--env`", "env-library-missing", Severity::error,
     "A needed library is not in the environment. A note for a driver, or where the wheel has "
     "another library for this environment.",
     "install the package that provides it"},
    {"With `--env`", "env-cuda-mismatch", Severity::error,
     "The environment has another major version of a CUDA library. A note where the wheel has "
     "another library for this environment.",
     "install the wheel that was built for this environment's CUDA"},
    {"With `--env`", "load-order", Severity::warning,
     "A library loads only after another of the wheel, which defines its symbols. A note for a "
     "plugin that loads once a module is imported.",
     "link each library against those whose symbols it uses"},
    {"With `--env`", "symbol-undefined", Severity::error,
     "No library in the environment defines symbols that are needed.",
     "build the wheel against this environment"},
    {"`doctor`", "toolkit-broken", Severity::error,
     "A variable names a toolkit that is not there or does not run.",
     "correct the variable, or unset it"},
    {"`doctor`", "host-compiler-unfit", Severity::error,
     "The host compiler that nvcc would use is missing or too new. A warning for a toolkit other "
     "than the first.",
     "install an older GCC, and name it in NVCC_CCBIN"},
    {"`doctor`", "driver-too-old", Severity::warning,
     "The driver cannot run what a toolkit or torch builds.",
     "update the driver, or use an older CUDA"},
    {"`doctor`", "gpu-not-served", Severity::warning,
     "A toolkit cannot compile for a GPU of this machine.",
     "use a toolkit that knows that architecture"},
    {"`doctor`", "toolkit-torch-mismatch", Severity::warning,
     "No toolkit found has the major version of torch's CUDA.",
     "install that toolkit, or the torch built for yours"},
    {"`doctor`", "python-headers-missing", Severity::note,
     "A Python has no Python.h, so extension modules cannot be built for it.",
     "install its development package, such as python3-dev"},
    {"`doctor`", "torch-missing", Severity::error, "The environment has no torch.",
     "install torch there, or name another Python"},
    {"`doctor`", "torch-install-broken", Severity::error,
     "A package that torch pins is missing or at another version, packages of two CUDA major "
     "versions are mixed, or a library is not where torch looks.",
     "install torch again in a fresh environment"},
    {"`doctor`", "gpu-library-conflict", Severity::warning,
     "The environment has more than one copy of a GPU library.",
     "remove the packages or LD_LIBRARY_PATH entries that torch does not use"},
});

}  // namespace kw
