// Which of a machine's parts, and of a torch installation's, don't fit together.
#pragma once

#include "model/finding.h"
#include "toolchain/doctor/machine.h"
#include "toolchain/python/torch_installation.h"

namespace kw {

struct Diagnosis {
  Machine machine;
  // The environment that was asked about, and its torch.
  std::optional<Interpreter> environment;
  std::optional<TorchInstallation> torch;
  // The gravest first.
  Findings findings;

  bool ok() const { return count_findings(findings, Severity::error) == 0; }
};

Diagnosis diagnose(Machine machine, std::optional<Interpreter> environment, const Host& host);

}  // namespace kw
