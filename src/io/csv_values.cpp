// The members of CsvDocument that give a column's cells their type.

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/date.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/csv.hpp"
#include "io/spelled_cells.hpp"

namespace coppice {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// Whether a number would lose something as a number: a version 1.10, an id 007, a hash 12e34.
bool spelling_matters(std::string_view number) {
  number.remove_prefix(number.starts_with('-') ? 1 : 0);
  const std::size_t point = number.find('.');
  const std::size_t exponent = number.find_first_of("eE");
  if (exponent != kNowhere) {
    return point == kNowhere && exponent > 1;
  }
  if (point == kNowhere) {
    return (number.size() > 1 && number[0] == '0') || !parse_natural(number);
  }
  return (point > 1 && number[0] == '0') || (number.ends_with('0') && !number.ends_with(".0"));
}

Kind kind_of_number(std::string_view number) {
  if (parse_integer(number)) {
    return Kind::integer;
  }
  return parse_natural(number) ? Kind::natural : Kind::real;
}

/// The first entry that is not missing and for which `holds` does; else kNone.
template <class Holds>
Code first_entry(const Column& column, const Holds& holds) {
  for (Code code = 0; code < column.dictionary().size(); ++code) {
    const std::string_view cell = column.dictionary().text(code);
    if (!stands_for_missing(cell) && holds(cell)) {
      return code;
    }
  }
  return kNone;
}

bool reads_as_numbers(const Column& column, char decimal) {
  return first_entry(column, [&](auto cell) { return !number_in(cell, decimal); }) == kNone;
}

/// `convert` gives the text and the kind of each distinct cell that is not missing.
template <class Convert>
Column converted(const Column& column, const Convert& convert) {
  Column result(Type::text, column.size());
  std::vector<Code> codes(column.dictionary().size(), kNone);
  for (Code code = 0; code < codes.size(); ++code) {
    if (!stands_for_missing(column.dictionary().text(code))) {
      const auto [text, kind] = convert(column.dictionary().text(code));
      codes[code] = result.intern(text, kind);
    }
  }
  for (std::size_t index = 0; index < column.count(); ++index) {
    if (const Code code = codes[column.cells()[index].id()]; code != kNone) {
      result.put(column.row_of(index), {code});
    }
  }
  return result;
}

}  // namespace

void CsvDocument::fail(std::size_t column, Code entry, const std::string& problem) const {
  const std::span<const Cell> cells = columns_[column].cells();
  const std::size_t index = std::find(cells.begin(), cells.end(), Cell{entry}) - cells.begin();
  throw InputError(fmt::format("in the column {}, {}", in_quotes(names_[column]), problem),
                   line(columns_[column].row_of(index)));
}

/// The decimal mark with which the column reads as numbers; 0 if it is no such column.
char CsvDocument::decimal_of(std::size_t column) const {
  const Column& cells = columns_[column];
  if (decimal_ != 0) {
    return reads_as_numbers(cells, decimal_) ? decimal_ : '\0';
  }
  const auto needs = [](const Column& any, char decimal) {
    return reads_as_numbers(any, decimal) && !reads_as_numbers(any, decimal == '.' ? ',' : '.');
  };
  const auto has = [&](char mark) {
    return first_entry(cells, [&](std::string_view cell) { return cell.find(mark) != kNowhere; });
  };
  const auto file_needs = [&](char decimal) {
    std::optional<bool>& known = needs_mark_[decimal == '.' ? 0 : 1];
    if (!known) {
      known = std::any_of(columns_.begin(), columns_.end(), [&](const Column& any) {
        return any.type() == Type::text && needs(any, decimal);
      });
    }
    return *known || (decimal == '.' && has_plain_decimals_);
  };
  const auto refuse = [&](Code entry) {
    fail(column, entry,
         in_quotes(cells.dictionary().text(entry)) +
             " is ambiguous, as the decimal mark may be a comma or a point; say which, or write "
             "the numbers with a decimal point and no other mark");
  };
  if (needs(cells, '.')) {
    return '.';
  }
  if (!reads_as_numbers(cells, ',')) {
    return '\0';
  }
  // Between commas, "2,4" may as well be a list.
  if (needs(cells, ',') && has(',') != kNone) {
    if (delimiter_ == ',') {
      refuse(has(','));
    }
    return ',';
  }
  if (needs(cells, ',')) {
    return delimiter_ != ',' && file_needs(',') && !file_needs('.') ? ',' : '\0';
  }
  // What is left reads either way: 12, 1,234 or 1.234.
  if (has(',') != kNone) {
    if (file_needs(',') == file_needs('.') || (file_needs(',') && delimiter_ == ',')) {
      refuse(has(','));
    }
    return file_needs(',') ? ',' : '.';
  }
  if (has('.') != kNone && delimiter_ != ',' && file_needs(',')) {
    refuse(has('.'));
  }
  return '.';
}

Column CsvDocument::values(std::size_t column) const {
  const Column& cells = columns_[column];
  const auto all = [&](const auto& holds) {
    return first_entry(cells, [&](std::string_view cell) { return !holds(cell); }) == kNone;
  };
  if (all([](std::string_view /*cell*/) { return false; })) {
    return cells;
  }
  if (const char decimal = decimal_of(column)) {
    const bool is_plain =
        all([&](std::string_view cell) { return !spelling_matters(*number_in(cell, decimal)); });
    return converted(cells, [&](std::string_view cell) {
      const std::string number = *number_in(cell, decimal);
      return std::pair(number, is_plain ? kind_of_number(number) : Kind::string);
    });
  }
  if (all([](auto cell) { return lowered(cell) == "true" || lowered(cell) == "false"; })) {
    return converted(cells, [](auto cell) { return std::pair(lowered(cell), Kind::boolean); });
  }
  if (!all([](auto cell) { return date_in(cell, true) || looks_like_date(cell); })) {
    return cells;
  }
  const bool is_day_first = all([](auto cell) { return date_in(cell, true); });
  const bool is_month_first = all([](auto cell) { return date_in(cell, false); });
  const Code unclear = first_entry(cells, [](std::string_view cell) {
    return !date_in(cell, true) || date_in(cell, true) != date_in(cell, false);
  });
  if (is_day_first == is_month_first && unclear != kNone) {
    fail(column, unclear, why_not_a_date(cells.dictionary().text(unclear)));
  }
  return converted(cells, [&](std::string_view cell) {
    return std::pair(std::to_string(*date_in(cell, is_day_first)), Kind::date);
  });
}

void CsvDocument::leave_out(std::size_t column, std::string_view word) {
  const Column& cells = columns_[column];
  Column kept(Type::text, cells.size());
  for (std::size_t index = 0; index < cells.count(); ++index) {
    const std::string_view cell = cells.dictionary().text(cells.cells()[index].id());
    if (lowered(cell) != word) {
      kept.put_text(cells.row_of(index), cell);
    }
  }
  columns_[column] = std::move(kept);
  needs_mark_ = {};
}

Buffer<double> CsvDocument::numbers(std::size_t column) const {
  const Column& cells = columns_[column];
  const char decimal = decimal_of(column);
  if (decimal == '\0') {
    const Code wrong = first_entry(
        cells, [&](auto cell) { return !number_in(cell, decimal_ == ',' ? ',' : '.'); });
    fail(column, wrong, in_quotes(cells.dictionary().text(wrong)) + " is not a number");
  }
  return converted(cells,
                   [&](auto cell) { return std::pair(*number_in(cell, decimal), Kind::real); })
      .reals();
}

}  // namespace coppice
