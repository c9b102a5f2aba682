#include "coppice/store/result_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "store/dataset_reader.hpp"
#include "store/strings.hpp"

namespace coppice {
namespace {

using hdf5::checked;
using hdf5::Failure;
using hdf5::Handle;
using hdf5::reading;

herr_t note_name(hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

void damaged_result(std::string_view cause) {
  throw InputError(fmt::format("the result is damaged ({}); restore it or make it again", cause));
}

bool is_hdf5(std::string_view head) { return head.starts_with("\x89HDF\r\n\x1A\n"); }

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
