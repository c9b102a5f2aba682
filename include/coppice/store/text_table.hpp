#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "coppice/model/call_tree.hpp"
#include "coppice/store/result_file.hpp"

namespace coppice {

enum class TextFormat : std::uint8_t { text, csv, json };

struct TextOptions {
  TextFormat format = TextFormat::text;
  /// Leaves CSV text that a spreadsheet would evaluate as it is.
  bool raw = false;
};

/// Prints the rows of one table, given in any number of pieces. A node is shown as its path, a
/// profile as its file. The output is valid UTF-8, and numbers read back exactly.
class TablePrinter {
 public:
  /// `origins` must cover the profiles that the rows name.
  TablePrinter(std::ostream& out, TextOptions options, const CallTree& tree, const Table& origins);

  /// The first piece sets the header and, for text, the widths.
  void print(const Table& piece);
  void finish();

 private:
  std::string cell_text(const Column& column, Cell cell);
  void print_header(const Table& piece);
  void print_row(const Table& piece, std::vector<std::size_t>& next, std::size_t row);
  void add_field(std::size_t column, const std::string& text, bool is_number);
  void start_cell(std::size_t column, std::size_t width);
  void end_row();

  std::ostream& out_;
  TextOptions options_;
  const CallTree& tree_;
  const Table& origins_;
  std::vector<std::string> names_;
  std::vector<std::size_t> widths_;
  std::vector<bool> is_numeric_;
  std::string buffer_;
  bool has_header_ = false;
  std::uint64_t rows_ = 0;
  NodeId path_node_ = kNone;
  std::string path_;
};

/// Prints a table of a result, a bounded piece at a time. Tables with a row for each node or
/// profile gain a first column that names it. Throws UsageError if there is no such table.
void print_table(std::ostream& out, const ResultFile& result, const std::string& name,
                 TextOptions options);

/// How many columns of a terminal valid UTF-8 takes, counting one for each character.
std::size_t display_width(std::string_view text);

}  // namespace coppice
