#include "steps/roofline/points.hpp"

#include <cmath>
#include <deque>
#include <limits>

#include "coppice/machine/roofline.hpp"

namespace coppice {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

constexpr unsigned bit(PointNote note, bool holds = true) { return holds ? 1U << note : 0; }

std::string text_of(unsigned notes) {
  std::string text;
  for (unsigned note = 0; note < kPointNotes.size(); ++note) {
    if ((notes >> note & 1U) != 0) {
      text.append(text.empty() ? "" : "; ").append(kPointNotes[note]);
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

}  // namespace

Table rate_points(const CountedWork& work, std::span<const Machine> machines, const MachineUse& use,
                  bool is_single, bool has_ranges, ProfileId first_profile) {
  return Points(work, machines, use, is_single, has_ranges, first_profile).take();
}

}  // namespace coppice
