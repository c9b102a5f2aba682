#include "store/hdf5.hpp"

#include <fmt/core.h>

#include <limits>

#include "coppice/core/text.hpp"

namespace coppice::hdf5 {
namespace {

/// Takes the innermost message, which the walk gives first.
herr_t keep_reason(unsigned depth, const H5E_error2_t* error, void* reason) {
  if (depth == 0 && error->desc != nullptr) {
    *static_cast<std::string*>(reason) = error->desc;
  }
  return 0;
}

}  // namespace

void fail() {
  std::string reason = "HDF5 gave no reason";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_reason, &reason);
  // A failed system call is reported among a dozen numbers, of which only its message helps.
  constexpr std::string_view kLabel = "error message = '";
  const std::size_t label = reason.find(kLabel);
  if (label != std::string::npos) {
    const std::size_t start = label + kLabel.size();
    reason = reason.substr(start, reason.find('\'', start) - start);
  }
  throw Failure(printable(reason));
}

Handle::~Handle() {
  if (is_open()) {
    H5Idec_ref(id_);
  }
}

void Handle::close() {
  if (is_open()) {
    checked(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
  }
}

Handle file_access() {
  // After a failed close, HDF5's own clean-up at exit crashes.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // Results are never changed in place, and many parallel file systems refuse locks.
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

Handle timeless(hid_t property_class) {
  Handle properties(H5Pcreate(property_class));
  checked(H5Pset_obj_track_times(properties, false));
  return properties;
}

Handle space_of(hsize_t length) { return Handle(H5Screate_simple(1, &length, nullptr)); }

Handle slab_of(hid_t dataset, hsize_t first, hsize_t count) {
  Handle space(H5Dget_space(dataset));
  checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
  return space;
}

hsize_t length_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_ndims(space) != 1) {
    throw Failure("a dataset is not one-dimensional");
  }
  return checked(H5Sget_simple_extent_npoints(space));
}

Handle string_type(std::size_t size) {
  Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, size));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  if (size != H5T_VARIABLE) {
    checked(H5Tset_strpad(type, H5T_STR_NULLPAD));
  }
  return type;
}

bool exists(hid_t group, const std::string& name) {
  const std::size_t slash = name.find('/');
  return (slash == std::string::npos || exists(group, name.substr(0, slash))) &&
         checked(H5Lexists(group, name.c_str(), H5P_DEFAULT)) > 0;
}

Handle create_group(hid_t parent, const std::string& name) {
  return Handle(
      H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT));
}

std::string path_in(hid_t group, const std::string& subgroup, const std::string& name) {
  if (!exists(group, subgroup)) {
    create_group(group, subgroup).close();
  }
  return subgroup + "/" + name;
}

Handle create_dataset(hid_t group, const std::string& name, hid_t type, hsize_t length) {
  // A small dataset lies in its own header, which saves a system call for each.
  constexpr hsize_t kLargestCompact = 4096;
  const Handle properties = timeless(H5P_DATASET_CREATE);
  if (length > 0 && length * H5Tget_size(type) <= kLargestCompact) {
    checked(H5Pset_layout(properties, H5D_COMPACT));
  }
  return Handle(H5Dcreate2(group, name.c_str(), type, space_of(length), H5P_DEFAULT, properties,
                           H5P_DEFAULT));
}

void write_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count, hsize_t length,
                const void* values) {
  if (count > 0 && count == length) {
    checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  } else if (count > 0) {
    checked(H5Dwrite(dataset, type, space_of(count), slab_of(dataset, first, count), H5P_DEFAULT,
                     values));
  }
}

void write_dataset(hid_t group, const std::string& name, hid_t type, hsize_t length,
                   const void* values) {
  Handle dataset = create_dataset(group, name, type, length);
  write_rows(dataset, type, 0, length, length, values);
  dataset.close();
}

void write_attribute(hid_t object, const std::string& name, hid_t type, const void* value) {
  Handle attribute(H5Acreate2(object, name.c_str(), type, Handle(H5Screate(H5S_SCALAR)),
                              H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute, type, value));
  attribute.close();
}

void write_attribute(hid_t object, const std::string& name, const std::string& text) {
  const char* characters = text.c_str();
  write_attribute(object, name, string_type(H5T_VARIABLE), static_cast<const void*>(&characters));
}

namespace {

Handle open_scalar(hid_t object, const std::string& name) {
  Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    throw Failure(fmt::format("the attribute {} is not a single value", in_quotes(name)));
  }
  return attribute;
}

}  // namespace

std::int64_t read_integer(hid_t object, const std::string& name) {
  std::int64_t value = 0;
  checked(H5Aread(open_scalar(object, name), H5T_NATIVE_INT64, &value));
  return value;
}

double read_real(hid_t object, const std::string& name) {
  double value = 0;
  checked(H5Aread(open_scalar(object, name), H5T_NATIVE_DOUBLE, &value));
  return value;
}

hid_t stored_type(Type type) {
  switch (type) {
    case Type::real:
      return H5T_NATIVE_DOUBLE;
    case Type::integer:
      return H5T_NATIVE_INT64;
    case Type::natural:
      return H5T_NATIVE_UINT64;
    case Type::boolean:
      return H5T_NATIVE_INT8;
    default:
      return H5T_NATIVE_INT32;
  }
}

Cell stored_gap(Type type) {
  return type == Type::real ? Cell::of_real(std::numeric_limits<double>::quiet_NaN())
                            : Cell::of_integer(-1);
}

std::string dataset_name(std::string_view column_name) {
  const bool is_plain = printable(column_name) == column_name;
  std::string name;
  for (const char letter : column_name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '/' || letter == '%' || (name.empty() && (letter == '_' || letter == '.')) ||
        (!is_plain && (byte < ' ' || byte > '~'))) {
      name += fmt::format("%{:02X}", byte);
    } else {
      name += letter;
    }
  }
  return name.empty() ? "%" : name;
}

}  // namespace coppice::hdf5
