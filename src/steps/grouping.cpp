#include "coppice/steps/grouping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// A value in the form by which groups are told apart and sorted.
struct Level {
  Level(const Dictionary& dictionary, Code entry) : text(dictionary.text(entry)), code(entry) {
    const std::optional<double> parsed = parse_real(text);
    // A string joins a declared number that is spelt just as it is.
    Kind kind = dictionary.kind(entry);
    for (const Kind declared : {Kind::real, Kind::integer, Kind::natural, Kind::date}) {
      if (parsed && kind == Kind::string && dictionary.find(text, declared) != kNone) {
        kind = declared;
      }
    }
    is_text = !parsed || std::isnan(*parsed);
    number = is_text ? 0 : *parsed + 0.0;
    if (!is_text && is_number(kind) && (kind == Kind::real || std::abs(number) < 0x1p53)) {
      const bool is_whole = std::trunc(number) == number && std::abs(number) < 0x1p64;
      text = is_whole ? fmt::format("{:.0f}", number) : fmt::format("{}", number);
    }
  }

  auto key() const { return std::tie(is_text, number, text); }

  bool is_text;
  double number;
  std::string text;
  Code code;
};

/// The distinct values of a distributed column, in order, and each local row's place among them.
/// Missing rows get the place after the last.
std::pair<Column, Buffer<Row>> levels_of(const Communicator& ranks, const Column& column) {
  Column used(Type::text);
  Recoder recode(column.dictionary(), used);
  for (const Cell cell : column.cells()) {
    if (const Cell code = recode(cell); code.bits == used.size()) {
      used.push(code);
    }
  }
  const Column all = ranks.all_gather(used);
  const Dictionary& dictionary = all.dictionary();
  std::vector<Level> levels;
  levels.reserve(dictionary.size());
  for (Code code = 0; code < dictionary.size(); ++code) {
    levels.emplace_back(dictionary, code);
  }
  // Of several spellings the shortest is shown, and a declared number before a string.
  const auto spelling = [&](const Level& level) {
    const std::string_view text = dictionary.text(level.code);
    const Kind kind = dictionary.kind(level.code);
    return std::tuple(text.size(), text, kind == Kind::string, kind);
  };
  std::sort(levels.begin(), levels.end(), [&](const Level& left, const Level& right) {
    return left.key() != right.key() ? left.key() < right.key() : spelling(left) < spelling(right);
  });

  Column distinct(Type::text);
  distinct.share_dictionary(all);
  std::vector<Row> place_of(levels.size());
  for (std::size_t index = 0; index < levels.size(); ++index) {
    if (index == 0 || levels[index].key() != levels[index - 1].key()) {
      distinct.push({levels[index].code});
    }
    place_of[levels[index].code] = static_cast<Row>(distinct.size() - 1);
  }
  std::vector<Row> place_of_used;
  for (Code code = 0; code < used.size(); ++code) {
    place_of_used.push_back(
        place_of[dictionary.find(used.dictionary().text(code), used.dictionary().kind(code))]);
  }
  Buffer<Row> places(column.size(), static_cast<Row>(distinct.size()));
  for (std::size_t index = 0; index < column.count(); ++index) {
    places[column.row_of(index)] = place_of_used[recode(column.cells()[index]).id()];
  }
  distinct.resize(distinct.size() + 1);
  return {std::move(distinct), std::move(places)};
}

Buffer<Cell> sorted_distinct(Buffer<Cell> cells) {
  std::sort(cells.begin(), cells.end(),
            [](Cell left, Cell right) { return left.bits < right.bits; });
  cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
  return cells;
}

/// Splits each group by the values of one more column.
void refine(const Communicator& ranks, Grouping& grouping, const TableColumn& column) {
  const auto [levels, level_of] = levels_of(ranks, column.values);
  Buffer<Cell> pair_of(level_of.size());
  for (std::size_t row = 0; row < pair_of.size(); ++row) {
    pair_of[row].bits = std::uint64_t{grouping.group_of[row]} << 32U | level_of[row];
  }
  const Column gathered = ranks.all_gather(Column(Type::natural, sorted_distinct(pair_of)));
  const Buffer<Cell> pairs = sorted_distinct({gathered.cells().begin(), gathered.cells().end()});

  Buffer<Row> old_group;
  Buffer<Row> level;
  for (const Cell pair : pairs) {
    old_group.push_back(static_cast<Row>(pair.bits >> 32U));
    level.push_back(pair.id());
  }
  grouping.keys = gather(grouping.keys, old_group);
  grouping.keys.add(column.field, gather(levels, level));
  for (std::size_t row = 0; row < pair_of.size(); ++row) {
    grouping.group_of[row] =
        std::partition_point(pairs.begin(), pairs.end(),
                             [&](Cell pair) { return pair.bits < pair_of[row].bits; }) -
        pairs.begin();
  }
}

}  // namespace

Grouping group_rows(const Communicator& ranks, std::size_t rows,
                    std::span<const TableColumn> columns) {
  Grouping grouping{.keys = {.rows = 1}, .group_of = Buffer<std::uint32_t>(rows, 0)};
  for (const TableColumn& column : columns) {
    if (grouping.keys.find(column.field.name) == nullptr) {
      refine(ranks, grouping, column);
    }
  }
  return grouping;
}

Grouping group_profiles(const Workspace& workspace, std::span<const std::string> keys) {
  std::vector<TableColumn> columns;
  for (const std::string& key : keys) {
    columns.push_back({{.name = key}, metadata_named(workspace.ensemble, key)});
  }
  return group_rows(workspace.ranks(), workspace.ensemble.profiles(), columns);
}

}  // namespace coppice
