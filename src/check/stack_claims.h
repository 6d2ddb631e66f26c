// Whether a wheel's label and its torch requirement are true of its binaries.
#pragma once

#include "check/check.h"
#include "check/contents.h"

namespace kw {

// What a local version such as "cu130torch2.11" says. Other parts of it are passed over.
struct Label {
  std::optional<Toolkit> toolkit;
  // The minor version, such as 2.11.
  std::optional<Version> torch;
  // As in "cu12": the toolkit's minor version is not known.
  bool names_only_major = false;
};

Label read_label(std::string_view version);

void check_stack_claims(const Contents& contents, const CheckRequest& request, Findings& findings);

// The major version of the CUDA runtime or libraries that the binary links.
std::optional<unsigned> linked_cuda_major(const CheckedBinary& binary);
bool links_gpu_runtime(const CheckedBinary& binary);
bool links_torch(const CheckedBinary& binary);
// Whether METADATA lets that torch be installed beside the wheel.
bool allows_torch(const Contents& contents, const Version& torch);

}  // namespace kw
