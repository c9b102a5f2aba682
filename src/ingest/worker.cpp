#include "ingest/worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "coppice/io/json.hpp"
#include "coppice/store/result_file.hpp"

namespace coppice {
namespace {

std::string why_unrecognised(std::string_view head) {
  if (head.empty()) {
    return "the file is empty: the run was killed, or is still writing; read it again later, or "
           "remove it";
  }
  if (is_hdf5(head)) {
    return "it is an HDF5 file with the name of a profile; if it is a result, rename it";
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    return "it is saved as UTF-16; save it as UTF-8";
  }
  if (json_starts_with(head, {"[", "{"}) || json_starts_with(head, {"{", "", ":"})) {
    return "it does not start like a profile: it is JSON, but of no kind that coppice reads; of "
           "Caliper's, only json-split keeps the call paths: read the .cali file itself, convert "
           "that with cali-query -q 'select * format json-split', or record again with "
           "output.format=cali";
  }
  if (head.find('\r') != std::string_view::npos &&
      head.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos) {
    return "its lines end in CR alone; save it with LF or CRLF";
  }
  return "it does not start like a profile in any format that coppice reads; restore or remove it, "
         "or name its format with --input-format. If a spreadsheet has saved it, use the file as "
         "the profiler wrote it";
}

/// Whether it starts as a file of HPCToolkit or TAU does, which is nothing without its folder.
bool is_part_of_folder(std::string_view head) {
  const std::size_t digits = std::min(head.find_first_not_of("0123456789"), head.size());
  return head.starts_with("HPCTOOLKITmeta") || head.starts_with("HPCPROF-metricdb") ||
         head.substr(0, 64).find("<!DOCTYPE HPCToolkitExperiment") != std::string_view::npos ||
         (digits > 0 && head.substr(digits).starts_with(" templated_functions"));
}

void check_size(const Format& format, std::uint64_t size) {
  if (size >= std::uint64_t{format.limit_in_gib} << 30U) {
    throw InputError(fmt::format("it is not below the limit of {} GiB for the format {}",
                                 format.limit_in_gib, format.name));
  }
}

Origin origin_of(const Entry& entry) {
  return {.path = entry.path, .modified = entry.modified, .size = entry.size};
}

}  // namespace

void OpenFile::open(Entry& entry) {
  failure.clear();
  try {
    if (entry.folder_format == kNone) {
      reader.open(entry.path);
      if (std::exchange(entry.listed_inode, 0) != 0) {
        const FileStatus status = reader.status();
        entry.size = status.size;
        entry.modified = status.modified;
      }
      head = reader.read(std::min<std::uint64_t>(entry.size, kHeadSize));
    }
  } catch (const InputError& error) {
    failure = error.what();
  }
}

Worker::Worker(const ReadOptions& options, std::uint64_t share)
    : options_(options), readers_(formats().size()), share_(share) {}

template <class Parse>
void Worker::attempt(std::uint32_t index, const Origin& origin, const Parse& parse) {
  try {
    parse();
  } catch (const InputError& error) {
    builder_.roll_back(entry_of_.size());
    leftovers.rejected.push_back({display_name(origin), error.line(), error.what()});
  }
  entry_of_.resize(builder_.profiles(), index);
}

bool Worker::read(const Entry& entry, std::uint32_t index, OpenFile& file) {
  bool is_container = false;
  const Origin origin = origin_of(entry);
  attempt(index, origin, [&] {
    if (entry.folder_format != kNone) {
      parse(entry.folder_format, {}, origin);
      return;
    }
    if (!file.failure.empty()) {
      throw InputError(file.failure);
    }
    builder_.expect_path(entry.path);
    const std::string_view head = file.head;
    const std::optional<std::size_t> format = format_of(head, entry.reach, options_, entry.path);
    if (format) {
      check_size(formats()[*format], entry.size);
      parse(*format, file.reader.read(entry.size), origin);
    } else if (is_compressed(head) || is_plain_archive(head)) {
      is_container = true;
    } else {
      pass_over(head, origin, entry.reach);
    }
  });
  return !is_container;
}

void Worker::read(SharedContainer& container, std::span<const Entry> shard) {
  while (container.take(members_)) {
    for (const Members::Member& member : members_.members) {
      const Entry& entry = shard[member.entry];
      Origin origin = origin_of(entry);
      origin.member = member.name;
      attempt(member.entry, origin, [&] {
        if (!member.problem.empty()) {
          throw InputError(member.problem);
        }
        parse_member({members_.bytes.data() + member.start, member.size}, origin,
                     member.name.empty() ? entry.reach : Reach::walked);
      });
    }
  }
}

void Worker::parse_member(std::string_view bytes, const Origin& origin, Reach reach) {
  if (is_compressed(bytes) && !format_of(bytes.substr(0, kHeadSize), reach, options_)) {
    Container packed = Container::of_bytes(bytes);
    unpacked_.clear();
    if (packed.next() && packed.name().empty()) {
      const std::size_t size = unpack_member(packed, reach, options_, unpacked_);
      bytes = {unpacked_.data(), size};
    }
  }
  const std::string_view name = origin.member.empty() ? origin.path : origin.member;
  if (const auto format = format_of(bytes.substr(0, kHeadSize), reach, options_, name)) {
    check_size(formats()[*format], bytes.size());
    parse(*format, bytes, origin);
  } else if (is_compressed(bytes) || is_plain_archive(bytes)) {
    throw InputError("it is an archive inside another; unpack the outer one, or remove it");
  } else {
    pass_over(bytes, origin, reach);
  }
}

void Worker::parse(std::size_t format, std::string_view bytes, Origin origin) {
  std::unique_ptr<Reader>& reader = readers_[format];
  if (!reader) {
    reader = formats()[format].make_reader(builder_, options_);
  }
  origin.format = formats()[format].name;
  reader->read(bytes, origin);
}

void Worker::pass_over(std::string_view head, const Origin& origin, Reach reach) {
  const std::string name = display_name(origin);
  if ((reach != Reach::walked || !origin.member.empty()) && is_part_of_folder(head)) {
    throw InputError("it is part of a profile that is a folder; name the folder, unpacked");
  }
  if (reach == Reach::named || has_profile_extension(name) || has_archive_ending(name)) {
    throw InputError(why_unrecognised(head));
  }
  leftovers.skipped.add(name);
}

void Worker::note_cost(std::uint64_t cost) {
  // Judges the whole by its first part, so that columns need not grow by being copied.
  constexpr std::uint64_t kSampled = 32;
  const bool had_sample = done_ * kSampled >= share_;
  done_ += cost;
  if (!had_sample && done_ * kSampled >= share_) {
    builder_.expect_growth(1.5 * static_cast<double>(share_) / static_cast<double>(done_));
  }
}

}  // namespace coppice
