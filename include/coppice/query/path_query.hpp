#pragma once

// Call-path queries in Hatchet's string dialect; docs/queries.md describes it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "coppice/core/error.hpp"
#include "coppice/model/call_tree.hpp"
#include "coppice/query/binding.hpp"

namespace coppice {

/// How many steps, and how many tests, a query may have in all. `(3)` is three steps, `("+")` two.
inline constexpr std::size_t kMaxQueryLength = 1'000;

/// Which of a node's rows must pass a test.
enum class QueryMode : std::uint8_t { all, any };

/// A compiled query. Cheap to copy, and safe to use on several threads at once.
///
/// Rows are spread over ranks, so matching has two halves: each rank calls `test_rows` for each of
/// `columns()`; the outcomes are combined by bitwise or; then any rank can call `match`.
/// Every error is a UsageError that points into the text.
class PathQuery {
 public:
  /// The bits of an outcome, for one node.
  static constexpr std::uint8_t kSomeRowPasses = 1;
  static constexpr std::uint8_t kSomeRowFails = 2;

  static PathQuery parse(std::string_view text);

  const std::string& text() const;
  /// The column of each test that needs rows; a column may come several times. Tests of `name`,
  /// `depth`, `node_id` and leafness are not among them. `p.("a", "b")` names the column `a|b`.
  std::span<const std::string> columns() const;
  /// An error that points at the column of a test.
  UsageError error_at(std::size_t test, std::string_view cause) const;

  /// One outcome for each node. The rows of node n are [offsets[n], offsets[n + 1]).
  /// A test that does not suit the column's Type is an error even if there are no rows.
  Mask test_rows(std::size_t test, const Binding& values, std::span<const Row> offsets) const;

  /// Marks the nodes that lie on a matching chain, given the outcomes of each test.
  /// Takes time in proportion to the nodes times the steps and tests.
  Mask match(const CallTree& tree, std::span<const Mask> outcomes, QueryMode mode) const;

  struct Syntax;

 private:
  explicit PathQuery(std::shared_ptr<const Syntax> syntax) : syntax_(std::move(syntax)) {}

  std::shared_ptr<const Syntax> syntax_;
};

}  // namespace coppice
