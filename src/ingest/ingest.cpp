#include "coppice/ingest/ingest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "coppice/core/cell_index.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/model/assemble.hpp"
#include "coppice/parallel/serialize.hpp"
#include "ingest/containers.hpp"
#include "ingest/files.hpp"
#include "ingest/history.hpp"
#include "ingest/listing.hpp"
#include "ingest/order.hpp"
#include "ingest/results.hpp"

namespace coppice {
namespace {

/// Sorts by path, with one rejection for each.
void tidy(std::vector<Rejection>& rejections) {
  std::sort(rejections.begin(), rejections.end());
  const auto same_path = [](const auto& left, const auto& right) {
    return left.path == right.path;
  };
  rejections.erase(std::unique(rejections.begin(), rejections.end(), same_path), rejections.end());
}

void report(const Leftovers& leftovers, bool lacks_profiles, OnError on_error) {
  const std::vector<Rejection>& rejected = leftovers.rejected;
  if (!rejected.empty() && on_error == OnError::fail) {
    throw InputError(rejected[0].message());
  }
  if (lacks_profiles && rejected.size() == 1 && leftovers.skipped.count == 0) {
    throw InputError("no profile could be read: " + rejected[0].message());
  }
  constexpr std::size_t kMostLogged = 1000;
  for (const Rejection& rejection :
       std::span(rejected).first(std::min(rejected.size(), kMostLogged))) {
    log_warning("rejected " + rejection.message());
  }
  if (rejected.size() > kMostLogged) {
    log_warning(fmt::format("rejected {} more; the table 'rejected' lists them all",
                            rejected.size() - kMostLogged));
  }
  if (leftovers.skipped.count > 0) {
    log_info(fmt::format("skipped {} without a profile: {}",
                         counted(leftovers.skipped.count, "file"), leftovers.skipped.listed()));
  }
  if (leftovers.repeated.count > 0) {
    log_info("reached more than once, counted once: " + leftovers.repeated.listed());
  }
  if (lacks_profiles) {
    throw InputError(rejected.empty()
                         ? "the inputs hold no profile; check the paths. A result is read only if "
                           "it is named, not when its folder is"
                         : "no profile could be read; see the rejected files above");
  }
}

void report_update(const Leftovers& leftovers, const UpdateCounts& counts, std::uint64_t profiles,
                   std::uint64_t history, bool prune) {
  if (prune && counts.vanished > 0 && leftovers.unreachable.count > 0) {
    throw InputError(fmt::format(
        "will not prune while {} cannot be reached, for the profiles there would be lost; "
        "mend or remove that input",
        leftovers.unreachable.listed()));
  }
  log_info(
      fmt::format("update: {} read, {} unchanged, {} {}",
                  counted(profiles - std::min(profiles, counts.unchanged + history), "profile"),
                  counts.unchanged, prune ? counts.vanished : history,
                  prune ? "dropped or read anew because their files are gone or changed"
                        : "kept whose files are gone or changed"));
}

/// Names some profiles that are copies of one another. Each counts as a run.
void note_copies(const Communicator& ranks, const Ensemble& ensemble) {
  Table hashes;
  hashes.add({.name = "hash"}, ensemble.origins.at("hash"));
  hashes = ranks.gather(std::move(hashes));
  const std::span<const Cell> cells = hashes.at("hash").cells();
  const CellIndex known(cells);
  std::array<std::uint64_t, 3> found{};  // How many, and the first pair.
  for (ProfileId profile = 0; profile < cells.size(); ++profile) {
    if (known.first_like(profile) != profile && found[0]++ == 0) {
      found = {1, known.first_like(profile), profile};
    }
  }
  ranks.sum(found);
  if (found[0] == 0) {
    return;
  }
  Column names(Type::text);
  for (const std::uint64_t profile : {found[1], found[2]}) {
    if (profile - ensemble.first_profile < ensemble.profiles()) {
      names.push_text(display_name(origin_at(ensemble.origins, profile - ensemble.first_profile)));
    }
  }
  names = ranks.all_gather(std::move(names));
  if (ranks.is_root()) {
    log_info(printable(
        fmt::format("{} with the same bytes as another, each counted as a run: {} repeats {}",
                    counted(found[0], "profile"), names.text_of(names.cells()[1]),
                    names.text_of(names.cells()[0]))));
  }
}

/// A name that one metric has, and another has as its alias, chooses only the first.
void warn_of_shared_names(std::span<const MetricColumn> metrics) {
  std::set<std::string_view> labels;
  for (const MetricColumn& column : metrics) {
    labels.insert(column.label);
  }
  for (const MetricColumn& column : metrics) {
    if (column.metric.alias != column.label && labels.erase(column.metric.alias) > 0) {
      log_warning(
          fmt::format("the metric {0} leaves out the profiles that have it as the alias of "
                      "{1}; `derive` with coalesce can join them",
                      in_quotes(column.metric.alias), in_quotes(column.label)));
    }
  }
}

void agree(const Team& team, std::vector<Part> parts, std::span<const Row> order, Ingested& into) {
  Outline outline;
  std::vector<Ensemble> ensembles;
  for (Part& part : parts) {
    outline.add(part.ensemble);
    ensembles.push_back(std::move(part.ensemble));
  }
  all_reduce(team.ranks, outline, [](Outline& lower, const Outline& higher) { lower.add(higher); });
  Ensemble& ensemble = into.ensemble;
  team.ranks.together(
      [&] { ensemble = assemble(std::move(ensembles), order, outline, team.for_each); });
  number_profiles(team.ranks, ensemble);
  if (team.ranks.is_root()) {
    warn_of_shared_names(ensemble.perf().metrics);
  }
  for (std::size_t section = 0; section < outline.variants.size(); ++section) {
    into.is_reconciled |=
        outline.variants[section].size() > ensemble.sections[section].metrics.size();
  }
}

}  // namespace

void number_profiles(const Communicator& ranks, Ensemble& ensemble) {
  const std::vector<std::uint64_t> counts = ranks.all_gather(ensemble.profiles());
  const std::uint64_t all = std::reduce(counts.begin(), counts.end());
  if (all > std::numeric_limits<std::int32_t>::max()) {
    throw InputError("there are more profiles than the limit of 2,147,483,647");
  }
  ensemble.first_profile = std::reduce(counts.begin(), counts.begin() + ranks.rank());
  ensemble.all_profiles = static_cast<ProfileId>(all);
}

Ingested nothing_ingested() { return {.rejected = rejections_table({})}; }

Ingested ingest(const Team& team, std::span<const Input> inputs, const IngestOptions& options,
                PhaseClock& clock) {
  const Communicator& ranks = team.ranks;
  const Stamper stamper(options.read);
  Leftovers leftovers;
  std::vector<Entry> entries = list_inputs(team, inputs, !options.updated.empty(), leftovers);
  InputResults results = open_results(ranks, entries, options.updated, leftovers);
  const bool is_update = results.updated != kNone;
  UpdateCounts counts;
  ranks.on_root([&] {
    counts =
        is_update ? match_history(entries, results, stamper, options.prune, leftovers) : counts;
    if (options.parts > 1) {
      // Not by place in the list: files may arrive between the runs of two parts.
      std::erase_if(entries, [&](const Entry& entry) {
        return hash_bytes(entry.path) % options.parts != options.part;
      });
    }
    split_archives(entries, ranks.size(), options.read);
  });
  entries = take_shard(ranks, std::move(entries));
  clock.finish("list");

  std::vector<Part> parts = read_results(ranks, results, entries, leftovers);
  Mask has_failed;
  extend(parts, read_files(team, entries, options, has_failed, leftovers));
  ProfileOrder read;
  ranks.together([&] { read = order_profiles(parts, entries, has_failed, leftovers); });
  if (results.paths.size() > (is_update ? 1U : 0U)) {
    mark_moved(ranks, parts, entries, read, leftovers);
  }
  const std::uint64_t history = drop_moved(ranks, parts, entries, read);
  const Buffer<Row> order = drop_profiles(parts, std::move(read));
  clock.finish("read");

  Ingested ingested{.results = results.paths,
                    .is_filtered = results.is_filtered,
                    .is_reconciled = results.is_reconciled};
  for (const Part& part : parts) {
    for (const std::uint32_t entry : part.entry_of) {
      ingested.group_of.push_back(entries[entry].group);
    }
  }
  ingested.group_of = place(ingested.group_of, Placement::from_order(order, order.size()));
  Column stamps = stamper.stamps(ranks, entries, parts, leftovers.rejected);
  stamps.push(results.stamps);
  ingested.stamps.add({.name = "stamp"}, std::move(stamps));
  entries = std::vector<Entry>();

  reduce(ranks, leftovers,
         [](Leftovers& lower, Leftovers higher) { lower.add(std::move(higher)); });
  if (!ranks.is_root()) {
    leftovers = {};
  }
  tidy(leftovers.rejected);
  const std::uint64_t profiles = ranks.sum(order.size());
  ranks.on_root([&] {
    report(leftovers, profiles == 0 && options.parts == 1, options.on_error);
    if (is_update) {
      report_update(leftovers, counts, profiles, history, options.prune);
    }
  });
  ingested.rejected_now = ranks.sum(leftovers.rejected.size());
  ingested.repeated = ranks.sum(leftovers.repeated.count);
  ingested.skipped = ranks.sum(leftovers.skipped.count);
  for (std::vector<Rejection>& carried : results.rejected) {
    extend(leftovers.rejected, std::move(carried));
  }
  tidy(leftovers.rejected);
  ingested.rejected = rejections_table(leftovers.rejected);

  agree(team, std::move(parts), order, ingested);
  note_copies(ranks, ingested.ensemble);
  clock.finish("agree");
  return ingested;
}

}  // namespace coppice
