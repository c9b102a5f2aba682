#pragma once

// Text in a result: dictionaries, attributes, and the schema of a table.
//
// HDF5 keeps strings of variable length in a heap that has no checksum, and damage there can hang
// or crash it. So each such string has a copy in `_bytes`, and only that is read.

#include <functional>

#include "store/hdf5.hpp"

namespace coppice::hdf5 {

/// Fixed-length strings, which are far faster, unless their padding would take too much room.
void write_strings(hid_t table, const std::string& subgroup, const std::string& name,
                   std::size_t count, const std::function<std::string_view(std::size_t)>& text);
/// Hands over at most `most` strings; returns how many there are.
std::uint64_t read_strings(hid_t table, const std::string& subgroup, const std::string& name,
                           const std::function<void(std::string_view)>& take,
                           std::uint64_t most = kNone);

void write_text_attribute(hid_t group, const std::string& name, const std::string& text);
/// A string or numeric attribute as text; empty if there is none.
std::string read_attribute(hid_t group, const std::string& name);

struct SchemaRow {
  std::string dataset;
  std::string type;
  Field field;
};

void write_schema(hid_t group, std::vector<SchemaRow> rows);
std::vector<SchemaRow> read_schema(hid_t group);

}  // namespace coppice::hdf5
