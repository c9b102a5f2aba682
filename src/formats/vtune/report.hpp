#pragma once

// What VTune's reports have in common: their lines, numbers, tables and metrics.

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/profile_draft.hpp"
#include "io/csv_records.hpp"

namespace coppice::vtune {

inline constexpr Frame kRoot{.name = "Total"};
inline constexpr std::string_view kCpuTime = "CPU Time";
inline constexpr std::string_view kInclusiveCpuTime = "CPU Time:Total";

struct Line {
  std::string_view text;
  std::uint64_t number;
  char decimal;  ///< The report's mark.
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
/// `decimal` settles the numbers that read either way.
std::optional<Quantity> quantity_in(std::string_view text, char decimal = '.');

/// Times and counts add up; ratios and percentages do not.
Metric metric_called(std::string_view name);
Frame frame_of(std::string_view name, std::string_view module);
/// Whether a column names things, as against measuring them.
bool is_label(std::string_view heading);

/// One row after another. The text of their cells lasts as long as this object.
class RowCells {
 public:
  std::vector<std::string_view> texts;
  std::vector<std::optional<Quantity>> quantities;  ///< None under a label.

 private:
  friend class Layout;

  CsvRecords records_{"", ','};
  std::deque<Cells> rewritten_;
};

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
  /// Sets a cell for each heading; false if the line is no row of this table.
  bool split(const Line& line, RowCells& row) const;

 private:
  /// These leave no cell if they cannot.
  void split_delimited(std::string_view line, RowCells& row) const;
  void split_aligned(std::string_view line, RowCells& row) const;
  void split_loose(std::string_view line, RowCells& row) const;
  bool fits(RowCells& row, char decimal) const;

  Cells headings_;
  std::vector<std::uint8_t> is_label_;
  std::vector<std::size_t> starts_;
  std::size_t header_lines_ = 1;
  char delimiter_ = 0;
};

bool is_summary(Lines lines);
/// A profile for each summary among the lines.
void read_summaries(ProfileDraft& draft, Lines given, Origin origin);

}  // namespace coppice::vtune
