// What must hold of a set of wheels before it is a release. Each rule adds to the set's findings.
#pragma once

#include "release/wheel_set.h"

namespace kw {

// One project, one public version, one revision in the labels, and one source in the records.
void require_one_version(WheelSet& set);
void require_every_cell(const std::vector<Cell>& cells, WheelSet& set);
// A wheel is still the one that its build record tells of.
void require_recorded_bytes(WheelSet& set);
// Copies of one wheel become one. Different wheels of one name and variant are a fault.
void merge_copies(WheelSet& set);
// Lifts the errors and warnings of `check` to the set.
void require_clean_checks(WheelSet& set);
// None has failed. If that is demanded, or the build left tests out, each cell has passed one.
void require_passed_tests(WheelSet& set, bool is_demanded);

// Lists each wheel of one torch in its toolkit's index too, where only its pin can tell it apart.
void list_by_toolkit(WheelSet& set);

// Adds `finding` as one about `title`, or adds that title to an equal finding of another wheel.
void add_finding_about(const std::string& title, Finding finding, Findings& findings);

}  // namespace kw
