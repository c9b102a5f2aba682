#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "coppice/core/text.hpp"
#include "coppice/store/result_file.hpp"
#include "store/dataset_reader.hpp"
#include "store/strings.hpp"

namespace coppice {
namespace {

using hdf5::Failure;
using hdf5::reading;

/// Calls `take(row)` for each word that `is_value`. Passes over stretches of `gap` at once.
template <class Word, class IsValue, class Take>
void for_each_value(std::span<const Word> words, Word gap, const IsValue& is_value,
                    const Take& take) {
  std::array<Word, 128 / sizeof(Word)> gaps;
  gaps.fill(gap);
  for (std::size_t first = 0; first < words.size(); first += gaps.size()) {
    const std::size_t last = std::min(first + gaps.size(), words.size());
    if (last - first == gaps.size() && std::memcmp(&words[first], gaps.data(), sizeof gaps) == 0) {
      continue;
    }
    for (std::size_t row = first; row < last; ++row) {
      if (is_value(words[row])) {
        take(row);
      }
    }
  }
}

/// Appends the rows of a block that `kept` marks, or all if that is empty. Unless `present` says
/// which have a value, the words do.
template <class Word, class IsValue>
void append_block(Column& into, std::span<const Word> words, std::span<const std::uint8_t> present,
                  std::span<const std::uint8_t> kept, const IsValue& is_value) {
  if (into.is_full() && kept.empty() && present.empty() &&
      std::all_of(words.begin(), words.end(), is_value)) {
    Buffer<Cell> cells(words.size());
    std::transform(words.begin(), words.end(), cells.begin(), Cell::of_integer);
    into.push(cells);
    return;
  }
  std::size_t next = into.size();
  std::size_t counted = 0;
  const auto pass_to = [&](std::size_t row) {
    next += kept.empty() ? row - counted : std::count(kept.data() + counted, kept.data() + row, 1);
    counted = row;
  };
  const auto take = [&](std::size_t row) {
    pass_to(row);
    if ((kept.empty() || kept[row] != 0) && is_value(words[row])) {
      into.put(next, Cell::of_integer(words[row]));
    }
  };
  if (present.empty() && (into.type() == Type::integer || into.type() == Type::natural)) {
    for (std::size_t row = 0; row < words.size(); ++row) {
      take(row);
    }
  } else if (present.empty()) {
    for_each_value(words, static_cast<Word>(hdf5::stored_gap(into.type()).bits), is_value, take);
  } else {
    for_each_value<std::uint8_t>(present, 0, std::identity(), take);
  }
  pass_to(words.size());
  into.resize(next);
}

void read_dictionary(hid_t group, const std::string& dataset, Column& column) {
  std::vector<Kind> kinds;
  if (hdf5::exists(group, hdf5::kKinds + "/" + dataset)) {
    hdf5::read_strings(group, hdf5::kKinds, dataset, [&](std::string_view name) {
      kinds.push_back(kind_named(name).value_or(Kind::string));
    });
  }
  Code code = 0;
  hdf5::read_strings(group, hdf5::kDictionaries, dataset, [&](std::string_view text) {
    if (column.intern(text, code < kinds.size() ? kinds[code] : Kind::string) != code) {
      throw Failure(fmt::format("the dictionary of {} repeats itself", in_quotes(dataset)));
    }
    ++code;
  });
}

}  // namespace

Column StoredColumn::start() const {
  if (type() == Type::text && !has_dictionary_) {
    empty_ = Column(Type::text);
    reading([&] { read_dictionary(*group_, dataset_, empty_); });
    has_dictionary_ = true;
  }
  return empty_;
}

void StoredColumn::read(Column& into, std::uint64_t first, std::uint64_t last,
                        std::span<const std::uint8_t> keep) const {
  reading([&] {
    hdf5::DatasetReader values(*group_, dataset_, hdf5::stored_type(type()), rows_);
    std::optional<hdf5::DatasetReader> presence;
    if (const std::string name = hdf5::kPresence + "/" + dataset_; hdf5::exists(*group_, name)) {
      presence.emplace(*group_, name, H5T_NATIVE_UINT8, rows_);
    }
    const std::size_t known = into.count();
    for (std::uint64_t start = first, count = 0; start < last; start += count) {
      count = std::min(hdf5::kBlockRows - start % hdf5::kBlockRows, last - start);
      auto kept = keep.empty() ? keep : keep.subspan(start - first, count);
      if (!kept.empty() && std::memchr(kept.data(), 1, count) == nullptr) {
        continue;
      }
      kept = kept.empty() || std::memchr(kept.data(), 0, count) == nullptr ? kept.first(0) : kept;
      const auto present = presence ? presence->read<std::uint8_t>(start, count) : kept.first(0);
      const auto append = [&]<class Word>(Word /*zero*/, const auto& is_value) {
        append_block(into, values.read<Word>(start, count), present, kept, is_value);
      };
      const auto is_not_negative = [](auto word) { return word >= 0; };
      if (type() == Type::real) {
        append(std::int64_t{},
               [](auto word) { return !std::isnan(Cell::of_integer(word).real()); });
      } else if (type() == Type::integer || type() == Type::natural) {
        append(std::int64_t{}, [](auto /*word*/) { return true; });
      } else if (type() == Type::boolean) {
        append(std::int8_t{}, is_not_negative);
      } else {
        append(std::int32_t{}, is_not_negative);
      }
    }
    if (type() == Type::text && std::ranges::any_of(into.cells().subspan(known),
                                                    [codes = into.dictionary().size()](Cell cell) {
                                                      return cell.bits >= codes;
                                                    })) {
      throw Failure(fmt::format("a code of {} is not in its dictionary", in_quotes(dataset_)));
    }
  });
}

Column StoredColumn::read(std::uint64_t first, std::uint64_t last) const {
  Column column = start();
  read(column, first, last);
  return column;
}

std::pair<std::uint64_t, std::vector<std::string>> StoredColumn::first_entries(
    std::size_t most) const {
  std::vector<std::string> entries;
  const std::uint64_t count = reading([&] {
    return hdf5::read_strings(
        *group_, hdf5::kDictionaries, dataset_,
        [&](std::string_view text) { entries.emplace_back(text); }, most);
  });
  return {count, entries};
}

}  // namespace coppice
