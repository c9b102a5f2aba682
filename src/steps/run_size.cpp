#include "steps/run_size.hpp"

#include <algorithm>
#include <cmath>

#include "coppice/steps/edit.hpp"

namespace coppice {

Buffer<double> first_number(const Ensemble& ensemble, std::initializer_list<std::string_view> keys,
                            Buffer<double> fallback) {
  for (auto key = std::rbegin(keys); key != std::rend(keys); ++key) {
    const Column* column = ensemble.metadata.find(*key);
    const Buffer<double> numbers = column == nullptr ? Buffer<double>() : column->reals();
    for (std::size_t profile = 0; profile < numbers.size(); ++profile) {
      const bool is_usable = numbers[profile] > 0 && std::isfinite(numbers[profile]);
      fallback[profile] = is_usable ? numbers[profile] : fallback[profile];
    }
  }
  return fallback;
}

Buffer<double> ranks_of_runs(const Ensemble& ensemble) {
  const Column& rank = ensemble.perf().axes[kRank];
  Buffer<double> ranks = first_number(ensemble, {kAveragedRanks, "mpi.world.size", "jobsize"},
                                      Buffer<double>(ensemble.profiles(), 1));
  // Rows that name their ranks may be those of only some, as with a file for each rank.
  std::vector<std::pair<double, double>> ranges(rank.count() > 0 ? ranks.size() : 0, {NAN, NAN});
  for (std::size_t index = 0; index < rank.count(); ++index) {
    const ProfileId profile = ensemble.perf().profile[rank.row_of(index)];
    auto& [first, last] = ranges[profile];
    first = std::fmin(first, rank.cells()[index].as_real(rank.type()));
    last = std::fmax(last, rank.cells()[index].as_real(rank.type()));
    ranks[profile] = last - first + 1;
  }
  return ranks;
}

Buffer<double> ranks_with_rows(const Ensemble& ensemble) {
  Measurements keys{.profile = ensemble.perf().profile};
  keys.axes[kRank] = ensemble.perf().axes[kRank];
  const Buffer<std::uint32_t> lanes = lanes_of(keys);
  Mask is_counted(lanes.size());
  Buffer<double> ranks(ensemble.profiles(), 0);
  for (std::size_t index = 0; index < keys.axes[kRank].count(); ++index) {
    const Row row = keys.axes[kRank].row_of(index);
    ranks[keys.profile[row]] += 1 - std::exchange(is_counted[lanes[row]], 1);
  }
  std::ranges::replace(ranks, 0, 1);
  return ranks;
}

void note_averaged_ranks(Workspace& workspace) {
  if (!workspace.ranks().any(workspace.ensemble.perf().axes[kRank].count() > 0)) {
    return;
  }
  const Buffer<double> ranks = ranks_with_rows(workspace.ensemble);
  Column counts(Type::text, ranks.size());
  for (std::size_t profile = 0; profile < ranks.size(); ++profile) {
    if (ranks[profile] > 1) {
      counts.put_text(profile, std::to_string(std::llround(ranks[profile])), Kind::integer);
    }
  }
  if (workspace.ranks().any(counts.count() > 0)) {
    overlay_metadata(workspace, kAveragedRanks, counts);
  }

  const Measurements& perf = workspace.ensemble.perf();
  const Runs nodes = equal_keys(perf, 0);
  const Runs of_ranks = equal_keys(perf, 1);
  Buffer<double> with_node(perf.rows());
  bool has_fewer = false;
  auto next = of_ranks.begin();
  for (std::size_t run = 0; run + 1 < nodes.size(); ++run) {
    const auto first = std::exchange(next, std::find(next, of_ranks.end(), nodes[run + 1]));
    const auto count = static_cast<double>(next - first);
    std::fill(with_node.begin() + nodes[run], with_node.begin() + nodes[run + 1], count);
    has_fewer |= count < ranks[perf.profile[nodes[run]]];
  }
  if (workspace.ranks().any(has_fewer) && find_metric(perf.metrics, kRanksOfNode) == nullptr) {
    add_metric(
        workspace,
        {.name = kRanksOfNode, .scope = Scope::neither, .combine = Combine::max, .additive = false},
        Column::of_reals(with_node));
  }
}

}  // namespace coppice
