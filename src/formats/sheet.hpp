#pragma once

#include <optional>
#include <vector>

#include "coppice/core/number.hpp"
#include "formats/profile_draft.hpp"

namespace coppice {

/// What a bare name says of a metric: Caliper's operators and aliases, and Hatchet's `(inc)`.
Metric metric_called(std::string_view name, std::string_view unit = "");

/// The rows of a file that declares no types, and may mix the rows of several profiles. A metric is
/// of integers if all its values are.
class Sheet {
 public:
  static constexpr std::size_t kMostColumns = 10'000;
  enum class Labels : std::uint8_t { by_name, none };

  /// Adds a column and gives its number. By its name it can also be a rank, thread or step, or a
  /// label such as `nid`, whose values are dropped.
  std::uint32_t add_column(const Metric& metric, Labels labels = Labels::by_name);
  std::size_t columns() const { return columns_.size(); }
  /// May be changed until the first `write`.
  Metric& metric(std::uint32_t column) { return columns_[column].metric; }
  /// The axis that a column of this name holds, if any.
  static std::optional<Axis> axis_called(std::string_view name);

  /// Puts a value in the open row. NaN is missing. Throws InputError on a rank such as 1.5.
  void put(std::uint32_t column, Number value) {
    Heading& heading = columns_[column];
    if (!heading.is_metric) {
      if (heading.axis) {
        put_key(heading,
                value.type == Type::real ? whole_key(heading, value.real()) : value.cell.integer());
      }
    } else if (value.type != Type::real || value.real() == value.real()) {
      heading.has_reals |= value.type == Type::real;
      heading.has_naturals |= value.type == Type::natural;
      heading.has_negatives |= value.cell.integer() < 0 && value.type == Type::integer;
      Value& added = values_.emplace_back();
      added.column = column;
      added.type = value.type;
      added.cell = value.cell;
    }
  }
  Position& position() { return position_; }
  /// Closes the open row. With kNone for a node, it is outside every region.
  void end_row(NodeId node, std::uint32_t profile = 0);

  /// Whether it holds enough rows to be worth a `write`, and should not grow beyond the cache.
  bool is_long() const { return rows_.size() >= 1024 && values_.size() >= columns_.size(); }
  /// Makes room for so many rows and values.
  void reserve(std::size_t rows, std::size_t values);

  /// For a single profile: moves the rows so far to the draft. Integers that were moved before a
  /// double came are converted when the ensemble is assembled.
  void write(ProfileDraft& draft);

  struct Fact {
    std::string key;
    std::pair<std::string, Kind> value;
  };
  /// Writes and finishes a profile for each entry of `metadata`. Its hash is of its own rows and
  /// metadata, so that an update knows it again after its file has gained others.
  void finish_each(ProfileDraft& draft, Origin origin, std::span<const std::vector<Fact>> metadata);

 private:
  struct Heading {
    Metric metric;
    std::uint64_t hash = 0;
    bool is_metric = true;
    std::optional<Axis> axis;
    std::size_t key = 0;  // Its place among the names of axes.
    bool has_reals = false;
    bool has_naturals = false;
    bool has_negatives = false;
    MetricId id = kNone;
    Type type = Type::real;
  };
  struct Value {
    std::uint32_t column;
    Type type;
    Cell cell;
  };
  struct Line {
    Position position;
    std::size_t end;  // Of its values.
    NodeId node;
    Row next;  // In its profile.
  };
  struct Ends {
    Row first = kNone;
    Row last = kNone;
  };

  void put_key(const Heading& heading, std::int64_t key) {
    std::int64_t& known = position_.on[*heading.axis];
    if (key != Position::kAbsent &&
        (known == Position::kAbsent || heading.key < keys_[*heading.axis])) {
      known = key;
      keys_[*heading.axis] = heading.key;
    }
  }
  static std::int64_t whole_key(const Heading& heading, double key);
  void choose_types();
  void write_rows(ProfileDraft& draft, std::uint32_t profile);
  Row first_row(std::uint32_t profile) const {
    return profile < profiles_.size() ? profiles_[profile].first : kNone;
  }
  std::span<const Value> values_of(Row row) const;
  std::uint64_t hash_of_path(const CallTree& tree, NodeId node);
  std::uint64_t hash_of_rows(const CallTree& tree, std::uint32_t profile);

  std::vector<Heading> columns_;
  Buffer<Value> values_;
  Buffer<Line> rows_;
  std::vector<Ends> profiles_;
  Position position_;
  std::array<std::size_t, 3> keys_{};  // Which column gave each axis of the open row.
  std::vector<std::uint64_t> path_hashes_;
};

}  // namespace coppice
