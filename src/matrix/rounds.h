// The order in which cells are built, so that a wheel which serves several is built only once.
//
// Only a finished wheel tells whom it serves, by its tags and its symbols. Where the build scripts
// or an earlier record suggest such a wheel, the oldest cell goes ahead. Otherwise all go side by
// side, and any that turn out to be served take that wheel afterwards.
#pragma once

#include <map>

#include "format/wheel/wheel_name.h"
#include "matrix/cell/cell_result.h"
#include "matrix/run/order.h"

namespace kw {

class Rounds {
 public:
  explicit Rounds(const Order& order);

  // Empty once every cell has its last result.
  std::vector<Cell> next() const;
  void add(const std::vector<Cell>& round, const std::vector<CellResult>& results);
  // In the order's order, those that were skipped last.
  std::vector<CellResult> results() const;

 private:
  struct Reach {
    bool pythons = false;
    bool torches = false;
  };

  // A wheel that a cell has built itself.
  struct Made {
    SharedWheel wheel;
    WheelName name;
    Reach reach;
    Specifiers requires_python;
    std::vector<Requirement> torch_requirements;
  };

  // Cells that differ only in their Python and their torch, the oldest first.
  using Family = std::vector<const Cell*>;

  static Reach reach_of(const BuildRecord& record);
  Reach expected_reach(const Family& family) const;
  bool serves(const Cell& maker, const Cell& cell) const;
  void add_next_of(const Family& family, std::vector<Cell>& round) const;

  const Order& order_;
  std::vector<Family> families_;
  // By a cell's name, as are the next.
  std::map<std::string, std::size_t> places_;
  std::map<std::string, CellResult> results_;
  std::map<std::string, Made> made_;
};

}  // namespace kw
