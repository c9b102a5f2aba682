#include "coppice/store/result_writer.hpp"

#include <fmt/core.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <set>

#include "coppice/core/text.hpp"
#include "coppice/io/pending_file.hpp"
#include "store/column_writer.hpp"
#include "store/strings.hpp"

namespace coppice {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// So few values travel up a tree of ranks at once. To stream them, rank 0 would have to ask every
/// rank for every column.
constexpr std::uint64_t kMostGathered = 1U << 19U;

void refuse_other_files(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  const bool is_regular = std::filesystem::is_regular_file(status);
  // An empty file, such as `mktemp` makes, holds nothing to lose.
  if (!std::filesystem::exists(status) ||
      (is_regular && std::filesystem::file_size(path, ignored) == 0)) {
    return;
  }
  std::string cause = "it is not a regular file";
  try {
    if (is_regular) {
      const ResultFile result(path);
      return;
    }
  } catch (const InputError& error) {
    cause = error.what();
  }
  throw OutputError(fmt::format("will not overwrite {}: {}. Choose another output, or remove it",
                                printable(path), cause));
}

}  // namespace

/// What rank 0 holds.
class ResultWriter::File {
 public:
  std::string path;
  bool compress = false;
  std::optional<PendingFile> pending;
  std::future<void> syncing;  // After `pending`, so that it ends first.
  std::shared_ptr<Handle> file = std::make_shared<Handle>();
  hdf5::WriteBuffers buffers;

  Handle table;
  std::uint64_t rows = 0;
  std::vector<hdf5::SchemaRow> schema;
  std::set<std::string> names;
  std::uint64_t unsynced_values = 0;

  void create() {
    const Handle access = hdf5::file_access();
    checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    static std::atomic<int> files_in_memory = 0;
    std::string name = fmt::format("result {} in memory", ++files_in_memory);
    if (path.empty()) {
      checked(H5Pset_fapl_core(access, std::size_t{1} << 20U, false));
    } else {
      refuse_other_files(path);
      name = pending.emplace(path).temporary_path();
    }
    *file = Handle(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, hdf5::timeless(H5P_FILE_CREATE), access));
    hdf5::write_attribute(*file, "format", "coppice");
    hdf5::write_attribute(*file, "format_version", H5T_NATIVE_INT64, &kFormatVersion);
    hdf5::create_group(*file, "provenance").close();
  }

  /// The file is made only when there is something to write, so that a run that is killed while
  /// it reads leaves no partial result behind.
  hid_t opened() {
    if (!file->is_open()) {
      create();
    }
    return *file;
  }

  void try_creating() {
    if (!path.empty()) {
      refuse_other_files(path);
      const PendingFile trial(path);
    }
  }

  /// Lets the disk work while the next columns are prepared.
  void note_written(std::uint64_t values) {
    constexpr std::uint64_t kSyncEvery = 1U << 17U;
    unsynced_values += values;
    const auto is_busy = [&] {
      return syncing.valid() &&
             syncing.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
    };
    if (pending && unsynced_values >= kSyncEvery && !is_busy()) {
      syncing = std::async([this] { pending->start_syncing(); });
      unsynced_values = 0;
    }
  }

  void start_column(std::optional<hdf5::ColumnWriter>& writer, const Field& field, Type type,
                    std::uint64_t count) {
    hdf5::SchemaRow row{.type = std::string(name_of(type)), .field = field};
    for (int copy = 2; !names.insert(row.field.name).second; ++copy) {
      row.field.name = fmt::format("{} ({})", field.name, copy);
    }
    row.dataset = hdf5::dataset_name(row.field.name);
    writer.emplace(table, row.dataset, type, rows, count, compress, buffers);
    schema.push_back(std::move(row));
  }

  void write_provenance(std::span<const Fact> facts) {
    Handle group(H5Gopen2(opened(), "provenance", H5P_DEFAULT));
    for (const Fact& fact : facts) {
      if (const auto* text = std::get_if<std::string>(&fact.value)) {
        hdf5::write_text_attribute(group, fact.name, valid_utf8(*text));
      } else if (const auto* real = std::get_if<double>(&fact.value)) {
        hdf5::write_attribute(group, fact.name, H5T_NATIVE_DOUBLE, real);
      } else {
        hdf5::write_attribute(group, fact.name, H5T_NATIVE_INT64,
                              &std::get<std::int64_t>(fact.value));
      }
    }
    group.close();
  }
};

ResultWriter::ResultWriter(Communicator ranks, const std::string& path, bool compress)
    : ranks_(std::move(ranks)), file_(std::make_unique<File>()) {
  file_->path = path;
  file_->compress = compress;
  attempt([&] { file_->try_creating(); });
  report_failure();
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::attempt(const std::function<void()>& work) {
  if (!ranks_.is_root() || failure_) {
    return;
  }
  try {
    work();
  } catch (const hdf5::Failure& failure) {
    failure_ = std::make_exception_ptr(OutputError(
        fmt::format("cannot write {}: {}; any earlier result is whole. Free some space, or choose "
                    "another output",
                    printable(file_->path), failure.what())));
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void ResultWriter::report_failure() const {
  ranks_.together([&] {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  });
}

void ResultWriter::write(const std::string& name, const Table& table) {
  begin_table(name, table.rows);
  std::uint64_t values = 0;
  for (const TableColumn& column : table.columns) {
    values += column.values.count();
  }
  if (ranks_.size() > 1 && ranks_.sum(values) <= kMostGathered) {
    add_gathered(table);
  } else {
    for (const TableColumn& column : table.columns) {
      add_column(column.field, column.values);
    }
  }
  end_table();
}

void ResultWriter::add_gathered(Table table) {
  table = ranks_.gather(std::move(table));
  attempt([&] {
    for (const auto& [field, values] : table.columns) {
      std::optional<hdf5::ColumnWriter> writer;
      file_->start_column(writer, field, values.type(), values.count());
      writer->write(values);
      writer->close();
    }
  });
}

void ResultWriter::begin_table(const std::string& name, std::size_t rows) {
  file_->rows = ranks_.sum(rows);
  attempt([&] {
    file_->table = hdf5::create_group(file_->opened(), name);
    const auto count = static_cast<std::int64_t>(file_->rows);
    hdf5::write_attribute(file_->table, "rows", H5T_NATIVE_INT64, &count);
  });
}

void ResultWriter::add_column(const Field& field, const Column& values) {
  const std::uint64_t count = ranks_.sum(values.count());
  if (ranks_.size() > 1 && count <= kMostGathered / 8) {
    Table table;
    table.add(field, values);
    add_gathered(std::move(table));
    return;
  }
  std::optional<hdf5::ColumnWriter> writer;
  attempt([&] { file_->start_column(writer, field, values.type(), count); });
  ranks_.stream(values, [&](const Column& piece) { attempt([&] { writer->write(piece); }); });
  attempt([&] {
    writer->close();
    file_->note_written(count);
  });
}

void ResultWriter::add_offsets(std::span<const std::uint64_t> offsets) {
  attempt([&] {
    hdf5::write_dataset(file_->table, hdf5::kOffsets, H5T_NATIVE_INT64, offsets.size(),
                        offsets.data());
  });
}

void ResultWriter::end_table() {
  attempt([&] {
    hdf5::write_schema(file_->table, std::exchange(file_->schema, {}));
    file_->names.clear();
    file_->table.close();
  });
  report_failure();
}

std::optional<ResultFile> ResultWriter::commit(std::span<const Fact> provenance) {
  std::optional<ResultFile> in_memory;
  attempt([&] {
    file_->write_provenance(provenance);
    checked(H5Fflush(*file_->file, H5F_SCOPE_LOCAL));
    if (file_->pending) {
      file_->file->close();
      file_->syncing = {};
      file_->pending->commit();
    } else {
      in_memory.emplace(file_->file);
    }
  });
  report_failure();
  return in_memory;
}

}  // namespace coppice
