#include "cli/tree_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// The least share of the largest value that gets a colour. Blue to red, without green.
struct Band {
  double share;
  int color;
};
constexpr std::array<Band, 5> kBands{{{0.5, 196}, {0.25, 208}, {0.1, 178}, {0.01, 38}, {0, 245}}};

/// Deeper nodes are not indented further; their depth is printed instead.
constexpr std::uint32_t kDeepestIndented = 40;

std::string painted(const std::string& text, const Band& band) {
  return fmt::format("\x1B[38;5;{}m{}\x1B[0m", band.color, text);
}

std::string short_number(double value) {
  if (std::isnan(value)) {
    return "-";
  }
  const bool is_long = std::abs(value) >= 1e5 && std::abs(value) < 1e15;
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
}

}  // namespace

void draw_tree(std::ostream& out, const CallTree& tree, std::span<const double> values,
               std::uint32_t deepest, bool in_color) {
  std::vector<NodeId> last_child(tree.size() + 1);  // Of node n at n + 1.
  std::vector<std::string> numbers(tree.size());
  std::size_t width = 0;
  double largest = 0;
  for (NodeId node = 0; node < tree.size(); ++node) {
    last_child[tree.parent(node) + 1] = node;
    if (tree.depth(node) <= deepest) {
      numbers[node] = short_number(values[node]);
      width = std::max(width, numbers[node].size());
      largest = std::isfinite(values[node]) ? std::max(largest, std::abs(values[node])) : largest;
    }
  }

  std::array<bool, kDeepestIndented + 1> has_more{};  // Whether the ancestor has a later sibling.
  std::string line;
  for (NodeId node = 0; node < tree.size() && out; ++node) {
    const std::uint32_t depth = tree.depth(node);
    if (depth > deepest) {
      continue;
    }
    line = fmt::format("{:>{}}", numbers[node], width);
    if (in_color && !std::isnan(values[node])) {
      line = painted(line, *std::find_if(kBands.begin(), kBands.end(), [&](const Band& band) {
                       return band.share == 0 ||
                              (largest > 0 && std::abs(values[node]) >= band.share * largest);
                     }));
    }
    line += "  ";
    const std::uint32_t level = std::min(depth, kDeepestIndented);
    has_more[level] = last_child[tree.parent(node) + 1] != node;
    for (std::uint32_t above = 1; above < level; ++above) {
      line += has_more[above] ? "│  " : "   ";
    }
    line += depth == 0 ? "" : has_more[level] ? "├─ " : "└─ ";
    line += depth > kDeepestIndented ? fmt::format("[{}] ", depth) : "";
    out << line << printable(tree.name(node)) << '\n';
  }

  if (in_color) {
    out << "\nShare of the largest value, " << short_number(largest) << ":";
    for (const Band& band : kBands) {
      out << "  "
          << painted(band.share > 0 ? fmt::format("█ from {}%", band.share * 100) : "█ less", band);
    }
    out << '\n';
  }
}

}  // namespace coppice
