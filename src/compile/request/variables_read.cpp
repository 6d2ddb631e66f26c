#include "compile/request/variables_read.h"

#include "compile/words.h"

namespace kw::cc {
namespace {

// tests/e2e/test_cc_audit.py holds these lists against what the real compilers ask for.
// SOURCE_DATE_EPOCH only sets __DATE__ and __TIME__, and units that use those are never stored.
constexpr std::string_view host_variables =
    "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH GCC_EXEC_PREFIX COMPILER_PATH GCC_COMPARE_DEBUG "
    "GCC_ROOT G++_ROOT BINUTILS_ROOT LIBRARY_PATH LPATH GCC_COLORS GCC_URLS "
    "GCC_EXTRA_DIAGNOSTIC_OUTPUT "
    "LLVM_OVERRIDE_PRODUCER LLD_VERSION CLANG_NO_DEFAULT_CONFIG SDKROOT LD_LIBRARY_PATH LD_PRELOAD "
    "LANG LANGUAGE LC_ALL LC_CTYPE "
    "LC_MESSAGES";
// nvcc.profile sets these, or adds to them.
constexpr std::string_view nvcc_variables =
    "NVCC_CCBIN INCLUDES SYSTEM_INCLUDES CUDAFE_FLAGS PTXAS_FLAGS OCG_FLAGS NVVM_FLAGS CICC_PATH "
    "NVVMIR_LIBRARY_DIR LIBRARIES LLVMC_FLAGS LLVMDIS_FLAGS NVASM_FLAGS NVDISASM_FLAGS "
    "NVLINK_FLAGS TOP _HERE_ _SPACE_ _TARGET_DIR_ _TARGET_SIZE_ _NVVM_BRANCH_ compiler-bindir";
constexpr std::string_view device_tool_variables =
    "EDG_BASE EDG_MODULES_PATH EDG_SUPPRESS_ASSERTION_LINE_NUMBER NOCOLOR USR_INCLUDE "
    "LIBNVVM_DISABLE_CONCURRENT_API LLVM_OVERRIDE_PRODUCER NVVMCCWIZ NVVM_IR_VER_CHK "
    "NV_NVVM_VERSION CAN_FINALIZE_DEBUG DUMP_KNOBS_TO_FILE";

}  // namespace

bool steers_device_tools(std::string_view variable) {
  return is_one_of(variable, device_tool_variables);
}

bool steers_nvcc(std::string_view variable) {
  return is_one_of(variable, nvcc_variables) || steers_device_tools(variable);
}

bool steers_every_compiler(std::string_view variable) {
  return is_one_of(variable, host_variables);
}

}  // namespace kw::cc
