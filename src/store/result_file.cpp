#include "coppice/store/result_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "store/dataset_reader.hpp"
#include "store/strings.hpp"

namespace coppice {
namespace {

using hdf5::checked;
using hdf5::Failure;
using hdf5::Handle;

template <class Work>
auto reading(const Work& work) {
  try {
    return work();
  } catch (const Failure& failure) {
    damaged_result(failure.what());
  }
}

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

herr_t note_name(hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

void damaged_result(std::string_view cause) {
  throw InputError(fmt::format("the result is damaged ({}); restore it or make it again", cause));
}

bool is_hdf5(std::string_view head) { return head.starts_with("\x89HDF\r\n\x1A\n"); }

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

const StoredColumn* StoredTable::find(std::string_view name) const {
  const auto found = std::find_if(columns.begin(), columns.end(), [&](const StoredColumn& column) {
    return column.field().name == name;
  });
  return found == columns.end() ? nullptr : &*found;
}

const StoredColumn& StoredTable::at(std::string_view name, Type type) const {
  const StoredColumn* column = find(name);
  if (column == nullptr || column->type() != type) {
    damaged_result(fmt::format("a table lacks its column {}", in_quotes(name)));
  }
  return *column;
}

Table StoredTable::read(std::uint64_t first, std::uint64_t last) const {
  Table table{.rows = last - first};
  for (const StoredColumn& column : columns) {
    table.add(column.field(), column.read(first, last));
  }
  return table;
}

ResultFile::ResultFile(const std::string& path) {
  FileReader reader;
  reader.open(path);
  if (!is_hdf5(reader.read(8))) {
    throw NotAResult("it is not a coppice result");
  }
  const std::int64_t version = reading([&] {
    file_ = std::make_shared<Handle>(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
    // The text of `format` lies in the heap that strings.hpp warns of.
    if (checked(H5Aexists(*file_, "format")) == 0 ||
        checked(H5Aexists(*file_, "format_version")) == 0 ||
        (hdf5::read_integer(*file_, "format_version") <= kFormatVersion &&
         !hdf5::exists(*file_, "provenance"))) {
      throw NotAResult("it is an HDF5 file, but not a coppice result");
    }
    return hdf5::read_integer(*file_, "format_version");
  });
  if (version > kFormatVersion) {
    throw InputError(fmt::format(
        "it is a result of format {}, and this coppice reads up to format {}; upgrade coppice",
        version, kFormatVersion));
  }
}

std::vector<std::string> ResultFile::table_names() const {
  return reading([&] {
    std::vector<std::string> names;
    checked(H5Literate(*file_, H5_INDEX_NAME, H5_ITER_INC, nullptr, note_name, &names));
    std::erase_if(names, [&](const std::string& name) {
      return !hdf5::exists(*file_, name + "/" + hdf5::kSchema);
    });
    return names;
  });
}

bool ResultFile::has_table(std::string_view name) const {
  const std::vector<std::string> names = table_names();
  return std::find(names.begin(), names.end(), name) != names.end();
}

StoredTable ResultFile::table(std::string_view name) const {
  return reading([&] {
    const auto group =
        std::make_shared<Handle>(H5Gopen2(*file_, std::string(name).c_str(), H5P_DEFAULT));
    StoredTable table{.rows = static_cast<std::uint64_t>(hdf5::read_integer(*group, "rows"))};
    for (hdf5::SchemaRow& row : hdf5::read_schema(*group)) {
      const std::optional<Type> type = type_named(row.type);
      if (!type) {
        throw Failure(fmt::format("a column has the unknown type {}", in_quotes(row.type)));
      }
      if (table.columns.empty()) {
        hdf5::open_column(*group, row.dataset,
                          table.rows);  // Callers size things by the row count.
      }
      StoredColumn& column = table.columns.emplace_back();
      column.group_ = group;
      column.dataset_ = std::move(row.dataset);
      column.rows_ = table.rows;
      column.field_ = std::move(row.field);
      column.empty_ = Column(*type);
    }
    return table;
  });
}

std::string ResultFile::provenance(const std::string& name) const {
  return reading([&] {
    return hdf5::exists(*file_, "provenance")
               ? hdf5::read_attribute(Handle(H5Gopen2(*file_, "provenance", H5P_DEFAULT)), name)
               : "";
  });
}

}  // namespace coppice
