#include "store/strings.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace coppice::hdf5 {
namespace {

std::string_view unpadded(const char* text, std::size_t size) {
  return {text, strnlen(text, size)};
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

}  // namespace

void write_strings(hid_t group, const std::string& name, std::size_t count,
                   const std::function<std::string_view(std::size_t)>& text) {
  std::size_t longest = 1;
  std::size_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    longest = std::max(longest, text(index).size());
    total += text(index).size();
  }
  constexpr std::size_t kVariableOverhead = 48;
  const bool is_fixed = longest * count <= 2 * total + kVariableOverhead * count;
  const Handle type = string_type(is_fixed ? longest : H5T_VARIABLE);
  Handle dataset(H5Dcreate2(group, name.c_str(), type, space_of(count), H5P_DEFAULT,
                            timeless(H5P_DATASET_CREATE), H5P_DEFAULT));

  constexpr std::size_t kBlockBytes = std::size_t{256} << 10U;
  std::string block;
  std::vector<std::size_t> starts;
  std::vector<const char*> pointers;
  for (std::size_t first = 0; first < count; first += starts.size()) {
    block.clear();
    starts.clear();
    while (first + starts.size() < count && block.size() < kBlockBytes) {
      const std::string_view next = text(first + starts.size());
      starts.push_back(block.size());
      block.append(next).append(is_fixed ? longest - next.size() : 1, '\0');
    }
    pointers.clear();
    for (const std::size_t start : starts) {
      pointers.push_back(block.data() + start);
    }
    checked(H5Dwrite(dataset, type, space_of(starts.size()), slab_of(dataset, first, starts.size()),
                     H5P_DEFAULT,
                     is_fixed ? block.data() : static_cast<const void*>(pointers.data())));
  }
  dataset.close();
}

std::uint64_t read_strings(hid_t group, const std::string& name,
                           const std::function<void(std::string_view)>& take, std::uint64_t most) {
  const Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  const Handle stored(H5Dget_type(dataset));
  const bool is_variable = checked(H5Tis_variable_str(stored)) > 0;
  const Handle type = string_type(is_variable ? H5T_VARIABLE : H5Tget_size(stored));
  const std::vector<char> bytes = read_first(dataset, type, most);
  const std::size_t size = H5Tget_size(type);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    if (is_variable) {
      char* text = nullptr;
      std::memcpy(static_cast<void*>(&text), bytes.data() + at, sizeof text);
      take(text == nullptr ? "" : text);
      H5free_memory(text);
    } else {
      take(unpadded(bytes.data() + at, size));
    }
  }
  return length_of(dataset);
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
