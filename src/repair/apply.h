// Turns a repair plan into changes to a wheel's members.
#pragma once

#include "repair/plan.h"
#include "repair/wheel_draft.h"

namespace kw {

void apply_plan(const Wheel& wheel, const Analysis& analysis, const RepairPlan& plan,
                const RepairOptions& options, unsigned threads, WheelDraft& draft);

}  // namespace kw
