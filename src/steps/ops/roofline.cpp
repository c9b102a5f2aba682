#include "coppice/machine/roofline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/parallel/node_exchange.hpp"
#include "coppice/steps/op.hpp"
#include "coppice/steps/rows.hpp"
#include "steps/counted_work.hpp"
#include "steps/machine_choice.hpp"

namespace coppice {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// What the column `note` can say of a row, one bit each. Those from kAbove on are for a point
/// above its roof.
enum Note : std::uint8_t {
  kImpossible,
  kNoFlops,
  kNoBytes,
  kNoTime,
  kRange,
  kOtherPeak,
  kAbove,
  kMoreMachines,
  kCoreBytes,
  kInCache,
  kMaybeSingle,
  kLowRoof,
  kWrongCounts,
};
constexpr std::array<std::string_view, 13> kNotes{
    "a count is negative or infinite",
    "no flops were counted",
    "no bytes were counted at a level of this machine",
    "no positive time is known",
    "the flops are the least that the file allows",
    "the machine has no peak for this precision, so the other is used",
    "above the roof",
    "the ranks may have run on more than one machine: give the scale",
    "these are the core's bytes, but the machine's fastest level is no L1 cache",
    "the data may fit in a cache",
    "the work may be in single precision",
    "the roof may have been measured a little low",
    "the counts, the time or the machine may not be those of this run"};

constexpr unsigned bit(Note note, bool holds = true) { return holds ? 1U << note : 0; }

std::string text_of(unsigned notes) {
  std::string text;
  for (unsigned note = 0; note < kNotes.size(); ++note) {
    if ((notes >> note & 1U) != 0) {
      text.append(text.empty() ? "" : "; ").append(kNotes[note]);
    }
  }
  return text;
}

/// A text column whose few words are each interned once.
class Words {
 public:
  explicit Words(Column* column = nullptr) : column_(column) {}

  /// Equal numbers, which are small, stand for equal texts.
  template <class Spell>
  void put(std::size_t row, std::size_t number, const Spell& spell) {
    if (number >= codes_.size()) {
      codes_.resize(number + 1, kNone);
    }
    if (codes_[number] == kNone) {
      codes_[number] = column_->intern(spell());
    }
    column_->put(row, {codes_[number]});
  }

 private:
  Column* column_;
  std::vector<Code> codes_;
};

/// Rates the rows of some CountedWork, in their order.
class Points {
 public:
  Points(const CountedWork& work, std::span<const Machine> machines, const MachineUse& use,
         bool is_single, bool has_ranges, ProfileId first_profile)
      : work_(work),
        machines_(machines),
        use_(use),
        is_single_(is_single),
        first_profile_(first_profile),
        bytes_at_(work.levels.size()) {
    if (has_ranges) {
      most_flops_ = &add("most_flops");
    }
    for (std::size_t level = 0; work.levels.size() > 1 && level < work.levels.size(); ++level) {
      intensity_at_.push_back(&add("intensity_" + work.levels[level], "flop/byte"));
    }
    for (const Machine& machine : machines) {
      rooflines_.emplace_back(machine, work.levels);
    }
    for (std::size_t row = 0; row < work.node.size(); ++row) {
      add_point(row);
    }
  }

  Table take() {
    Table table{.rows = rows_};
    for (TableColumn& column : columns_) {
      table.add(std::move(column.field), std::move(column.values));
    }
    return table;
  }

 private:
  Column& add(std::string name, std::string unit = "", Type type = Type::real) {
    Column& column =
        columns_.emplace_back(TableColumn{{std::move(name), std::move(unit)}, Column(type)}).values;
    column.reserve(work_.node.size());
    return column;
  }
  Words add_words(std::string name) { return Words(&add(std::move(name), "", Type::text)); }

  /// A quotient by zero is missing.
  void put(Column& column, double value) const {
    if (std::isfinite(value)) {
      column.put(rows_, Cell::of_real(value));
    }
  }
  /// For a word that depends on the machine.
  void put(Words& words, std::uint32_t machine, std::size_t number, std::string_view text) const {
    words.put(rows_, number * machines_.size() + machine, [&] { return text; });
  }

  void add_point(std::size_t row) {
    const double flops = value_at(work_.flops, row);
    const auto is_impossible = [](double count) { return count < 0 || std::isinf(count); };
    bool has_counts = !std::isnan(flops);
    unsigned notes = bit(kNoFlops, !has_counts) | bit(kImpossible, is_impossible(flops));
    for (std::size_t level = 0; level < bytes_at_.size(); ++level) {
      bytes_at_[level] = value_at(work_.bytes[level], row);
      has_counts |= !std::isnan(bytes_at_[level]);
      notes |= bit(kImpossible, is_impossible(bytes_at_[level]));
    }
    if (!has_counts) {
      return;
    }
    const ProfileId profile = work_.profile[row];
    const std::uint32_t machine = use_.machine[profile];
    const double given_seconds = value_at(work_.seconds, row);
    const double seconds =
        given_seconds > 0 && !std::isinf(given_seconds) ? given_seconds : kMissing;
    const double known_single = value_at(work_.single_flops, row);
    const double single = !std::isnan(known_single) ? known_single : is_single_ ? flops : 0;
    const Kernel kernel{{flops - single, single}, bytes_at_, seconds, use_.scale[profile]};
    const Rating rating = rooflines_[machine].rate(kernel);
    const double bytes = rating.level == kNone ? kMissing : bytes_at_[rating.level];
    notes |= bit(kNoBytes, rating.level == kNone) | bit(kNoTime, std::isnan(seconds));

    node_.put(rows_, {work_.node[row]});
    profile_.put(rows_, {first_profile_ + profile});
    put(machine_, machine, 0, machines_[machine].name);
    put(scale_, kernel.machines);
    put(flops_, flops);
    put(bytes_, bytes);
    put(time_, given_seconds);
    put(intensity_, flops / bytes);
    put(gflops_, flops / seconds / 1e9);
    put(bandwidth_, bytes / seconds / 1e9);
    if (flops > 0) {
      const std::size_t kind = single == 0 ? 0 : single == flops ? 1 : 2;
      precision_.put(rows_, kind, [&] { return kind < 2 ? kPrecisionNames[kind] : "mixed"; });
    }
    if (rating.level != kNone) {
      put(level_, machine, rating.level, rooflines_[machine].level(rating.level)->name);
    }
    for (std::size_t level = 0; level < intensity_at_.size(); ++level) {
      put(*intensity_at_[level], flops / bytes_at_[level]);
    }
    if (most_flops_ != nullptr) {
      put(*most_flops_, value_at(work_.most_flops, row));
      notes |= bit(kRange, value_at(work_.most_flops, row) > flops);
    }
    if ((notes & (bit(kImpossible) | bit(kNoFlops) | bit(kNoBytes))) == 0 &&
        rating.least_seconds > 0) {
      notes |= add_rating(kernel, rating, profile, !std::isnan(known_single));
    }
    if (notes != 0) {
      note_.put(rows_, notes, [&] { return text_of(notes); });
    }
    ++rows_;
  }

  /// Returns notes.
  unsigned add_rating(const Kernel& kernel, const Rating& rating, ProfileId profile,
                      bool knows_precision) {
    const std::uint32_t index = use_.machine[profile];
    const Machine& machine = machines_[index];
    const std::span<const std::string> names = rooflines_[index].names();
    const double flops = kernel.flops[kDouble] + kernel.flops[kSingle];
    const double fraction = rating.least_seconds / kernel.seconds;
    put(attainable_, flops / rating.least_seconds / 1e9);
    put(fraction_, fraction);
    put(saving_, fraction > 1 ? 0 : kernel.seconds - rating.least_seconds);
    const std::size_t bound = flops == 0 ? 0 : rating.is_memory_bound ? 1 : 2;
    bound_.put(rows_, bound, [&] { return std::array{"no flops", "memory", "compute"}[bound]; });
    put(roof_, index, rating.roof, names[rating.roof]);
    if (rating.next != kNone) {
      put(next_, index, rating.next, names[rating.next]);
      put(next_gain_, kernel.seconds / rating.next_seconds);
    }
    unsigned notes = 0;
    for (const Precision precision : {kDouble, kSingle}) {
      notes |= bit(kOtherPeak, kernel.flops[precision] > 0 && machine.compute[precision].empty());
    }
    if (std::isnan(fraction)) {
      return notes;
    }
    // Rounding alone must not lift a point off the roof.
    const bool is_above = fraction > 1 + 1e-12;
    above_.put(rows_, {is_above ? 1U : 0U});
    if (!is_above) {
      return notes;
    }
    const bool is_memory = rating.is_memory_bound;
    const bool is_core = work_.levels[rating.level] == kCoreLevel;
    const bool is_first_cache = find_level(machine, "L1") == 0;
    const bool is_nearest = rooflines_[index].level(rating.level) == machine.memory.data();
    return notes | bit(kAbove) | bit(kMoreMachines, use_.is_guess[profile] != 0) |
           bit(kCoreBytes, is_memory && is_core && !is_first_cache) |
           bit(kInCache, is_memory && !is_core && !(is_nearest && is_first_cache)) |
           bit(kMaybeSingle, !is_memory && !knows_precision && !is_single_) |
           bit(fraction < 1.1 ? kLowRoof : kWrongCounts);
  }

  const CountedWork& work_;
  std::span<const Machine> machines_;
  const MachineUse& use_;
  bool is_single_;
  ProfileId first_profile_;
  std::vector<double> bytes_at_;
  std::vector<Roofline> rooflines_;

  std::size_t rows_ = 0;
  std::deque<TableColumn> columns_;
  Column& node_ = add("node", "", Type::node);
  Column& profile_ = add("profile", "", Type::profile);
  Column& flops_ = add("flops");
  Column& bytes_ = add("bytes", "byte");
  Column& time_ = add("time", "sec");
  Column& intensity_ = add("intensity", "flop/byte");
  Column& gflops_ = add("gflops", "GFLOP/s");
  Column& bandwidth_ = add("bandwidth", "GB/s");
  Column& attainable_ = add("attainable", "GFLOP/s");
  Column& fraction_ = add("fraction");
  Words bound_ = add_words("bound");
  Words roof_ = add_words("roof");
  Words next_ = add_words("next_ceiling");
  Column& next_gain_ = add("next_speedup");
  Column& saving_ = add("saving", "sec");
  Column& above_ = add("above_roof", "", Type::boolean);
  Words note_ = add_words("note");
  Words machine_ = add_words("machine");
  Column& scale_ = add("scale");
  Words precision_ = add_words("precision");
  Words level_ = add_words("level");
  Column* most_flops_ = nullptr;
  std::vector<Column*> intensity_at_;
};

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
void warn_of(const Workspace& workspace, const Table& table, Note note, std::string_view advice) {
  const Column& notes = table.at("note");
  Mask says(notes.count() > 0 ? notes.dictionary().size() : 0);
  for (Code code = 0; code < says.size(); ++code) {
    says[code] = notes.dictionary().text(code).find(kNotes[note]) != std::string_view::npos ? 1 : 0;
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
    log_warning(fmt::format("roofline: {} in {}, first at {}; {}", kNotes[note],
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
    Table table = Points(work, choice.machines(), use, is_single, has_ranges,
                         workspace.ensemble.first_profile)
                      .take();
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
