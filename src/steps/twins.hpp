#pragma once

// The inclusive and the exclusive form of one quantity.

#include <string>

#include "coppice/steps/options.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

inline constexpr std::string_view kRecomputed = " (recomputed)";

/// The usual label of a metric's other form: `X` and `X (exc)`, or `X (inc)` and `X`.
std::string twin_label(const MetricColumn& column);

/// The measured exclusive form of a metric whose inclusive values may overlap, as in a flat profile
/// of TAU, so that no subtraction gives it. Else null.
const MetricColumn* needed_twin(const Ensemble& ensemble, const MetricColumn& column);

/// Collective. Adds the other form of each of these metrics, under its twin's label or, if that is
/// taken, the label with kRecomputed, whose earlier values it replaces.
void add_twins(Workspace& workspace, const std::vector<std::string>& labels);

/// The labels that the option `metrics` names, which must be additive and have this scope; or of
/// all such metrics.
std::vector<std::string> labels_to_convert(const Options& options, const Workspace& workspace,
                                           Scope scope);

}  // namespace coppice
