#include "coppice/store/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/core/spelling.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/json.hpp"
#include "coppice/store/stored_ensemble.hpp"

namespace coppice {
namespace {

/// One long cell must not push every other row's columns off the screen.
constexpr std::size_t kWidestPadded = 120;

/// JSON has no infinities, and is strict about the spelling of numbers.
std::string json_number(const std::string& text) {
  const bool is_whole = text.find_first_not_of("-0123456789") == std::string::npos;
  if (is_whole && (text.size() == 1 || text[text[0] == '-' ? 1 : 0] != '0')) {
    return text;
  }
  const double value = parse_real(text).value_or(NAN);
  if (std::isinf(value)) {
    return value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  }
  return std::isnan(value) ? "null" : fmt::format("{}", value);
}

std::string csv_field(std::string_view bytes, bool guard) {
  std::string text = valid_utf8(bytes);
  const std::size_t start = text.find_first_not_of(' ');
  if (guard && start != std::string::npos &&
      std::string_view("=+-@\t\r").find(text[start]) != std::string_view::npos) {
    text.insert(0, 1, '\'');
  }
  // Semicolons and tabs are quoted for the spreadsheets that split at them.
  if (std::none_of(text.begin(), text.end(), [](char letter) {
        return letter == ',' || letter == ';' || letter == '\t' || letter == '"' ||
               letter == '\r' || letter == '\n';
      })) {
    return text;
  }
  std::string quoted = "\"";
  for (const char letter : text) {
    quoted.append(letter == '"' ? 2 : 1, letter);
  }
  return quoted += '"';
}

bool is_numeric(Type type) {
  return type == Type::real || type == Type::integer || type == Type::natural;
}

bool holds_number(const Column& column, Cell cell) {
  return is_numeric(column.type()) ||
         (column.type() == Type::text && is_number(column.dictionary().kind(cell.id())) &&
          parse_real(column.dictionary().text(cell.id())));
}

bool holds_truth(const Column& column, Cell cell, std::string_view text) {
  return column.type() == Type::boolean ||
         (column.type() == Type::text && column.dictionary().kind(cell.id()) == Kind::boolean &&
          (text == "true" || text == "false"));
}

bool is_path(const TableColumn& column) {
  return column.values.type() == Type::node && column.field.name == "node";
}

/// A first column that numbers the rows of a piece.
void name_rows(Table& piece, Type type, std::uint64_t first) {
  Column ids = Column::of_ids(type, identity_order(piece.rows), static_cast<std::uint32_t>(first));
  piece.columns.insert(piece.columns.begin(),
                       {{.name = std::string(name_of(type))}, std::move(ids)});
}

}  // namespace

std::size_t display_width(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

TablePrinter::TablePrinter(std::ostream& out, TextOptions options, const CallTree& tree,
                           const Table& origins)
    : out_(out), options_(options), tree_(tree), origins_(origins) {}

std::string TablePrinter::cell_text(const Column& column, Cell cell) {
  if ((column.type() == Type::node && cell.bits >= tree_.size()) ||
      (column.type() == Type::profile && cell.bits >= origins_.rows)) {
    damaged_result("a row has no valid node or profile");
  }
  if (column.type() == Type::node) {
    if (std::exchange(path_node_, cell.id()) != cell.id()) {
      path_ = tree_.path(cell.id());
    }
    return path_;
  }
  return column.type() == Type::profile ? display_name(origin_at(origins_, cell.id()))
                                        : column.text_of(cell);
}

void TablePrinter::print_header(const Table& piece) {
  std::set<std::string> taken;
  for (const TableColumn& column : piece.columns) {
    std::string name = is_path(column) ? "path" : column.field.name;
    while (!taken.insert(valid_utf8(name)).second) {
      name += " (metadata)";
    }
    if (is_path(column)) {
      taken.insert("names");
    }
    std::size_t width = display_width(printable(name));
    for (const Cell cell : column.values.cells().first(
             options_.format == TextFormat::text ? column.values.count() : 0)) {
      Digits digits;
      const std::size_t needed = is_numeric(column.values.type())
                                     ? spelled(cell, column.values.type(), digits).size()
                                     : display_width(printable(cell_text(column.values, cell)));
      width = std::max(width, std::min(needed, kWidestPadded));
    }
    widths_.push_back(width);
    is_numeric_.push_back(is_numeric(column.values.type()));
    names_.push_back(options_.format == TextFormat::json ? json_string(name) : name);
  }
  if (options_.format == TextFormat::json) {
    buffer_ += '[';
    return;
  }
  for (std::size_t column = 0; column < names_.size(); ++column) {
    add_field(column, names_[column], false);
  }
  end_row();
}

/// Writes what comes before a cell that is `width` wide.
void TablePrinter::start_cell(std::size_t column, std::size_t width) {
  if (options_.format == TextFormat::text) {
    const std::size_t padding = widths_[column] - std::min(widths_[column], width);
    buffer_.append((column > 0 ? 2 : 0) + (is_numeric_[column] ? padding : 0), ' ');
  } else if (column > 0) {
    buffer_ += ',';
  }
  if (options_.format == TextFormat::json) {
    buffer_.append(names_[column]) += ':';
  }
}

void TablePrinter::add_field(std::size_t column, const std::string& text, bool is_number) {
  if (options_.format == TextFormat::csv) {
    start_cell(column, 0);
    buffer_ += is_number ? text : csv_field(text, !options_.raw);
    return;
  }
  const std::string shown = printable(text);
  const std::size_t width = display_width(shown);
  start_cell(column, width);
  buffer_ += shown;
  if (!is_numeric_[column] && column + 1 < names_.size()) {
    buffer_.append(widths_[column] - std::min(widths_[column], width), ' ');
  }
}

void TablePrinter::end_row() {
  buffer_ += options_.format == TextFormat::json ? '}' : '\n';
  constexpr std::size_t kFlushAt = 65536;
  if (buffer_.size() >= kFlushAt) {
    out_ << buffer_;
    buffer_.clear();
  }
}

void TablePrinter::print_row(const Table& piece, std::vector<std::size_t>& next, std::size_t row) {
  const bool is_json = options_.format == TextFormat::json;
  buffer_ += !is_json ? "" : rows_++ == 0 ? "\n{" : ",\n{";
  for (std::size_t index = 0; index < piece.columns.size(); ++index) {
    const Column& column = piece.columns[index].values;
    const bool is_present = next[index] < column.count() && column.row_of(next[index]) == row;
    const Cell cell = is_present ? column.cells()[next[index]++] : Cell{};
    if (is_numeric_[index] && (!is_present || std::isfinite(cell.as_real(column.type())))) {
      Digits digits;
      const std::string_view missing = is_json ? "null" : "";
      const std::string_view number = is_present ? spelled(cell, column.type(), digits) : missing;
      start_cell(index, number.size());
      buffer_ += number;  // Most cells are these, which need no escaping.
      continue;
    }
    const std::string text = is_present ? cell_text(column, cell) : "";
    const bool is_number = is_present && holds_number(column, cell);
    if (!is_json) {
      add_field(index, text, is_number);
      continue;
    }
    start_cell(index, 0);
    if (!is_present) {
      buffer_ += "null";
    } else if (is_number) {
      buffer_ += json_number(text);
    } else {
      buffer_ += holds_truth(column, cell, text) ? text : json_string(text);
    }
    if (is_path(piece.columns[index])) {
      buffer_ += ",\"names\":[";
      for (const std::string_view name :
           is_present ? tree_.names(cell.id()) : std::vector<std::string_view>()) {
        buffer_.append(buffer_.back() == '[' ? "" : ",").append(json_string(name));
      }
      buffer_ += ']';
    }
  }
  end_row();
}

void TablePrinter::print(const Table& piece) {
  if (!std::exchange(has_header_, true)) {
    print_header(piece);
  }
  std::vector<std::size_t> next(piece.columns.size());
  for (std::size_t row = 0; row < piece.rows; ++row) {
    print_row(piece, next, row);
  }
}

void TablePrinter::finish() {
  out_ << buffer_ << (options_.format == TextFormat::json ? "\n]\n" : "");
  buffer_.clear();
}

void print_table(std::ostream& out, const ResultFile& result, const std::string& name,
                 TextOptions options) {
  if (!result.has_table(name)) {
    throw UsageError(unknown_name("table", name, result.table_names()));
  }
  const StoredTable table = result.table(name);
  const auto has = [&](Type type) {
    return std::any_of(table.columns.begin(), table.columns.end(),
                       [&](const StoredColumn& column) { return column.type() == type; });
  };
  const CallTree tree = has(Type::node) ? read_tree(result) : CallTree();
  const Table origins = has(Type::profile) || name == "metadata"
                            ? read_origins(result, 0, result.table("profiles").rows)
                            : make_origins();

  TablePrinter printer(out, options, tree, origins);
  const std::uint64_t piece_rows =
      std::max<std::uint64_t>(16384, (1U << 20U) / (table.columns.size() + 1));
  std::uint64_t first = 0;
  do {
    Table piece = table.read(first, std::min(first + piece_rows, table.rows));
    if (name == "nodes" || name == "metadata") {
      name_rows(piece, name == "nodes" ? Type::node : Type::profile, first);
    }
    printer.print(piece);
    first += piece_rows;
  } while (first < table.rows && out);
  printer.finish();
}

}  // namespace coppice
