// Extra-P's JSON Lines: one measurement on each line.

#include <fmt/core.h>

#include <map>
#include <ostream>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/json.hpp"
#include "formats/export/writers.hpp"

namespace coppice {
namespace {

/// For each profile, the members of `params`.
std::vector<std::string> points_of(const Export& what) {
  std::vector<std::string> points(what.ensemble.profiles());
  for (const std::string& key : what.parameters) {
    const Buffer<double> values = metadata_named(what.ensemble, key).reals();
    for (std::size_t profile = 0; profile < points.size(); ++profile) {
      if (!std::isfinite(values[profile])) {
        throw UsageError(fmt::format(
            "the parameter {} is no number in {}; leave such profiles out with --where",
            in_quotes(key), printable(display_name(origin_at(what.ensemble.origins, profile)))));
      }
      points[profile] += fmt::format("{}{}: {}", points[profile].empty() ? "" : ", ",
                                     json_string(key), values[profile]);
    }
  }
  return points;
}

}  // namespace

void write_extrap(std::ostream& out, const Export& what) {
  const Measurements& perf = what.ensemble.perf();
  const std::vector<std::string> points = points_of(what);
  const std::size_t all_points = std::set<std::string_view>(points.begin(), points.end()).size();
  const Runs offsets = node_offsets(perf.node, perf.tree.size());
  std::map<std::pair<NodeId, std::string_view>, int> namesakes;
  for (NodeId node = 0; node < perf.tree.size(); ++node) {
    ++namesakes[{perf.tree.parent(node), perf.tree.name(node)}];
  }
  // Extra-P splits a path at every arrow, even that of `operator->`.
  PathText path(perf.tree, "->", [&](NodeId node) {
    // It would take siblings of one name for repeats.
    const Frame frame = perf.tree.frame(node);
    std::string name(frame.name);
    for (const std::string_view detail : {frame.type, frame.module, frame.file}) {
      if (!detail.empty() && namesakes[{perf.tree.parent(node), frame.name}] > 1) {
        name += fmt::format(" [{}]", detail);
      }
    }
    name = json_string(replaced(name, "->", "→"));
    return name.substr(1, name.size() - 2);
  });
  std::uint64_t written = 0;
  std::uint64_t left_out = 0;
  for (const auto& [metric, label, values] : perf.metrics) {
    const std::string name = json_string(label);
    for (NodeId node = 0, index = 0; node < perf.tree.size(); ++node) {
      std::string lines;
      std::set<std::string_view> met;
      for (; index < values.count() && values.row_of(index) < offsets[node + 1]; ++index) {
        if (const Cell cell = values.cells()[index]; std::isfinite(cell.as_real(values.type()))) {
          const std::string& point = points[perf.profile[values.row_of(index)]];
          met.insert(point);
          lines +=
              fmt::format(R"({{"params": {{{}}}, "callpath": "{}", "metric": {}, "value": {}}})",
                          point, path.of(node), name, values.text_of(cell)) +
              '\n';
        }
      }
      // Extra-P refuses the whole file if a series lacks a point.
      if (met.size() == all_points) {
        out << lines;
        ++written;
      } else if (!met.empty()) {
        ++left_out;
      }
    }
  }
  if (written == 0) {
    throw UsageError("no node has a value at every point, as Extra-P needs; narrow with --where");
  }
  if (left_out > 0) {
    log_warning(fmt::format("left out {} of a node and a metric that some point lacks",
                            counted(left_out, "pair")));
  }
}

}  // namespace coppice
