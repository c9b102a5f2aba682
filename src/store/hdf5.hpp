#pragma once

// Checked, owning access to HDF5's C interface, and the names and types of the result's layout.

#include <hdf5.h>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "coppice/core/error.hpp"
#include "coppice/core/table.hpp"

namespace coppice::hdf5 {

/// HDF5's own reason. Callers turn it into an InputError or an OutputError.
class Failure : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void fail();

template <class Status>
Status checked(Status status) {
  if (status < 0) {
    fail();
  }
  return status;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  /// Throws Failure if the call that gave `id` failed.
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }
  /// What is written must be closed this way: a full disk may show only now.
  void close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Prepares the library, and gives the settings for opening a file.
Handle file_access();
/// Creation properties of a file, group or dataset that leave out the time of creation.
Handle timeless(hid_t property_class);

Handle space_of(hsize_t length);
/// Selects `count` elements of a one-dimensional dataset.
Handle slab_of(hid_t dataset, hsize_t first, hsize_t count);
/// Throws Failure unless the dataset has one dimension.
hsize_t length_of(hid_t dataset);
/// Of `size` bytes, padded with zeros, or H5T_VARIABLE.
Handle string_type(std::size_t size);
bool exists(hid_t group, const std::string& name);

Handle create_group(hid_t parent, const std::string& name);
/// `subgroup/name`. Creates the subgroup if need be.
std::string path_in(hid_t group, const std::string& subgroup, const std::string& name);
/// Of one dimension, and not chunked.
Handle create_dataset(hid_t group, const std::string& name, hid_t type, hsize_t length);
/// Writes `count` rows, from `first` on, of a dataset that has `length`.
void write_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, hsize_t length,
                const void* values);
void write_dataset(hid_t group, const std::string& name, hid_t type, hsize_t length,
                   const void* values);
void write_attribute(hid_t object, const std::string& name, hid_t type, const void* value);
void write_attribute(hid_t object, const std::string& name, const std::string& text);
std::int64_t read_integer(hid_t object, const std::string& name);
double read_real(hid_t object, const std::string& name);

// Beside its columns, the group of a table holds these.
inline const std::string kSchema = "_columns";
inline const std::string kOffsets = "_offsets";
inline const std::string kDictionaries = "_dictionary";
inline const std::string kKinds = "_types";
inline const std::string kPresence = "_present";
inline const std::string kBytes = "_bytes";

/// The members of the schema, after `dataset` and `type`.
inline constexpr std::array<std::pair<const char*, std::string Field::*>, 9> kFieldMembers{{
    {"name", &Field::name},
    {"unit", &Field::unit},
    {"native", &Field::native},
    {"alias", &Field::alias},
    {"scope", &Field::scope},
    {"combine", &Field::combine},
    {"weight", &Field::weight},
    {"additive", &Field::additive},
    {"statistic", &Field::statistic},
}};

/// A legal dataset name that no other column's name gives.
std::string dataset_name(std::string_view column_name);

/// Rows are written and read this many at a time; it is also the length of a chunk.
inline constexpr std::size_t kBlockRows = 16384;
/// Below this many rows, the index of a chunked dataset outweighs what it saves.
inline constexpr std::uint64_t kFewestChunked = 1024;

/// The HDF5 type of a column's dataset, and what it holds in a row without a value.
hid_t stored_type(Type type);
Cell stored_gap(Type type);

}  // namespace coppice::hdf5
