#include "cli/verdict_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <tuple>

#include "coppice/core/enum_names.hpp"
#include "coppice/core/text.hpp"
#include "coppice/steps/verdict.hpp"

namespace coppice {
namespace {

/// A row of the table, as people read it. Its texts are safe to print.
struct Line {
  Row row;
  Verdict verdict;
  std::string path;  ///< With the group.
  std::string metric;
  std::string cause;  ///< Empty unless a deeper region accounts for the change.
  std::uint32_t n_base, n_new;
  double base, now, q;

  double change() const { return (now - base) / std::abs(base); }
};

std::vector<Line> worst_first(const Table& table, const CallTree& tree) {
  std::vector<Line> lines;
  for (Row row = 0; row < table.rows; ++row) {
    const auto cell = [&](const char* name) { return table.at(name).at(row); };
    const auto text = [&](const char* name) { return table.at(name).text_of(*cell(name)); };
    const auto real = [&](const char* name) { return cell(name) ? cell(name)->real() : NAN; };
    const bool is_inherited = cell("cause") && cell("cause") != cell("node");
    lines.push_back({row, *enum_named<Verdict>(kVerdictNames, text("verdict")),
                     printable(tree.path(cell("node")->id())) + group_label(table, row),
                     printable(text("metric")),
                     is_inherited ? printable(tree.name(cell("cause")->id())) : "",
                     cell("n_base")->id(), cell("n_new")->id(), real("mean_base"), real("mean_new"),
                     real("q_verdict")});
  }
  const auto place = [](const Line& line) {
    const double size =
        line.verdict >= Verdict::added ? std::fmax(line.base, line.now) : std::abs(line.change());
    return std::tuple(line.verdict, !line.cause.empty(), std::isnan(size) ? HUGE_VAL : -size);
  };
  std::stable_sort(lines.begin(), lines.end(),
                   [&](const Line& left, const Line& right) { return place(left) < place(right); });
  return lines;
}

std::string number(double value, int digits = 4) {
  return std::isnan(value) ? "" : fmt::format("{:.{}g}", value, digits);
}

std::string percent(double share) {
  return std::isfinite(share) ? fmt::format("{:+.1f}%", 100 * share) : "";
}

std::string tally(std::span<const Line> lines) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < kVerdictNames.size(); ++index) {
    const auto verdict = static_cast<Verdict>(index);
    const std::uint64_t count = std::ranges::count(lines, verdict, &Line::verdict);
    if (verdict == Verdict::regression || (verdict == Verdict::improvement && count > 0)) {
      parts.push_back(counted(count, name_of(verdict)));
    } else if (count > 0) {
      parts.push_back(fmt::format("{} {}", count, name_of(verdict)));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// Cells under a row of headings.
struct Grid {
  std::string title;
  std::string_view alignments;  ///< '<' or '>' for each column.
  std::vector<std::vector<std::string>> rows;
};

std::vector<Grid> grids_of(std::span<const Line> lines,
                           std::string (*quote)(std::string_view text)) {
  std::vector<Grid> grids{
      {"", "<>>>>><<", {{"verdict", "change", "base", "new", "runs", "q", "metric", "path"}}},
      {"New regions", ">><<", {{"mean", "runs", "metric", "path"}}},
      {"Vanished regions", ">><<", {{"mean", "runs", "metric", "path"}}}};
  for (const Line& line : lines) {
    if (line.verdict >= Verdict::added) {
      grids[line.verdict == Verdict::added ? 1 : 2].rows.push_back(
          {number(std::fmax(line.base, line.now)), std::to_string(line.n_base + line.n_new),
           quote(line.metric), quote(line.path)});
    } else if (line.n_base > 0) {
      grids[0].rows.push_back(
          {std::string(name_of(line.verdict)), percent(line.change()), number(line.base),
           number(line.now), fmt::format("{}/{}", line.n_base, line.n_new), number(line.q, 2),
           quote(line.metric),
           quote(line.path) + (line.cause.empty() ? "" : " (through " + quote(line.cause) + ")")});
    }
  }
  std::erase_if(grids, [](const Grid& grid) { return grid.rows.size() == 1; });
  return grids;
}

void print_text(std::ostream& out, std::span<const Line> lines) {
  out << tally(lines) << '\n';
  for (const Grid& grid :
       grids_of(lines, [](std::string_view text) { return std::string(text); })) {
    out << '\n' << grid.title << (grid.title.empty() ? "" : "\n");
    std::vector<std::size_t> widths(grid.alignments.size() - 1);
    for (const std::vector<std::string>& row : grid.rows) {
      for (std::size_t column = 0; column < widths.size(); ++column) {
        widths[column] = std::max(widths[column], display_width(row[column]));
      }
    }
    for (const std::vector<std::string>& row : grid.rows) {
      for (std::size_t column = 0; column < widths.size(); ++column) {
        const std::string padding(widths[column] - display_width(row[column]), ' ');
        out << (grid.alignments[column] == '>' ? padding + row[column] : row[column] + padding)
            << "  ";
      }
      out << row.back() << '\n';
    }
  }
}

/// A code span, in which nothing is markup, a link or a mention. A table's cell ends at a bar even
/// there, and renderers disagree on a backslash before one, so that bar is spelled out.
std::string markdown_code(std::string_view text) {
  std::string code;
  std::size_t longest = 0;
  std::size_t ticks = 0;
  for (const char letter : text) {
    ticks = letter == '`' ? ticks + 1 : 0;
    longest = std::max(longest, ticks);
    code += letter != '|' ? std::string(1, letter) : code.ends_with('\\') ? "\\x7c" : "\\|";
  }
  const std::string fence(longest + 1, '`');
  const std::string_view gap = longest > 0 || text.empty() ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", fence, gap, code);
}

void print_markdown(std::ostream& out, std::span<const Line> lines) {
  out << "**" << tally(lines) << "**\n";
  for (const Grid& grid : grids_of(lines, markdown_code)) {
    out << (grid.title.empty() ? "\n" : "\n### " + grid.title + "\n\n");
    for (const std::vector<std::string>& row : grid.rows) {
      out << fmt::format("| {} |\n", fmt::join(row, " | "));
      if (&row == grid.rows.data()) {
        for (const char alignment : grid.alignments) {
          out << (alignment == '>' ? "|--:" : "|---");
        }
        out << "|\n";
      }
    }
  }
}

/// For an attribute, from printable text. XML also forbids U+FFFE and U+FFFF.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view next = text.substr(at, 3);
    if (next == "\xEF\xBF\xBE" || next == "\xEF\xBF\xBF") {
      escaped += "\xEF\xBF\xBD";
      at += 2;
    } else if (std::string_view("<>&\"'").find(text[at]) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(text[at]));
    } else {
      escaped += text[at];
    }
  }
  return escaped;
}

/// A regression fails where it has its cause. What could not be judged is skipped.
void print_junit(std::ostream& out, std::span<const Line> lines) {
  std::string cases;
  std::size_t failures = 0;
  std::size_t skipped = 0;
  for (const Line& line : lines) {
    const std::string message = xml_text(
        fmt::format("{}{}: {} in {} to {} in {} {}", name_of(line.verdict),
                    line.cause.empty() ? "" : " through " + line.cause,
                    line.n_base > 0 ? number(line.base) : "nothing", counted(line.n_base, "run"),
                    line.n_new > 0 ? number(line.now) : "nothing", counted(line.n_new, "run"),
                    percent(line.change())));
    std::string body = fmt::format("<system-out>{}</system-out>", trimmed(message));
    if (line.verdict == Verdict::regression && line.cause.empty()) {
      ++failures;
      body = fmt::format(R"(<failure type="regression" message="{0}">{0}</failure>)",
                         trimmed(message));
    } else if (line.verdict == Verdict::undecided || line.verdict >= Verdict::added) {
      ++skipped;
      body = fmt::format(R"(<skipped message="{}"/>)", trimmed(message));
    }
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n",
                         xml_text(line.metric), xml_text(line.path), body);
  }
  out << fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="coppice compare" tests="{}" failures="{}" errors="0" skipped="{}">
{}  </testsuite>
</testsuites>
)",
                     lines.size(), failures, skipped, cases);
}

}  // namespace

void print_verdicts(std::ostream& out, const Table& table, const CallTree& tree,
                    const Arguments& arguments) {
  const std::vector<Line> lines = worst_first(table, tree);
  const VerdictFormat format = arguments.comparison.format;
  if (format == VerdictFormat::csv || format == VerdictFormat::json) {
    Buffer<Row> order;
    for (const Line& line : lines) {
      order.push_back(line.row);
    }
    const Table no_origins;
    const TextFormat text = format == VerdictFormat::csv ? TextFormat::csv : TextFormat::json;
    TablePrinter printer(out, {text, arguments.text.raw}, tree, no_origins);
    printer.print(gather(table, order));
    printer.finish();
  } else if (format == VerdictFormat::markdown) {
    print_markdown(out, lines);
  } else if (format == VerdictFormat::junit) {
    print_junit(out, lines);
  } else {
    print_text(out, lines);
  }
}

}  // namespace coppice
