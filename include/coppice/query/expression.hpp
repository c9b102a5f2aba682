#pragma once

// The language of every `where` and derived column; docs/expressions.md describes it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/arrange.hpp"
#include "coppice/core/error.hpp"
#include "coppice/query/binding.hpp"

namespace coppice {

/// How deep brackets, calls and operators may nest. Each link of `a + b + c` is a level.
inline constexpr std::size_t kMaxExpressionNesting = 200;
/// How many names, values, calls and operators an expression may have, its lists aside.
inline constexpr std::size_t kMaxExpressionTerms = 5'000;

/// A name in an expression.
struct Reference {
  /// Where its value is taken: `X`, `root(X)`, `parent(X)` or `at(X, 'node')`.
  enum class Place : std::uint8_t { here, root, parent, node };

  std::string name;
  bool is_backquoted = false;
  Place place = Place::here;
  std::string node;  ///< For Place::node: a node's name, or a path `a > b`, as written.

  bool operator==(const Reference&) const = default;
};

/// Gives the values of a name; they must outlive the evaluation. It is called once for each of
/// `references()`, in their order, before any row is read and even if there are no rows.
/// A UsageError from it is thrown on with the name's place in the expression.
using Resolver = std::function<Binding(const Reference&)>;

/// A compiled expression. Cheap to copy, and safe to evaluate on several threads at once.
///
/// A result's Type depends only on the expression and the Types of its inputs, and a row's value
/// only on that row. Every error is a UsageError that points into the text. Evaluating no rows
/// checks the types; other errors, such as an overflow, come only from the rows that cause them.
class Expression {
 public:
  static Expression parse(std::string_view text);

  const std::string& text() const;
  /// Each distinct name once, in the order of the text.
  std::span<const Reference> references() const;
  /// An error that points at one of `references()`.
  UsageError error_at(const Reference& reference, std::string_view cause) const;

  /// The exact values. Where their type can differ between rows, as in `jobsize * 2` on metadata,
  /// the column is text whose entries have their Kinds.
  Column evaluate(std::size_t rows, const Resolver& resolver) const;
  /// As `evaluate`, for a metric: doubles instead of text, where other words are an error, and
  /// integers instead of booleans.
  Column evaluate_numbers(std::size_t rows, const Resolver& resolver) const;
  /// Marks the rows where the expression is true; missing is not. It must be a condition.
  Mask select(std::size_t rows, const Resolver& resolver) const;

  struct Syntax;

 private:
  explicit Expression(std::shared_ptr<const Syntax> syntax) : syntax_(std::move(syntax)) {}

  std::shared_ptr<const Syntax> syntax_;
};

struct FunctionHelp {
  std::string_view usage;  ///< Such as "round(x[, digits])".
  std::string_view description;
};

/// Every function of the language, related ones together.
std::vector<FunctionHelp> expression_functions();

}  // namespace coppice
