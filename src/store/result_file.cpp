#include "coppice/store/result_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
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

Handle open_column(hid_t group, const std::string& name, std::uint64_t rows) {
  Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  if (hdf5::length_of(dataset) != rows) {
    throw Failure(fmt::format("the column {} has the wrong length", in_quotes(name)));
  }
  return dataset;
}

void read_block(hid_t dataset, hid_t type, std::uint64_t first, std::size_t count, void* values) {
  checked(H5Dread(dataset, type, hdf5::space_of(count), hdf5::slab_of(dataset, first, count),
                  H5P_DEFAULT, values));
}

/// HDF5's own conversion of integers is slow, so those of four bytes are widened here.
void read_cells(hid_t dataset, Type type, std::uint64_t first, std::span<Cell> cells) {
  if (type == Type::text || type == Type::node || type == Type::profile) {
    Buffer<std::int32_t> narrow(cells.size());
    read_block(dataset, H5T_NATIVE_INT32, first, cells.size(), narrow.data());
    std::transform(narrow.begin(), narrow.end(), cells.begin(), Cell::of_integer);
    return;
  }
  const hid_t whole = type == Type::natural ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
  read_block(dataset, type == Type::real ? H5T_NATIVE_DOUBLE : whole, first, cells.size(),
             cells.data());
}

void append_block(Column& into, std::span<const Cell> cells, std::span<const std::uint8_t> present,
                  std::span<const std::uint8_t> kept) {
  const auto all = [](std::span<const std::uint8_t> marks) {
    return marks.empty() || std::memchr(marks.data(), 0, marks.size()) == nullptr;
  };
  if (into.is_full() && all(present) && all(kept)) {
    into.push(cells);
    return;
  }
  std::size_t row = into.size();
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (kept.empty() || kept[index] != 0) {
      if (present[index] != 0) {
        into.put(row, cells[index]);
      }
      ++row;
    }
  }
  into.resize(row);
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
    const Handle values = open_column(*group_, dataset_, rows_);
    const std::string presence_name = hdf5::kPresence + "/" + dataset_;
    const Handle presence = hdf5::exists(*group_, presence_name)
                                ? open_column(*group_, presence_name, rows_)
                                : Handle();
    const std::uint64_t codes = type() == Type::text ? into.dictionary().size() : 0;
    Buffer<Cell> cells;
    Buffer<std::uint8_t> present;
    for (std::uint64_t start = first; start < last; start += cells.size()) {
      cells.resize(std::min(hdf5::kBlockRows - start % hdf5::kBlockRows, last - start));
      const auto kept = keep.empty() ? keep : keep.subspan(start - first, cells.size());
      if (!kept.empty() && std::find(kept.begin(), kept.end(), 1) == kept.end()) {
        continue;
      }
      read_cells(values, type(), start, cells);
      present.assign(cells.size(), 1);
      if (presence.is_open()) {
        read_block(presence, H5T_NATIVE_UINT8, start, present.size(), present.data());
      } else if (type() == Type::real) {
        std::transform(cells.begin(), cells.end(), present.begin(),
                       [](Cell cell) { return !std::isnan(cell.real()); });
      } else if (type() != Type::integer && type() != Type::natural) {
        std::transform(cells.begin(), cells.end(), present.begin(),
                       [](Cell cell) { return cell.integer() >= 0; });
      }
      if (type() == Type::text && std::any_of(cells.begin(), cells.end(), [&](Cell cell) {
            return cell.integer() >= static_cast<std::int64_t>(codes) ||
                   (presence.is_open() && cell.integer() < 0);
          })) {
        throw Failure(fmt::format("a code of {} is not in its dictionary", in_quotes(dataset_)));
      }
      append_block(into, cells, present, kept);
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
        open_column(*group, row.dataset, table.rows);  // Callers size things by the row count.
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
