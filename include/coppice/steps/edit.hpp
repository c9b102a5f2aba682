#pragma once

// The changes that steps make to an ensemble. Each is collective, keeps the ranks in agreement, and
// keeps earlier tables true.

#include <set>
#include <string>

#include "coppice/steps/options.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

/// Keeps this rank's marked profiles, and the nodes, metrics and keys that some rank then has.
/// Throws UsageError, and changes nothing, if no profile would be left.
void keep_profiles(Workspace& workspace, const Mask& keep);

/// Moves the rows onto a new tree, which is the same on every rank: see `move_rows`.
void reshape(Workspace& workspace, Reshaped reshaped);

/// Replaces the profiles with others on the same tree.
void replace_ensemble(Workspace& workspace, Ensemble ensemble);

/// Drops the metrics and keys that have no value on any rank; returns whether a metric went.
bool drop_empty_columns(Workspace& workspace);

/// Adds a metric under its `Metric::name`. Throws UsageError if that name is taken.
void add_metric(Workspace& workspace, const Metric& metric, Column values);
/// As `add_metric`, for many; their labels are ignored.
void add_metrics(Workspace& workspace, std::vector<MetricColumn> added);

/// Adds or replaces a key, given a column of any type with a row for each of this rank's profiles.
void set_metadata(Workspace& workspace, const std::string& key, const Column& values);
/// As `set_metadata`, but profiles without a new value keep the one that they have.
void overlay_metadata(Workspace& workspace, const std::string& key, const Column& values);

/// The labels and native names, which no new metric may have. Not collective.
std::set<std::string_view> names_of(std::span<const MetricColumn> metrics);

/// How tables show each of this rank's profiles. Not collective.
Column profile_names(const Ensemble& ensemble);

/// The kind of metadata that a single setting gives, and its text.
std::pair<std::string, Kind> metadata_of(const Setting& setting);

}  // namespace coppice
