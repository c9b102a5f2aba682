#include <array>
#include <charconv>
#include <ostream>

#include "coppice/core/text.hpp"
#include "formats/export/writers.hpp"

namespace coppice {

void write_folded(std::ostream& out, const Export& what) {
  const CallTree& tree = what.ensemble.perf().tree;
  // The format has no escapes.
  PathText stack(tree, ";", [&](NodeId node) {
    const std::string name = printable(tree.name(node));
    return trimmed(name).empty() ? "(no name)" : replaced(name, ";", ":");
  });
  std::array<char, 400> digits{};  // Enough for any double without an exponent.
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (!std::isnan(what.values[node])) {
      const char* end = std::to_chars(digits.data(), digits.data() + digits.size(),
                                      what.values[node], std::chars_format::fixed)
                            .ptr;
      out << stack.of(node) << ' ' << std::string_view(digits.data(), end) << '\n';
    }
  }
}

}  // namespace coppice
