// Intel Advisor's survey as CSV: a row for each loop or function, and below a vectorised loop a row
// for each of its parts.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/work_metrics.hpp"
#include "coppice/io/file.hpp"
#include "formats/counting_tools.hpp"
#include "formats/id_map.hpp"
#include "io/csv_records.hpp"
#include "io/spelled_cells.hpp"

namespace coppice {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kNameHeading = "Function Call Sites and Loops";
constexpr std::string_view kRankMark = "MPI rank:";
constexpr std::string_view kPartMark = "[child]-";

/// What parts `ID` from the names in the header; 0 if the text has no such header.
char delimiter_of(std::string_view text) {
  constexpr std::size_t kLongestPreamble = 16384;
  const std::size_t name = text.substr(0, kLongestPreamble).find(kNameHeading);
  if (name == std::string_view::npos || text.substr(0, name).find('\0') != std::string_view::npos) {
    return 0;
  }
  std::string before(text.substr(0, name).substr(text.find_last_of("\r\n", name) + 1));
  std::erase_if(before, [](char letter) { return letter == '"' || letter == ' '; });
  const bool is_header = before == "ID," || before == "ID;" || before == "ID\t";
  return is_header ? before.back() : '\0';
}

/// The columns that are read, and the letters and digits of their headings.
enum class Of : std::uint8_t {
  self_time,
  elapsed_time,
  total_time,
  l1,
  memory,
  l2,
  l3,
  dram,
  gflop,
  gflops,
  exact_flops,
  intensity,
  data_types,
  type,
  module
};
constexpr auto kHeadings = std::to_array<std::string_view>(
    {"selftime", "elapsedtime", "totaltime", "l1gb", "memorygb", "l2gb", "l3gb", "dramgb", "gflop",
     "gflops", "flopsandavx512maskusage", "ai", "datatypes", "type", "module"});

/// The rows below the header.
class Survey {
 public:
  explicit Survey(std::string_view text)
      : delimiter_(delimiter_of(text)),
        decimal_(decimal_mark_of(text)),
        records_(text, delimiter_) {
    while (delimiter_ != 0 && header_.empty() && records_.next()) {
      const std::vector<std::string_view>& cells = records_.cells();
      if (cells[0].starts_with(kRankMark)) {
        rank = trimmed(cells[0].substr(kRankMark.size()));
      } else if (cells.size() > 1 && cells[1] == kNameHeading) {
        header_ = cells;
      }
    }
    if (header_.empty()) {
      throw InputError(
          "it has no header of a survey; write it with advisor --report=survey --format=csv");
    }
    // Later versions write `Self GFLOP` and `Self Memory (GB)`.
    columns_.fill(kAbsent);
    for (std::size_t index = header_.size(); index-- > 0;) {
      std::string name = lowered(header_[index]);
      std::erase_if(name, [](char letter) {
        return letter != '%' && (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9');
      });
      name.erase(0, name.starts_with("self") && name != "selftime" ? 4 : 0);
      if (const auto* known = std::ranges::find(kHeadings, name); known != kHeadings.end()) {
        columns_[known - kHeadings.begin()] = index;
      }
    }
    if (!has(Of::self_time) && !has(Of::elapsed_time) && !has(Of::total_time)) {
      throw InputError("the header has no column 'Self Time'; is it translated or edited?", line());
    }
  }

  bool next() {
    while (records_.next()) {
      const std::vector<std::string_view>& cells = records_.cells();
      if (cells[0].starts_with(kRankMark)) {
        throw InputError("the survey of another rank starts here; save each to a file", line());
      }
      // Notes and totals have no name.
      if (cells.size() == 1 || cells[1].empty() || cells == header_) {
        continue;
      }
      if (records_.fields() < header_.size() || cells.size() > header_.size()) {
        throw InputError(fmt::format("this row has {}, but the header has {}",
                                     counted(records_.fields(), "cell"), header_.size()),
                         line());
      }
      return true;
    }
    return false;
  }

  std::uint32_t line() const { return records_.line(); }
  std::string_view name() const { return records_.cells()[1]; }
  bool has(Of heading) const { return column(heading) != kAbsent; }

  std::string_view text(Of heading) const {
    return column(heading) < records_.cells().size() ? records_.cells()[column(heading)] : "";
  }

  /// Missing if it is empty, `n/a`, or only said to be below a limit.
  double number(Of heading) const {
    if (text(heading).empty()) {
      return kMissing;
    }
    std::string cell(text(heading));
    if (cell[0] == '<' || (cell.size() == 3 && lowered(cell) == "n/a")) {
      return kMissing;
    }
    double factor = 1;
    if (cell.ends_with('s')) {
      factor = cell.ends_with("ms") ? 1e-3 : 1;
      cell.resize(cell.size() - (factor == 1 ? 1 : 2));
    }
    const std::string_view digits = trimmed(cell);
    std::optional<double> value = parse_real(digits);
    // 1,234 could be either of two numbers.
    if (!value && (decimal_ == ',' || !number_in(digits, '.'))) {
      value = real_in(digits, ',');
    }
    if (!value || std::isinf(*value)) {
      throw InputError(fmt::format("{} under {} is no plain number", in_quotes(text(heading)),
                                   in_quotes(header_[column(heading)])),
                       line());
    }
    return *value * factor;
  }

  std::string rank;

 private:
  static constexpr std::size_t kAbsent = std::string_view::npos;

  std::size_t column(Of heading) const { return columns_[static_cast<std::size_t>(heading)]; }

  char delimiter_;
  char decimal_;
  CsvRecords records_;
  std::vector<std::string_view> header_;
  std::array<std::size_t, kHeadings.size()> columns_{};
};

enum Quantity : std::uint8_t { kFlops, kSingleFlops, kCore, kL2, kL3, kMemory, kElapsed, kSelf };
using Values = std::array<double, 8>;

Values values_of(const Survey& row) {
  Values values{};
  values[kSelf] = row.number(Of::self_time);
  values[kElapsed] = row.number(Of::elapsed_time);
  values[kCore] = 1e9 * row.number(row.has(Of::l1) ? Of::l1 : Of::memory);
  values[kL2] = 1e9 * row.number(Of::l2);
  values[kL3] = 1e9 * row.number(Of::l3);
  values[kMemory] = 1e9 * row.number(Of::dram);

  double& flops = values[kFlops];
  flops = 1e9 * row.number(Of::gflop);
  if (std::isnan(flops)) {
    flops = 1e9 * row.number(Of::gflops) * values[kElapsed];
  }
  // Early versions put the exact count under the heading of this group of columns.
  const auto exact = parse_real(row.text(Of::exact_flops));
  if (exact && std::abs(*exact - (std::isnan(flops) ? 0 : flops)) <= 1e5) {
    flops = *exact;
  } else if (row.has(Of::gflop) && row.text(Of::gflop).empty() && std::isnan(flops) &&
             !std::isnan(values[kCore])) {
    flops = 0;
  }
  if (!row.has(Of::l1) && !row.has(Of::memory) && row.number(Of::intensity) > 0) {
    values[kCore] = flops / row.number(Of::intensity);
  }
  const std::string_view types = row.text(Of::data_types);
  const bool is_single = types.find("Float32") != types.npos && types.find("Float64") == types.npos;
  values[kSingleFlops] = is_single ? flops : kMissing;
  return values;
}

/// Such as `Remainder at f.c:3`.
std::string name_of_part(const Survey& row) {
  const std::string_view loop = row.name().substr(0, row.name().rfind(']'));
  const std::size_t place = std::min(loop.rfind(" at "), loop.size());
  return fmt::format("{}{}", row.text(Of::type).empty() ? "part" : row.text(Of::type),
                     loop.substr(place));
}

struct Site {
  NodeId node;
  Values values;
  double total_seconds;
  Values of_parts;
};

Buffer<Site> read_sites(Survey& survey, ProfileDraft& draft) {
  Values missing;
  missing.fill(kMissing);
  Buffer<Site> sites;
  IdMap namesakes;
  std::optional<std::size_t> loop;
  while (survey.next()) {
    const bool is_part = survey.name().starts_with(kPartMark);
    if (is_part && !loop) {
      throw InputError("a [child] row has no loop above it", survey.line());
    }
    const NodeId parent = is_part ? sites[*loop].node : kNone;
    const bool is_loop = is_part || survey.name().starts_with("[loop");
    std::string name = is_part ? name_of_part(survey) : std::string(survey.name());
    const auto add_node = [&] {
      return draft.node(parent, {name, is_loop ? "loop" : "function", survey.text(Of::module)});
    };
    NodeId node = add_node();
    std::uint32_t& count = namesakes[node];
    count = count == kNone ? 1 : count + 1;
    if (count > 1) {
      name += fmt::format(" #{}", count);
      node = add_node();
    }
    const Values values = values_of(survey);
    for (std::size_t index = 0; is_part && index < values.size(); ++index) {
      double& sum = sites[*loop].of_parts[index];
      sum = std::isnan(values[index]) ? sum : values[index] + std::fmax(sum, 0);
    }
    loop = is_part ? loop : sites.size();
    sites.push_back({node, values, survey.number(Of::total_time), missing});
  }
  return sites;
}

}  // namespace

bool is_advisor(std::string_view head) { return delimiter_of(without_byte_order_mark(head)) != 0; }

void read_advisor(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Survey survey(without_byte_order_mark(bytes));
  const Buffer<Site> sites = read_sites(survey, draft);
  if (sites.empty()) {
    throw InputError("the survey has no rows");
  }
  std::array metrics{amount(kFlopMetric, "", Scope::inclusive),
                     amount(kSingleFlopMetric, "", Scope::inclusive),
                     amount(kCoreBytesMetric, "byte", Scope::inclusive),
                     amount(kL2BytesMetric, "byte", Scope::inclusive),
                     amount(kL3BytesMetric, "byte", Scope::inclusive),
                     amount(kMemoryBytesMetric, "byte", Scope::inclusive),
                     elapsed_metric(),
                     amount("Self Time", "sec", Scope::inclusive)};
  std::array<MetricId, metrics.size()> ids{};
  std::ranges::transform(metrics, ids.begin(),
                         [&](const Metric& one) { return draft.metric(one); });
  const MetricId total = draft.metric(level("Total Time", "sec", Combine::max));
  for (const Site& site : sites) {
    for (std::size_t index = 0; index < metrics.size(); ++index) {
      // A loop with parts leaves its counts empty, and its elapsed time at 0.
      const bool takes_parts = !(site.values[index] > 0) && !std::isnan(site.of_parts[index]);
      draft.add_real(site.node, {}, ids[index], (takes_parts ? site.of_parts : site.values)[index]);
    }
    draft.add_real(site.node, {}, total, site.total_seconds);
  }
  if (parse_natural(survey.rank)) {
    draft.set_metadata("mpi.rank", survey.rank, Kind::natural);
  }
  draft.finish(origin, hash_bytes(bytes));
}

}  // namespace coppice
