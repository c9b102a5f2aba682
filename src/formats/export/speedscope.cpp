#include <fmt/core.h>

#include <ostream>

#include "coppice/io/json.hpp"
#include "coppice/model/units.hpp"
#include "formats/export/writers.hpp"

namespace coppice {

void write_speedscope(std::ostream& out, const Export& what) {
  const CallTree& tree = what.ensemble.perf().tree;
  const Unit unit = parse_unit(what.unit);
  const bool is_known = unit.base == "sec" || unit.base == "byte";
  const char* unit_name = unit.base == "sec" ? "seconds" : "bytes";
  out << R"({"$schema": "https://www.speedscope.app/file-format-schema.json",)"
      << "\n\"exporter\": \"coppice\",\n\"profiles\": [{\"type\": \"sampled\", \"name\": "
      << json_string(what.title) << ", \"unit\": " << json_string(is_known ? unit_name : "none")
      << ",\n\"samples\": [";

  Dictionary frames;
  PathText stack(tree, ",", [&](NodeId node) {
    const Frame frame = tree.frame(node);
    const std::string file = frame.file.empty() ? "" : ", \"file\": " + json_string(frame.file);
    return std::to_string(frames.intern("{\"name\": " + json_string(frame.name) + file + "}"));
  });
  std::string weights;
  double total = 0;
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (!std::isnan(what.values[node])) {
      const double weight = is_known ? unit.to_base(what.values[node]) : what.values[node];
      const char* comma = weights.empty() ? "" : ",";
      out << comma << "\n[" << stack.of(node) << ']';
      weights += fmt::format("{}{}", comma, weight);
      total += weight;
    }
  }
  out << "],\n\"weights\": [" << weights
      << fmt::format("],\n\"startValue\": 0, \"endValue\": {}}}],\n", total)
      << R"("shared": {"frames": [)";
  for (Code frame = 0; frame < frames.size(); ++frame) {
    out << (frame == 0 ? "\n" : ",\n") << frames.text(frame);
  }
  out << "]}}\n";
}

}  // namespace coppice
