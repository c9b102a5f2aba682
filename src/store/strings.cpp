#include "store/strings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace coppice::hdf5 {
namespace {

std::string_view unpadded(const char* text, std::size_t size) {
  const std::string_view padded(text, size);
  return padded.substr(0, padded.find_last_not_of('\0') + 1);
}

/// The members of a schema row, with their names.
std::vector<std::pair<const char*, std::string*>> members_of(SchemaRow& row) {
  std::vector<std::pair<const char*, std::string*>> members{{"dataset", &row.dataset},
                                                            {"type", &row.type}};
  for (const auto& [name, member] : kFieldMembers) {
    members.emplace_back(name, &(row.field.*member));
  }
  return members;
}

/// The bytes of the first elements of a dataset. Its length is not trusted: a file cannot hold more
/// than its size.
std::vector<char> read_first(hid_t dataset, hid_t type, hsize_t most) {
  hsize_t file_size = 0;
  checked(H5Fget_filesize(Handle(H5Iget_file_id(dataset)), &file_size));
  const std::size_t size = std::max<std::size_t>(H5Tget_size(type), 1);
  constexpr hsize_t kBestCompression = 1100;
  if (length_of(dataset) > file_size * kBestCompression / size) {
    throw Failure("a dataset is longer than its file");
  }
  const hsize_t count = std::min(length_of(dataset), most);
  std::vector<char> bytes(count * size);
  if (!bytes.empty()) {
    checked(H5Dread(dataset, type, space_of(count), slab_of(dataset, 0, count), H5P_DEFAULT,
                    bytes.data()));
  }
  return bytes;
}

/// Strings that each end in a zero byte.
void write_copy(hid_t group, const std::string& name, std::string_view strings) {
  write_dataset(group, path_in(group, kBytes, name), H5T_NATIVE_UINT8, strings.size(),
                strings.data());
}

void read_copy(hid_t group, const std::string& name, std::uint64_t count,
               const std::function<void(std::string_view)>& take) {
  const Handle copy(H5Dopen2(group, (kBytes + "/" + name).c_str(), H5P_DEFAULT));
  const std::vector<char> bytes = read_first(copy, H5T_NATIVE_UINT8, H5S_UNLIMITED);
  for (std::string_view rest(bytes.data(), bytes.size()); count > 0; --count) {
    const std::size_t end = rest.find('\0');
    if (end == std::string_view::npos) {
      throw Failure("some text is cut short");
    }
    take(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
}

}  // namespace

void write_strings(hid_t table, const std::string& subgroup, const std::string& name,
                   std::size_t count, const std::function<std::string_view(std::size_t)>& text) {
  std::size_t longest = 1;
  std::size_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t size = text(index).size();
    longest = std::max(longest, size);
    total += size;
  }
  const std::string path = path_in(table, subgroup, name);
  std::string block;
  constexpr std::size_t kVariableOverhead = 48;
  if (longest * count > 3 * total + kVariableOverhead * count) {
    block.reserve(total + count);
    std::vector<const char*> pointers(count);
    for (std::size_t index = 0; index < count; ++index) {
      pointers[index] = block.data() + block.size();
      const std::string_view next = text(index);
      block.append(next.substr(0, next.find('\0'))) += '\0';
    }
    write_dataset(table, path, string_type(H5T_VARIABLE), count,
                  static_cast<const void*>(pointers.data()));
    write_copy(table, name, block);
    return;
  }

  const Handle type = string_type(longest);
  Handle dataset = create_dataset(table, path, type, count);
  constexpr std::size_t kBlockBytes = std::size_t{256} << 10U;
  for (std::size_t first = 0, rows = 0; first < count; first += rows) {
    rows = std::min(count - first, kBlockBytes / longest + 1);
    block.assign(rows * longest, '\0');
    for (std::size_t row = 0; row < rows; ++row) {
      text(first + row).copy(block.data() + row * longest, longest);
    }
    write_rows(dataset, type, first, rows, count, block.data());
  }
  dataset.close();
}

std::uint64_t read_strings(hid_t table, const std::string& subgroup, const std::string& name,
                           const std::function<void(std::string_view)>& take, std::uint64_t most) {
  const Handle dataset(H5Dopen2(table, (subgroup + "/" + name).c_str(), H5P_DEFAULT));
  const Handle stored(H5Dget_type(dataset));
  if (checked(H5Tis_variable_str(stored)) > 0) {
    read_copy(table, name, std::min<std::uint64_t>(length_of(dataset), most), take);
  } else {
    const std::size_t size = H5Tget_size(stored);
    const std::vector<char> bytes = read_first(dataset, string_type(size), most);
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      take(unpadded(bytes.data() + at, size));
    }
  }
  return length_of(dataset);
}

void write_text_attribute(hid_t group, const std::string& name, const std::string& text) {
  write_attribute(group, name, text);
  write_copy(group, name, text + '\0');
}

std::string read_attribute(hid_t group, const std::string& name) {
  std::string text;
  if (exists(group, kBytes + "/" + name)) {
    read_copy(group, name, 1, [&](std::string_view copy) { text = copy; });
  } else if (checked(H5Aexists(group, name.c_str())) > 0) {
    text = fmt::format("{}", read_real(group, name));
  }
  return text;
}

void write_schema(hid_t group, std::vector<SchemaRow> rows) {
  SchemaRow names;
  const auto members = members_of(names);
  std::vector<std::size_t> sizes(members.size(), 1);
  for (SchemaRow& row : rows) {
    const auto texts = members_of(row);
    for (std::size_t member = 0; member < sizes.size(); ++member) {
      sizes[member] = std::max(sizes[member], texts[member].second->size());
    }
  }
  std::string bytes;
  for (SchemaRow& row : rows) {
    const auto texts = members_of(row);
    for (std::size_t member = 0; member < sizes.size(); ++member) {
      bytes.append(*texts[member].second)
          .append(sizes[member] - texts[member].second->size(), '\0');
    }
  }
  const Handle type(H5Tcreate(H5T_COMPOUND, std::reduce(sizes.begin(), sizes.end())));
  for (std::size_t member = 0, offset = 0; member < sizes.size(); offset += sizes[member++]) {
    checked(H5Tinsert(type, members[member].first, offset, string_type(sizes[member])));
  }
  write_dataset(group, kSchema, type, rows.size(), bytes.data());
}

std::vector<SchemaRow> read_schema(hid_t group) {
  const Handle dataset(H5Dopen2(group, kSchema.c_str(), H5P_DEFAULT));
  const Handle type(H5Dget_type(dataset));
  const std::size_t row_size = H5Tget_size(type);
  SchemaRow names;
  std::vector<std::pair<std::size_t, std::size_t>> places;
  for (const auto& [name, text] : members_of(names)) {
    const auto member = static_cast<unsigned>(checked(H5Tget_member_index(type, name)));
    const Handle member_type(H5Tget_member_type(type, member));
    places.emplace_back(H5Tget_member_offset(type, member), H5Tget_size(member_type));
    if (H5Tis_variable_str(member_type) != 0 ||
        places.back().first + places.back().second > row_size) {
      throw Failure("the list of a table's columns has the wrong type");
    }
  }
  const std::vector<char> bytes = read_first(dataset, type, kNone);
  std::vector<SchemaRow> rows(length_of(dataset));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto texts = members_of(rows[row]);
    for (std::size_t member = 0; member < places.size(); ++member) {
      const auto [offset, size] = places[member];
      *texts[member].second = unpadded(bytes.data() + row * row_size + offset, size);
    }
  }
  return rows;
}

}  // namespace coppice::hdf5
