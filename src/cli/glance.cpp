#include "cli/glance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ostream>
#include <utility>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "coppice/store/stored_ensemble.hpp"
#include "coppice/store/text_table.hpp"

namespace coppice {
namespace {

constexpr std::size_t kRows = 8;
constexpr std::size_t kWidth = 100;
constexpr std::size_t kWidestCell = 30;

/// The columns that answer an op's question, which come before those that lead up to it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kAnswers{{
    {"roofline", " intensity gflops fraction bound "},
    {"portability", " supported pp pp_supported arch_pp divergence "},
    {"diagnose", " total user waiting overhead unknown "},
    {"compare", " ratio verdict "},
    {"changepoints", " relative_change verdict is_cause "},
    {"scaling", " scale speedup efficiency "},
    {"model", " model "},
}};

/// Printable, and without its start if it is too long: the end of a path says the most.
std::string shortened(std::string_view bytes) {
  std::string text = printable(bytes);
  if (display_width(text) <= kWidestCell) {
    return text;
  }
  std::size_t start = text.size();
  for (std::size_t kept = 0; kept < kWidestCell - 3;) {
    kept += (static_cast<unsigned char>(text[--start]) & 0xC0U) == 0x80U ? 0 : 1;
  }
  return "..." + text.substr(start);
}

void print_wrapped(std::ostream& out, std::string_view lead, std::string_view text) {
  for (std::string start(lead); !text.empty(); start.assign(lead.size(), ' ')) {
    const std::size_t room = kWidth - lead.size();
    const std::size_t blank = text.size() <= room ? text.size() : text.rfind(' ', room);
    const std::size_t end = blank == std::string_view::npos ? text.find(' ') : blank;
    out << start << text.substr(0, end) << '\n';
    text = trimmed(text.substr(std::min(end, text.size())));
  }
}

class Glance {
 public:
  Glance(std::ostream& out, const std::string& path) : out_(out), result_(path) {}

  void print(const Step& step) {
    const std::string name = step.table();
    if (!name.empty() && result_.has_table(name)) {
      print_rows(name, step.op);
    }
    if (step.op == "diagnose" && result_.has_table(name + "_findings")) {
      print_findings(name + "_findings");
    }
  }

 private:
  struct Shown {
    std::vector<std::string> cells;  // The heading first.
    std::size_t width = 0;
    bool is_number = false;
    bool is_kept = false;
  };

  std::string text_of(const Column& column, std::size_t row) {
    const std::optional<Cell> cell = column.at(row);
    if (!cell) {
      return "";
    }
    if (column.type() == Type::node) {
      if (!tree_) {
        tree_ = read_tree(result_);
      }
      return tree_->path(cell->id());
    }
    if (column.type() == Type::profile) {
      return profile_name(cell->id());
    }
    if (column.type() == Type::real) {
      const bool is_whole = std::abs(cell->real()) >= 1e4 && std::abs(cell->real()) < 1e9;
      return is_whole ? fmt::format("{:.0f}", cell->real()) : fmt::format("{:.4g}", cell->real());
    }
    return column.text_of(*cell);
  }

  std::string profile_name(ProfileId profile) {
    if (!result_.has_table("profiles")) {
      return std::to_string(profile);
    }
    if (!origins_) {
      origins_ = read_origins(result_, 0, result_.table("profiles").rows);
    }
    return std::string(file_name(display_name(origin_at(*origins_, profile))));
  }

  /// The columns that have a value, those that fit marked as kept.
  std::vector<Shown> columns_of(const StoredTable& table, std::size_t rows, std::string_view op) {
    const auto* answers = std::ranges::find(kAnswers, op, &decltype(kAnswers)::value_type::first);
    constexpr std::size_t kMostRead = 64;
    std::vector<Shown> columns;
    std::multimap<int, std::size_t> by_need;
    for (const StoredColumn& stored :
         std::span(table.columns).first(std::min(table.columns.size(), kMostRead))) {
      const Column values = stored.read(0, rows);
      const std::string& name = stored.field().name;
      if (values.count() == 0) {
        continue;
      }
      Shown shown{.cells = {shortened(name)}, .is_number = values.type() < Type::boolean};
      for (std::size_t row = 0; row < rows; ++row) {
        shown.cells.push_back(shortened(text_of(values, row)));
      }
      for (const std::string& cell : shown.cells) {
        shown.width = std::max(shown.width, display_width(cell));
      }
      const bool is_answer = answers != kAnswers.end() &&
                             answers->second.find(" " + name + " ") != std::string_view::npos;
      const bool varies =
          rows == 1 || std::count(shown.cells.begin(), shown.cells.end(), shown.cells[1]) <
                           static_cast<std::ptrdiff_t>(rows);
      by_need.emplace(columns.empty() || is_answer ? 0 : varies ? 1 : 2, columns.size());
      columns.push_back(std::move(shown));
    }
    std::size_t used = 0;
    for (const auto& [need, index] : by_need) {
      Shown& column = columns[index];
      column.is_kept = used + column.width + 2 <= kWidth;
      used += column.is_kept ? column.width + 2 : 0;
    }
    std::erase_if(columns, [](const Shown& column) { return !column.is_kept; });
    return columns;
  }

  void print_rows(const std::string& name, std::string_view op) {
    const StoredTable table = result_.table(name);
    const std::size_t rows = std::min<std::uint64_t>(table.rows, kRows);
    const std::vector<Shown> columns = columns_of(table, rows, op);
    const auto part = [](std::size_t shown, std::uint64_t all, std::string_view noun) {
      return (shown < all ? fmt::format("{} of ", shown) : "") + counted(all, noun);
    };
    out_ << std::exchange(gap_, "\n") << name << ": " << part(rows, table.rows, "row")
         << (rows > 0 ? ", " + part(columns.size(), table.columns.size(), "column") : "") << '\n';
    for (std::size_t row = 0; row <= rows && !columns.empty(); ++row) {
      std::string line;
      for (const Shown& column : columns) {
        const std::string padding(column.width - display_width(column.cells[row]), ' ');
        line +=
            "  " + (column.is_number ? padding + column.cells[row] : column.cells[row] + padding);
      }
      out_ << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    }
  }

  void print_findings(const std::string& name) {
    const StoredTable stored = result_.table(name);
    // Enough to finish the profile at which the limit is reached.
    const Table table = stored.read(0, std::min<std::uint64_t>(stored.rows, 3 * kRows));
    const Column& profiles = table.at("profile");
    std::size_t row = 0;
    for (; row < table.rows; ++row) {
      if (row == 0 || profiles.at(row) != profiles.at(row - 1)) {
        if (row >= kRows - 2) {
          break;
        }
        out_ << '\n' << printable(text_of(profiles, row)) << '\n';
      }
      print_wrapped(out_, "  - ", printable(text_of(table.at("sentence"), row)));
      print_wrapped(out_, "    Try: ", printable(text_of(table.at("advice"), row)));
    }
    if (row < stored.rows) {
      out_ << fmt::format("\n{} has {} more.\n", name, stored.rows - row);
    }
  }

  std::ostream& out_;
  ResultFile result_;
  std::optional<CallTree> tree_;
  std::optional<Table> origins_;
  std::string_view gap_;
};

}  // namespace

void print_glances(std::ostream& out, const std::string& path, std::span<const Step> steps) {
  Glance glance(out, path);
  // Every job has statistics, which are the news only if it has nothing else.
  const auto is_other = [](const Step& step) {
    return !step.table().empty() && step.table() != "stats";
  };
  const bool has_others = std::ranges::any_of(steps, is_other);
  for (const Step& step : steps) {
    if (is_other(step) || !has_others) {
      glance.print(step);
    }
  }
}

}  // namespace coppice
