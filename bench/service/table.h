// The load benchmark's figures, as a table in Markdown.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "bench/service/timing.h"

namespace reaxis::bench {

struct Goal {
  std::string text;
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  // A promise must hold in every run, so its row shows the greatest value and not the median.
  bool is_promise = false;
};

// Gathers the value that each run gives for each measure.
class Table {
 public:
  void Add(const std::string& what, double value, const char* unit, const Goal& goal = {}) {
    auto row = std::ranges::find(rows_, what, &Row::what);
    if (row == rows_.end()) row = rows_.insert(row, {what, unit, goal});
    row->values.push_back(value);
  }

  void AddTime(const std::string& what, double seconds, int most_milliseconds) {
    Add(what, seconds * 1e3, " ms",
        {.text = Cat("at most ", most_milliseconds, " ms"), .most = 1.0 * most_milliseconds});
  }

  void Print(const char* title) const {
    std::printf("\n| %s | Median | Range | Goal |\n|---|--:|--:|---|\n", title);
    for (const auto& [what, unit, goal, values] : rows_) {
      const auto [least, most] = std::ranges::minmax(values);
      const double value = goal.is_promise ? most : Median(values);
      const int decimals = value == std::floor(value) || value >= 100 ? 0 : 2;
      std::printf("| %s%s | %.*f%s | %.*f to %.*f | %s%s |\n", what.c_str(),
                  goal.is_promise ? ", in the worst run" : "", decimals, value, unit, decimals,
                  least, decimals, most, goal.text.c_str(),
                  value >= goal.least && value <= goal.most ? "" : ", missed");
    }
  }

 private:
  struct Row {
    std::string what;
    const char* unit;
    Goal goal;
    std::vector<double> values;
  };

  std::vector<Row> rows_;
};

}  // namespace reaxis::bench
