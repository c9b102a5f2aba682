#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/commands.hpp"
#include "cli/plans.hpp"
#include "coppice/core/text.hpp"
#include "coppice/store/stored_ensemble.hpp"

namespace coppice {
namespace {

void print_section(std::string_view title, const std::vector<std::string>& header,
                   const std::vector<std::vector<std::string>>& rows) {
  if (rows.empty()) {
    return;
  }
  Table table;
  for (std::size_t index = 0; index < header.size(); ++index) {
    Column column(Type::text);
    for (const std::vector<std::string>& row : rows) {
      column.push_text(row[index]);
    }
    table.add({.name = header[index]}, std::move(column));
  }
  std::cout << '\n' << title << '\n';
  const CallTree no_tree;
  const Table no_origins;
  TablePrinter printer(std::cout, {}, no_tree, no_origins);
  printer.print(table);
  printer.finish();
}

void print_metrics(const StoredTable& perf) {
  std::vector<std::vector<std::string>> rows;
  for (const MetricColumn& column : read_metrics(perf)) {
    const Metric& metric = column.metric;
    rows.push_back({column.label, metric.unit, std::string(name_of(metric.scope)),
                    std::string(name_of(column.values.type())), metric.name});
  }
  print_section("Metrics", {"name", "unit", "scope", "type", "native name"}, rows);
}

/// Cuts between characters.
std::string shortened(const std::string& text) {
  std::size_t end = 24;
  while (end < text.size() && (text[end] & 0xC0) == 0x80) {
    ++end;
  }
  return end < text.size() ? text.substr(0, end) + "..." : text;
}

void print_metadata(const StoredTable& metadata) {
  constexpr std::size_t kExamples = 4;
  std::vector<std::vector<std::string>> rows;
  for (const StoredColumn& column : metadata.columns) {
    const auto [distinct, first] = column.first_entries(kExamples);
    std::vector<std::string> examples;
    for (const std::string& text : first) {
      examples.push_back(shortened(text));
    }
    rows.push_back(
        {column.field().name, std::to_string(distinct),
         fmt::format("{}{}", fmt::join(examples, ", "), distinct > kExamples ? ", ..." : "")});
  }
  print_section("Metadata", {"key", "values", "such as"}, rows);
}

void print_rejected(const StoredTable& rejected) {
  constexpr std::uint64_t kMostShown = 10;
  const Table first = rejected.read(0, std::min(rejected.rows, kMostShown));
  std::vector<std::vector<std::string>> rows(first.rows);
  for (std::size_t row = 0; row < first.rows; ++row) {
    for (const TableColumn& column : first.columns) {
      const std::optional<Cell> cell = column.values.at(row);
      rows[row].push_back(cell ? column.values.text_of(*cell) : "");
    }
  }
  print_section(
      rejected.rows > kMostShown ? "Rejected (for all: coppice table --name rejected)" : "Rejected",
      first.names(), rows);
}

void print_info(const ResultFile& result) {
  const StoredTable perf = result.table("perf");
  const StoredTable metadata = result.table("metadata");
  const StoredTable rejected = result.table("rejected");
  std::cout << fmt::format("{}, {}, {}, {}, {} rejected\n", counted(metadata.rows, "profile"),
                           counted(result.table("nodes").rows, "node"),
                           counted(read_metrics(perf).size(), "metric"),
                           counted(metadata.columns.size(), "metadata key"), rejected.rows);
  print_metrics(perf);
  print_metadata(metadata);
  std::vector<std::vector<std::string>> rows;
  for (const std::string& name : result.table_names()) {
    const StoredTable table = result.table(name);
    rows.push_back({name, std::to_string(table.rows), std::to_string(table.columns.size())});
  }
  print_section("Tables", {"name", "rows", "columns"}, rows);
  print_rejected(rejected);
}

}  // namespace

ExitStatus info_command(const Arguments& arguments, const Communicator& ranks) {
  const bool is_shown = show_stored(arguments, ranks, [](const ResultFile& result) {
    print_info(result);
    std::cout << fmt::format("\nWritten by coppice {}: {}\n",
                             printable(result.provenance("version")),
                             printable(result.provenance("command")));
    return true;
  });
  return is_shown ? kDone : run_plan(reading_plan(arguments), arguments, ranks, print_info);
}

}  // namespace coppice
