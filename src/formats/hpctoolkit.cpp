// HPCToolkit's database of version 4, as the FORMATS.md in each describes it.

#include <fmt/core.h>

#include "formats/byte_view.hpp"
#include "formats/hpctoolkit_contexts.hpp"
#include "formats/parallel_run.hpp"
#include "formats/plain_reader.hpp"
#include "formats/profile_folder.hpp"

namespace coppice {
namespace {

using hpctoolkit::Contexts;
using Offset = std::uint64_t;

constexpr std::string_view kMagic = "HPCTOOLKIT";
constexpr std::size_t kLongestName = std::size_t{1} << 16U;

/// One of the `.db` files.
class Database : public ByteView {
 public:
  Database(std::string_view bytes, std::string_view kind) : ByteView(bytes) {
    if (!bytes.starts_with(fmt::format("{}{}", kMagic, kind))) {
      fail(0, "HPCToolkit's header is missing");
    }
    if (const unsigned version = at<std::uint8_t>(0x0e); version != 4) {
      throw InputError(fmt::format("it has version {} of the format; coppice reads 4", version));
    }
    if (!bytes.ends_with(fmt::format("_{}.db", kind))) {
      fail(size(), "the end mark is missing");
    }
  }

  Offset pointer(Offset structure, std::uint32_t field = 0) const {
    return at<Offset>(structure, field);
  }
  Offset section(std::uint32_t index) const { return pointer(0x18 + 0x10 * Offset{index}); }
  std::string_view name(Offset structure, std::uint32_t field = 0) const {
    const Offset start = pointer(structure, field);
    return start == 0 ? "" : text(start, kLongestName);
  }

  /// Calls `visit` with the offset of each structure of an array.
  template <class Visit>
  void each(Offset first, std::uint64_t count, std::uint64_t stride, const Visit& visit) const {
    items(first, count, stride);
    if (count > 0 && stride < sizeof(Offset)) {
      fail(first, "an array has items of an impossible size");
    }
    for (std::uint64_t index = 0; index < count; ++index) {
      visit(first + index * stride);
    }
  }
};

class DatabaseReader {
 public:
  explicit DatabaseReader(ProfileDraft& draft) : draft_(draft), contexts_(draft) {
    context_of_[0] = Contexts::kWhole;
  }

  void read_meta(const Database& meta) {
    draft_.set_metadata("title", meta.name(meta.section(0)));
    const Offset kinds = meta.section(1);
    meta.each(meta.pointer(kinds), meta.at<std::uint8_t>(kinds, 8), sizeof(Offset),
              [&](Offset kind) { kinds_.emplace_back(meta.name(kind)); });
    read_metrics(meta, meta.section(2));
    read_tree(meta, meta.section(3));
  }

  void read_profiles(const Database& file) {
    std::vector<Thread> threads;
    const Offset header = file.section(0);
    const Offset first = file.pointer(header);
    file.each(first, file.at<std::uint32_t>(header, 8), file.at<std::uint8_t>(header, 0x0c),
              [&](Offset info) {
                const bool is_summary = info == first || (file.at<std::uint32_t>(info, 0x28) & 1U);
                if (!is_summary) {
                  threads.push_back({position_of(file, file.pointer(info, 0x20)), info});
                }
              });
    sort_by_position(threads);
    note_ranks(draft_, threads);
    std::uint64_t unread = file.size();
    for (const Thread& thread : threads) {
      read_values(file, thread.info, unread);
      contexts_.finish_thread(thread.position);
    }
  }

 private:
  struct Thread {
    Position position;
    Offset info;
  };
  /// Contexts that lie one after another.
  struct Siblings {
    Offset next;
    Offset end;
    std::uint32_t parent;
  };

  void read_metrics(const Database& meta, Offset header) {
    constexpr std::uint8_t kExecutionScope = 2;
    const auto read_metric = [&](Offset metric) {
      const auto read_scope = [&](Offset instance) {
        const Offset scope = meta.pointer(instance);
        const bool is_inclusive = meta.at<std::uint8_t>(scope, 8) == kExecutionScope;
        const std::size_t id = meta.at<std::uint16_t>(instance, 8);
        if (!is_inclusive && meta.name(scope).empty()) {
          ByteView::fail(scope, "a scope has no name");
        }
        series_of_.resize(std::max(series_of_.size(), id + 1), kNone);
        series_of_[id] =
            contexts_.add_series(meta.name(metric), is_inclusive ? "" : meta.name(scope));
      };
      meta.each(meta.pointer(metric, 8), meta.at<std::uint16_t>(metric, 0x18),
                meta.at<std::uint8_t>(header, 0x0d), read_scope);
    };
    meta.each(meta.pointer(header), meta.at<std::uint32_t>(header, 8),
              meta.at<std::uint8_t>(header, 0x0c), read_metric);
  }

  void read_tree(const Database& meta, Offset header) {
    std::vector<Siblings> pending;
    const auto add = [&](Offset context, std::uint32_t parent, const Frame& frame) {
      const std::uint32_t index = contexts_.add(parent, frame);
      // This also ends the walk if pointers form a cycle.
      if (std::exchange(context_of_[meta.at<std::uint32_t>(context, 0x10)], index) != kNone) {
        ByteView::fail(context, "a context has the id of another");
      }
      const Offset children = meta.pointer(context, 8);
      pending.push_back(
          {children, children + meta.items(children, meta.pointer(context)).size(), index});
    };
    meta.each(meta.pointer(header), meta.at<std::uint16_t>(header, 8),
              meta.at<std::uint8_t>(header, 0x0a), [&](Offset entry) {
                add(entry, Contexts::kWhole, {meta.name(entry, 0x18), "entry"});
              });
    while (!pending.empty()) {
      const auto [context, end, parent] = pending.back();
      if (context >= end) {
        pending.pop_back();
        continue;
      }
      pending.back().next += 0x20 + sizeof(Offset) * meta.at<std::uint8_t>(context, 0x17);
      add(context, parent, frame_of(meta, context));
    }
  }

  /// Lasts until the next call.
  Frame frame_of(const Database& meta, Offset context) {
    const auto flags = meta.at<std::uint8_t>(context, 0x14);
    Offset next = context + 0x20;
    const auto word = [&](unsigned flag) {
      return (flags & flag) != 0 ? meta.pointer(std::exchange(next, next + sizeof next)) : 0;
    };
    const auto path_name = [&](Offset owner) {
      return owner == 0 ? "?" : file_name(meta.name(owner, 8));
    };
    const Offset function = word(1);
    const Offset file = word(2);
    const auto line = static_cast<std::uint32_t>(word(2));
    const Offset module = word(4);
    const Offset address = word(4);

    switch (meta.at<std::uint8_t>(context, 0x16)) {
      case 0:
        if (function == 0 || !meta.name(function).empty()) {
          return {function == 0 ? "<unknown procedure>" : meta.name(function)};
        }
        name_ = fmt::format("<unknown procedure> {:#x} [{}]", meta.pointer(function, 0x10),
                            path_name(meta.pointer(function, 8)));
        return {name_};
      case 1:
        name_ = fmt::format("loop {}:{}", path_name(file), line);
        return {name_, "loop"};
      case 2:
        name_ = fmt::format("{}:{}", path_name(file), line);
        return {name_, "line"};
      case 3:
        name_ = fmt::format("{}@{:#x}", path_name(module), address);
        return {name_, "instruction"};
      default:
        return {"<unknown context>", "unknown"};
    }
  }

  Position position_of(const Database& file, Offset tuple) const {
    constexpr std::int64_t kFirstGpuThread = 500;  // As in the older database.
    constexpr std::size_t kMostIds = 255;
    const auto count = file.at<std::uint16_t>(tuple);
    if (count > kMostIds) {
      ByteView::fail(tuple, "a thread has too many identifiers");
    }
    Position position;
    file.each(tuple + 8, count, 0x10, [&](Offset id) {
      const std::size_t kind = file.at<std::uint8_t>(id);
      const std::int64_t number = file.at<std::uint32_t>(id, 4);
      if (kind >= kinds_.size()) {
        ByteView::fail(id, "an identifier is of a kind that meta.db lacks");
      }
      if (kinds_[kind] == "RANK") {
        position.on[kRank] = number;
      } else if (kinds_[kind] == "THREAD") {
        position.on[kThread] = number;
      } else if (kinds_[kind] == "GPUSTREAM") {
        position.on[kThread] = kFirstGpuThread + number;
      }
    });
    return position;
  }

  /// `unread` keeps threads that share their values from making more than the file can hold.
  void read_values(const Database& file, Offset info, std::uint64_t& unread) {
    constexpr std::size_t kValueSize = 10;
    constexpr std::size_t kIndexSize = 12;
    const auto count = file.at<std::uint64_t>(info);
    const std::string_view values = file.items(file.pointer(info, 8), count, kValueSize);
    const Offset start = file.pointer(info, 0x18);
    const std::string_view index =
        file.items(start, file.at<std::uint32_t>(info, 0x10), kIndexSize);
    if (__builtin_sub_overflow(unread, values.size() + index.size(), &unread)) {
      ByteView::fail(info, "the values of two threads overlap");
    }
    for (std::size_t at = 0; at < index.size(); at += kIndexSize) {
      const auto first = load_number<std::uint64_t>(&index[at + 4]);
      const bool is_last = at + kIndexSize == index.size();
      const auto last = is_last ? count : load_number<std::uint64_t>(&index[at + kIndexSize + 4]);
      if (first > last || last > count) {
        ByteView::fail(start + at, "the index of the values is out of order");
      }
      // hpcprof leaves some contexts out of the tree; their parents' values cover them.
      const std::uint32_t context = context_of_.find(load_number<std::uint32_t>(&index[at]));
      for (auto value = first; value < last && context != kNone; ++value) {
        const std::size_t id = load_number<std::uint16_t>(&values[value * kValueSize]);
        if (id >= series_of_.size() || series_of_[id] == kNone) {
          ByteView::fail(start + at, "a value is of a metric that meta.db lacks");
        }
        contexts_.put(context, series_of_[id],
                      load_number<double>(&values[value * kValueSize + 2]));
      }
    }
  }

  ProfileDraft& draft_;
  Contexts contexts_;
  std::vector<std::string> kinds_;
  std::vector<std::uint32_t> series_of_;
  IdMap context_of_;
  std::string name_;
};

void read(ProfileDraft& draft, std::string_view /*bytes*/, const Origin& origin) {
  ProfileFolder folder(origin.path);
  DatabaseReader reader(draft);
  folder.read("meta.db", [&](std::string_view bytes) { reader.read_meta({bytes, "meta"}); });
  folder.read("profile.db", [&](std::string_view bytes) { reader.read_profiles({bytes, "prof"}); });
  draft.finish(origin, folder.hash());
}

std::vector<std::string> files_of_folder(const std::string& path,
                                         const std::vector<std::string>& names) {
  std::vector<std::string> files;
  bool is_database = false;
  for (const char* name : {"meta.db", "profile.db", "cct.db", "trace.db"}) {
    if (std::binary_search(names.begin(), names.end(), name)) {
      files.emplace_back(name);
      is_database = is_database || ProfileFolder(path).has_mark(name, kMagic);
    }
  }
  return is_database ? files : std::vector<std::string>();
}

}  // namespace

Format hpctoolkit_format() {
  return {"hpctoolkit", "", nullptr, plain_reader<read>, files_of_folder};
}

}  // namespace coppice
