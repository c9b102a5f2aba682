#pragma once

// What VTune's reports have in common: their lines, numbers, tables and metrics.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/profile_draft.hpp"

namespace coppice::vtune {

inline constexpr Frame kRoot{.name = "Total"};
inline constexpr std::string_view kCpuTime = "CPU Time";
inline constexpr std::string_view kInclusiveCpuTime = "CPU Time:Total";

struct Line {
  std::string_view text;
  std::uint64_t number;
};
using Lines = std::span<const Line>;
using Cells = std::vector<std::string>;

/// Without VTune's progress messages, which may share a line with the report.
std::vector<Line> lines_of(std::string_view text);

struct Quantity {
  double value;           ///< In seconds, hertz or bytes if it had such a unit.
  std::string_view unit;  ///< "s", "%" or empty.
};
/// `0.5s`, `34,018`, `2.1 GHz`, `12.6% (5.5 out of 44)`, `16.9% of Pipeline Slots`.
std::optional<Quantity> quantity_in(std::string_view text);

/// Times and counts add up; ratios and percentages do not.
Metric metric_called(std::string_view name);
Frame frame_of(std::string_view name, std::string_view module);
/// Whether a column names things, as against measuring them.
bool is_label(std::string_view heading);

/// How the rows of a table divide into cells: at a delimiter, at the columns of a dashed rule or,
/// where a paste has lost the alignment, around the numbers.
class Layout {
 public:
  /// For the table whose header is the first of the lines; none if that is no header of VTune's.
  static std::optional<Layout> of(Lines lines);

  const Cells& headings() const { return headings_; }
  std::optional<std::size_t> find(std::string_view heading) const;
  /// 2 with a rule, else 1.
  std::size_t header_lines() const { return header_lines_; }
  /// One for each heading; none if the line is no row of this table.
  std::optional<Cells> cells(const Line& line) const;

 private:
  std::optional<Cells> aligned_cells(std::string_view line) const;
  std::optional<Cells> loose_cells(std::string_view line) const;
  bool fits(const Cells& cells) const;

  Cells headings_;
  std::vector<std::size_t> starts_;
  std::size_t header_lines_ = 1;
  char delimiter_ = 0;
};

bool is_summary(Lines lines);
/// A profile for each summary among the lines.
void read_summaries(ProfileDraft& draft, Lines given, Origin origin);

}  // namespace coppice::vtune
