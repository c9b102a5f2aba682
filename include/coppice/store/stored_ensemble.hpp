#pragma once

// An ensemble as the tables of a result, and back.

#include <functional>
#include <span>
#include <string_view>

#include "coppice/model/ensemble.hpp"
#include "coppice/store/result_writer.hpp"

namespace coppice {

/// A metric keeps its label unless a key column, stored or printed, has it.
std::string stored_name(const MetricColumn& column);

/// Whether the name belongs to one of the tables or groups that every result may have.
bool is_reserved_table(std::string_view name);

/// Collective. Writes `nodes`, `profiles`, `metadata` and the sections, those that `wanted` names.
void write_ensemble(ResultWriter& writer, const Communicator& ranks, const Ensemble& ensemble,
                    const std::function<bool(std::string_view)>& wanted);

/// The stored nodes, with their stored ids.
CallTree read_tree(const ResultFile& result);
/// Rows [first, last) of `profiles`, as `origin_at` expects them.
Table read_origins(const ResultFile& result, std::uint64_t first, std::uint64_t last);
/// The metrics of a stored section, without values.
std::vector<MetricColumn> read_metrics(const StoredTable& section);

/// Some profiles, whose ids ascend, as a part for `assemble`. Not collective.
Ensemble read_ensemble(const ResultFile& result, std::span<const ProfileId> profiles);

}  // namespace coppice
