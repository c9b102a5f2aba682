#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coppice/query/path_query.hpp"
#include "query/regex.hpp"
#include "query/value.hpp"

namespace coppice::query {

/// What a test looks at.
enum class Subject : std::uint8_t { name, depth, node_id, leaf, column };

enum class Check : std::uint8_t {
  relation,
  starts_with,
  ends_with,
  contains,
  regex,
  missing,
  infinite,
};

struct Test {
  std::size_t offset = 0;  ///< Where errors point.
  Subject subject = Subject::column;
  std::size_t column = 0;  ///< Its place in `PathQuery::columns()`.
  Check check = Check::relation;
  Relation relation = Relation::equal;
  Value operand;
  std::optional<Regex> regex;
  bool negates_rows = false;  ///< `IS NOT`: applies to each row.
  bool negates_node = false;  ///< `NOT`: applies once the rows are combined.
};

/// Holds if all tests of one alternative do. Without alternatives it always holds.
using Condition = std::vector<std::vector<Test>>;

struct Step {
  std::string name;
  std::size_t count = 1;  ///< How many nodes it must take.
  bool repeats = false;   ///< Whether it may take more.
  Condition condition;
};

enum class SetOperation : std::uint8_t { unite, intersect, differ };

/// A query is a sequence of these, worked from left to right on a stack of node sets.
struct Instruction {
  std::vector<Step> pattern;                     ///< If there is one, its matches go on the stack.
  SetOperation operation = SetOperation::unite;  ///< Otherwise this combines the top two.
};

}  // namespace coppice::query

struct coppice::PathQuery::Syntax {
  std::string text;
  query::Texts texts;  ///< Of the operands.
  std::vector<query::Instruction> program;
  std::vector<std::string> columns;
  std::vector<query::Test> column_tests;
};
