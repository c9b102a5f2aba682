#include "ingest/results.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/ingest/ingest.hpp"
#include "coppice/io/file.hpp"
#include "coppice/parallel/serialize.hpp"
#include "coppice/store/stored_ensemble.hpp"

namespace coppice {
namespace {

bool by_path(const Entry& left, const Entry& right) { return left.path < right.path; }

std::vector<Rejection> read_rejections(const ResultFile& result) {
  const StoredTable stored = result.table("rejected");
  const Column paths = stored.at("path", Type::text).read(0, stored.rows);
  const Column lines = stored.at("line", Type::integer).read(0, stored.rows);
  const Column causes = stored.at("cause", Type::text).read(0, stored.rows);
  if (!paths.is_full() || !causes.is_full()) {
    damaged_result("a rejected file has no path or cause");
  }
  std::vector<Rejection> rejections;
  for (std::size_t row = 0; row < stored.rows; ++row) {
    rejections.push_back({paths.text_of(paths.cells()[row]), lines.at(row).value_or(Cell{0}).bits,
                          causes.text_of(causes.cells()[row])});
  }
  return rejections;
}

Table sorted_origins(const ResultFile& file) {
  Table origins = read_origins(file, 0, file.table("profiles").rows);
  bool is_sound = origins.at("hash").is_full();
  std::pair<std::string_view, std::string_view> previous;
  for (std::size_t row = 0; row < origins.rows && is_sound; ++row) {
    const Origin origin = origin_at(origins, row);
    is_sound = previous <= std::pair(origin.path, origin.member);
    previous = {origin.path, origin.member};
  }
  if (!is_sound) {
    damaged_result("its profiles are out of order");
  }
  return origins;
}

Column read_stamps(const ResultFile& file) {
  if (file.provenance("reconciled").empty()) {
    return Column(Type::natural);  // Another program wrote it.
  }
  const StoredTable stored = file.table(kStampsTable);
  return stored.at("stamp", Type::natural).read(0, stored.rows);
}

/// The entries of stored profiles. Of two for one run the earlier counts, so whole ones come first.
struct Stored {
  std::vector<Entry> whole;
  std::vector<Entry> filtered;
};

void sort_entries(std::vector<Entry>& entries) {
  if (!std::is_sorted(entries.begin(), entries.end(), comes_before)) {
    std::stable_sort(entries.begin(), entries.end(), comes_before);
  }
}

void warn_of_rival_filters(std::span<const Entry> filtered, const InputResults& results) {
  const auto pair = std::ranges::adjacent_find(filtered, [](const Entry& one, const Entry& next) {
    return one.result != next.result && !comes_before(one, next) && one.modified == next.modified;
  });
  if (pair != filtered.end()) {
    log_warning(
        printable(fmt::format("{} and {} were both changed by steps, and share runs, which are "
                              "taken from the first alone",
                              results.paths[pair[0].result], results.paths[pair[1].result])));
  }
}

/// Gives `all` the entries of its profiles, unless it is the result being updated.
void add_result(const Entry& entry, bool is_for_update, InputResults& results, Stored& all) {
  const ResultFile file(entry.path);
  const bool is_filtered = file.provenance("filtered") == "1";
  if (is_filtered && is_for_update) {
    throw UsageError(printable(entry.path) +
                     " was filtered or changed by steps, and an update keeps the "
                     "unfiltered ensemble; update a plain result, and run the steps on that");
  }
  const bool is_reconciled = file.provenance("reconciled") == "1";
  std::vector<Rejection> rejected = read_rejections(file);
  Table origins = sorted_origins(file);
  Column stamps = read_stamps(file);
  const auto index = static_cast<std::uint32_t>(results.paths.size());
  if (index == results.updated) {
    results.earlier = {std::move(origins), std::move(stamps), is_reconciled};
  } else {
    std::vector<Entry>& stored = is_filtered ? all.filtered : all.whole;
    for (ProfileId id = 0; id < origins.rows; ++id) {
      stored.push_back(stored_entry(origin_at(origins, id), index, id));
      stored.back().group = entry.group;
    }
    results.stamps.insert(results.stamps.end(), stamps.cells().begin(), stamps.cells().end());
    results.is_reconciled |= is_reconciled;
  }
  results.rejected.push_back(std::move(rejected));
  results.paths.push_back(entry.path);
  results.is_filtered |= is_filtered;
}

/// History must not be lost, so a result to update is never just rejected.
[[noreturn]] void cannot_update(const std::string& path, const InputError& error) {
  throw InputError("cannot update " + printable(path) + ": " + error.what());
}

}  // namespace

Entry stored_entry(const Origin& origin, std::uint32_t result, ProfileId id) {
  return {
      .path = std::string(origin.path),
      .state = Entry::State::stored,
      .size = origin.size,
      .modified = origin.modified,
      .result = result,
      .stored_id = id,
      .member = std::string(origin.member),
      // A member costs what a small file does, whatever the size of its archive.
      .sharers = origin.member.empty() ? 1 : 1 + static_cast<std::uint32_t>(origin.size >> 14U)};
}

InputResults open_results(const Communicator& ranks, std::vector<Entry>& entries,
                          const std::string& updated, Leftovers& leftovers) {
  InputResults results;
  ranks.on_root([&] {
    const auto is_result = [](const Entry& entry) { return entry.state == Entry::State::result; };
    const std::string earlier = has_content(updated) ? resolved_path(updated) : "";
    Stored stored;
    for (const Entry& entry : entries) {
      try {
        if (is_result(entry) && entry.path != earlier) {
          add_result(entry, !updated.empty(), results, stored);
        }
      } catch (const InputError& error) {
        if (entry.reach != Reach::named && dynamic_cast<const NotAResult*>(&error) != nullptr) {
          leftovers.skipped.add(entry.path);
        } else {
          leftovers.rejected.push_back({entry.path, 0, error.what()});
          leftovers.unreachable.add(entry.path);
        }
      }
    }
    try {
      if (!earlier.empty()) {
        results.updated = static_cast<std::uint32_t>(results.paths.size());
        add_result({.path = earlier}, true, results, stored);
      }
    } catch (const InputError& error) {
      cannot_update(earlier, error);
    }
    // The result being updated may lie among the profiles, and is then not worth a mention.
    std::erase_if(entries,
                  [&](const Entry& entry) { return is_result(entry) || entry.path == earlier; });
    sort_entries(stored.whole);
    sort_entries(stored.filtered);
    warn_of_rival_filters(stored.filtered, results);
    for (std::vector<Entry>* more : {&stored.whole, &stored.filtered}) {
      const std::size_t listed = entries.size();
      extend(entries, std::move(*more));
      merge_tail(entries, listed);
    }
    std::sort(results.stamps.begin(), results.stamps.end(),
              [](Cell left, Cell right) { return left.bits < right.bits; });
    results.stamps.erase(std::unique(results.stamps.begin(), results.stamps.end()),
                         results.stamps.end());
    for (std::size_t result = 0; result < results.rejected.size(); ++result) {
      std::erase_if(results.rejected[result], [&](const Rejection& old) {
        const auto [first, last] =
            std::equal_range(entries.begin(), entries.end(), Entry{.path = old.path}, by_path);
        return std::any_of(first, last, [&](const Entry& entry) { return entry.result != result; });
      });
    }
  });
  broadcast(ranks, results.paths);
  broadcast(ranks, results.updated);
  results.is_filtered = ranks.any(results.is_filtered);
  results.rejected.resize(results.paths.size());
  return results;
}

std::vector<Part> read_results(const Communicator& ranks, InputResults& results,
                               std::span<const Entry> shard, Leftovers& leftovers) {
  std::vector<Part> parts(results.paths.size());
  std::vector<std::vector<ProfileId>> wanted(parts.size());
  for (std::uint32_t index = 0; index < shard.size(); ++index) {
    if (shard[index].state == Entry::State::stored) {
      wanted[shard[index].result].push_back(shard[index].stored_id);
      parts[shard[index].result].entry_of.push_back(index);
    }
  }
  Mask is_damaged(parts.size());
  ranks.together([&] {
    for (std::size_t result = 0; result < parts.size(); ++result) {
      try {
        if (!wanted[result].empty()) {
          parts[result].ensemble = read_ensemble(ResultFile(results.paths[result]), wanted[result]);
        }
        for (std::size_t row = 0; row < wanted[result].size(); ++row) {
          const Origin origin = origin_at(parts[result].ensemble.origins, row);
          const Entry& listed = shard[parts[result].entry_of[row]];
          if (origin.path != listed.path || origin.modified != listed.modified) {
            throw InputError("the result was replaced while it was being read; run again");
          }
        }
      } catch (const InputError& error) {
        if (result == results.updated) {
          cannot_update(results.paths[result], error);
        }
        leftovers.rejected.push_back({results.paths[result], 0, error.what()});
        leftovers.unreachable.add(results.paths[result]);
        is_damaged[result] = 1;
      }
    }
  });
  ranks.bitwise_or(is_damaged);
  for (std::size_t result = 0; result < parts.size(); ++result) {
    if (is_damaged[result] != 0) {
      parts[result] = {};
      results.rejected[result].clear();
    }
  }
  return parts;
}

Table rejections_table(std::span<const Rejection> rejections) {
  Column paths(Type::text);
  Column lines(Type::integer);
  Column causes(Type::text);
  for (const Rejection& rejection : rejections) {
    if (rejection.line > 0) {
      lines.put(paths.size(), {rejection.line});
    }
    paths.push_text(rejection.path);
    causes.push_text(rejection.cause);
  }
  Table table;
  table.add({.name = "path"}, std::move(paths));
  table.add({.name = "line"}, std::move(lines));
  table.add({.name = "cause"}, std::move(causes));
  return table;
}

}  // namespace coppice
