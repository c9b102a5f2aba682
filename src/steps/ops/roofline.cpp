#include "coppice/machine/roofline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/parallel/node_exchange.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/rows.hpp"
#include "steps/roofline/points.hpp"

namespace coppice {
namespace {

/// Collective. Sorts a table whose rows are sorted by node on each rank.
void sort_by_node(const Workspace& workspace, Table& table) {
  if (workspace.ranks().size() == 1) {
    return;
  }
  const NodeExchange exchange(workspace.ranks(), workspace.ensemble.perf().tree.size(),
                              ids_of(table.at("node")));
  for (TableColumn& column : table.columns) {
    column.values = *exchange.move(borrow(column.values));
  }
  table.rows = table.at("node").size();
}

/// Collective. Says how many rows have a note that says this, and names the first.
void warn_of(const Workspace& workspace, const Table& table, PointNote note,
             std::string_view advice) {
  const Column& notes = table.at("note");
  Mask says(notes.count() > 0 ? notes.dictionary().size() : 0);
  for (Code code = 0; code < says.size(); ++code) {
    says[code] =
        notes.dictionary().text(code).find(kPointNotes[note]) != std::string_view::npos ? 1 : 0;
  }
  std::uint64_t count = 0;
  std::uint64_t node = kNone;
  for (std::size_t index = std::ranges::count(says, 1) > 0 ? notes.count() : 0; index-- > 0;) {
    if (says[notes.cells()[index].id()] != 0) {
      ++count;
      node = table.at("node").cells()[notes.row_of(index)].id();
    }
  }
  count = workspace.ranks().sum(count);
  node = std::ranges::min(workspace.ranks().all_gather(node));
  if (count > 0 && workspace.ranks().is_root()) {
    log_warning(fmt::format("roofline: {} in {}, first at {}; {}", kPointNotes[note],
                            counted(count, "row"),
                            in_quotes(workspace.ensemble.perf().tree.name(node)), advice));
  }
}

void check_levels(const Options& options, std::span<const Machine> machines,
                  std::span<const std::string> levels) {
  std::vector<std::string> known{std::string(kCoreLevel), std::string(kMainLevel)};
  for (const Machine& machine : machines) {
    std::ranges::transform(machine.memory, std::back_inserter(known), &MemoryLevel::name);
  }
  for (const std::string& level : levels) {
    if (std::ranges::all_of(machines,
                            [&](const Machine& own) { return find_level(own, level) == kNone; })) {
      options.fail("bytes", unknown_name("level of memory", level, known));
    }
  }
}

Work prepare(const Options& options) {
  const MachineChoice choice(options);
  const WorkCounter counter(options);
  check_levels(options, choice.machines(), counter.named_levels());
  const bool is_single = options.choice("precision", {"double", "single"}) == kSingle;
  return [=](Workspace& workspace) {
    const MachineUse use = choice.use(workspace);
    const CountedWork work = counter.count(workspace);
    const bool has_ranges = workspace.ranks().any(!work.most_flops.empty());
    Table table = rate_points(work, choice.machines(), use, is_single, has_ranges,
                              workspace.ensemble.first_profile);
    if (!workspace.ranks().any(table.rows > 0)) {
      throw UsageError("flops and bytes are missing at every node");
    }
    warn_of(workspace, table, kImpossible, "those rows are not rated");
    warn_of(workspace, table, kNoFlops, "give `flops` to rate them");
    warn_of(workspace, table, kNoBytes, "give `bytes` to rate them");
    warn_of(workspace, table, kNoTime, "give `time` for their rates");
    warn_of(workspace, table, kAbove, "the column `note` has the likely causes");
    if (workspace.ranks().any(std::ranges::count(use.is_guess, 1) > 0) &&
        workspace.ranks().is_root()) {
      log_warning(
          "roofline: runs of several ranks are held against one machine; give `scale`, or `ranks` "
          "in the machine file");
    }
    sort_by_node(workspace, table);
    const Table ceilings = choice.ceilings();
    workspace.set_table(options.text("name"), std::move(table));
    workspace.set_table(
        options.text("name") + "_ceilings",
        gather(ceilings, identity_order(workspace.ranks().is_root() ? ceilings.rows : 0)));
  };
}

}  // namespace

Op roofline_op() {
  using Form = Option::Form;
  return {
      .name = "roofline",
      .summary = "how far each kernel is from the limits of its machine",
      .effect = Op::Effect::table,
      .options = {{"machine", Form::any, Option::kRequired,
                   "a machine file, or a table with one for each value of the key"},
                  {"key", Form::text, "", "the metadata key that tells a profile's machine"},
                  {"folder", Form::text, ".", "where the files of that table lie"},
                  {"flops", Form::any, "",
                   "an expression, or a table of them for double and single"},
                  {"bytes", Form::any, "",
                   "an expression for main memory, or a table of them by level of memory"},
                  {"time", Form::text, "", "an expression, in seconds"},
                  {"scope", Form::text, "",
                   "what those flops and bytes cover: inclusive, exclusive, or kernels if only the "
                   "deepest "
                   "values count; by default, as their metrics"},
                  {"precision", Form::text, "double", "of flops that do not say: double or single"},
                  {"scale", Form::text, "",
                   "an expression on metadata: how many such machines a run used"},
                  {"specified", Form::flag, "false", "take an ERT file's data-sheet figures"}},
      .details =
          "Finds flops, bytes and time unaided in RAJAPerf, SDE, LIKWID, Advisor and VTune "
          "profiles. Work "
          "adds up over ranks and threads, and the longest time counts. Writes a row for each node "
          "and profile that has counts: node, profile, flops, bytes, time, intensity, gflops, "
          "bandwidth, attainable, fraction, bound, roof, next_ceiling, next_speedup, saving, "
          "above_roof, note, machine, scale, precision and level. The table <name>_ceilings has "
          "the machines: machine, kind, level, ceiling, rate and ridge.",
      .example = R"(machine = "roofline/birch.toml"
flops = "2000 * problem_size"
bytes = "24000 * problem_size")",
      .prepare = prepare,
      .more_tables = {"_ceilings"},
  };
}

}  // namespace coppice
