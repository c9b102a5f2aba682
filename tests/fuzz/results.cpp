// HDF5 guards its own structures with checksums, so an input is a list of edits made through it.

#include <algorithm>
#include <array>

#include "fixtures.hpp"
#include "fuzz/targets.hpp"
#include "store/hdf5.hpp"

namespace coppice::fuzz {
namespace {

using hdf5::Handle;

struct Original {
  ScratchFolder folder;
  std::string path = folder / "sound.h5";
  std::vector<std::string> datasets;
  std::vector<std::string> groups;

  Original() {
    Plan plan = sample_plan();
    plan.output = path;
    run(plan, Team({}, 1));
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()));
    const auto note = [](hid_t root, const char* name, const H5L_info_t* /*link*/, void* self) {
      const bool is_group = H5Iget_type(Handle(H5Oopen(root, name, H5P_DEFAULT))) == H5I_GROUP;
      Original& original = *static_cast<Original*>(self);
      (is_group ? original.groups : original.datasets).emplace_back(name);
      return 0;
    };
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note, this);
  }
};

class Editor {
 public:
  Editor(const Original& original, const std::string& path, std::string_view edits)
      : original_(original),
        file_(H5Fopen(path.c_str(), H5F_ACC_RDWR, hdf5::file_access())),
        edits_(edits) {}

  void edit_all() {
    constexpr std::array kEdits{&Editor::set_number, &Editor::set_byte, &Editor::copy_bytes,
                                &Editor::remake,     &Editor::replace,  &Editor::remove,
                                &Editor::set_rows};
    while (!edits_.empty()) {
      accepts([&] { (this->*pick(kEdits))(); });
    }
  }

 private:
  /// A choice, from as few of the input's bytes as can make it.
  std::size_t below(std::size_t count) {
    std::size_t value = 0;
    for (std::size_t rest = count - 1; rest > 0 && !edits_.empty(); rest >>= 8U) {
      value = value << 8U | static_cast<unsigned char>(edits_.front());
      edits_.remove_prefix(1);
    }
    return value % count;
  }

  template <class List>
  const typename List::value_type& pick(const List& list) {
    return list[below(list.size())];
  }
  const char* any_name() {
    return pick(below(4) == 0 ? original_.groups : original_.datasets).c_str();
  }

  std::int64_t number() {
    constexpr std::array<std::int64_t, 6> kEdges{0, 0, INT32_MAX, UINT32_MAX, 1L << 40, INT64_MAX};
    const std::uint64_t near = below(256) - 128;
    return static_cast<std::int64_t>(near + pick(kEdges));
  }

  Handle open(const std::string& name) {
    return Handle(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
  }

  void set_number() {
    const Handle dataset = open(pick(original_.datasets));
    const Handle place = hdf5::slab_of(dataset, below(hdf5::length_of(dataset) % kNone + 1), 1);
    const std::int64_t value = number();
    H5Dwrite(dataset, H5T_NATIVE_INT64, hdf5::space_of(1), place, H5P_DEFAULT, &value);
  }

  /// Hands `change` the bytes of a dataset and the size of an element; it may change their number.
  template <class Change>
  void rewrite(const Change& change) {
    const std::string& name = pick(original_.datasets);
    const Handle dataset = open(name);
    const Handle type(H5Dget_type(dataset));
    const std::size_t size = H5Tget_size(type);
    constexpr hsize_t kLongest = 10'000;  // An earlier edit may have made it longer.
    const hsize_t length = hdf5::length_of(dataset);
    std::string bytes(length > kLongest ? 0 : length * size, '\0');
    if (!bytes.empty() && H5Tis_variable_str(type) == 0) {
      H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data());
      change(bytes, size);
      H5Ldelete(file_, name.c_str(), H5P_DEFAULT);
      hdf5::write_dataset(file_, name, type, bytes.size() / size, bytes.data());
    }
  }

  void set_byte() {
    rewrite([&](std::string& bytes, std::size_t /*size*/) {
      bytes[below(bytes.size())] = static_cast<char>(below(256));
    });
  }

  /// Gives one element a part of another, such as a column's type; or adds or drops elements.
  void copy_bytes() {
    rewrite([&](std::string& bytes, std::size_t size) {
      const std::size_t count = bytes.size() / size;
      const std::size_t offset = below(size);
      const std::string part = bytes.substr(below(count) * size + offset, below(size - offset) + 1);
      bytes.replace(below(count) * size + offset, part.size(), part);
      bytes.resize(below(4) == 1 ? below(count + 2) * size : bytes.size());
    });
  }

  /// With another type or shape, and no values stored.
  void remake() {
    const std::string& name = pick(original_.datasets);
    const hsize_t length = below(2) == 0 ? hdf5::length_of(open(name)) : number();
    const std::array<hsize_t, 2> shape{length, 2};
    const Handle space(H5Screate_simple(pick(std::array{1, 1, 0, 2}), shape.data(), nullptr));
    const Handle text = hdf5::string_type(pick(std::array<std::size_t, 3>{1, 40, H5T_VARIABLE}));
    const hid_t type = pick(std::array<hid_t, 5>{H5T_NATIVE_INT8, H5T_NATIVE_INT32, H5T_STD_U64BE,
                                                 H5T_NATIVE_DOUBLE, text});
    H5Ldelete(file_, name.c_str(), H5P_DEFAULT);
    const Handle made(
        H5Dcreate2(file_, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }

  void replace() {
    const char* name = any_name();
    H5Ldelete(file_, name, H5P_DEFAULT);
    H5Lcreate_hard(file_, any_name(), file_, name, H5P_DEFAULT, H5P_DEFAULT);
  }

  void remove() { H5Ldelete(file_, any_name(), H5P_DEFAULT); }

  void set_rows() {
    const Handle group(H5Gopen2(file_, pick(original_.groups).c_str(), H5P_DEFAULT));
    const std::int64_t rows = number();
    H5Adelete(group, "rows");
    hdf5::write_attribute(group, "rows", H5T_NATIVE_INT64, &rows);
  }

  const Original& original_;
  Handle file_;
  std::string_view edits_;
};

}  // namespace

void read_damaged_result(std::string_view input) {
  static const Original original;
  const std::string path = write_files({}) + "damaged.h5";
  std::filesystem::copy_file(original.path, path);
  Editor(original, path, input).edit_all();
  accepts([&] { print_tables(ResultFile(path)); });
  Plan plan = sample_plan();
  plan.inputs = {{path}};
  print_tables(*run(plan, Team({}, 1)).result);
}

}  // namespace coppice::fuzz
