#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "query/column_reader.hpp"
#include "query/path_query_syntax.hpp"
#include "query/scanner.hpp"

namespace coppice {
namespace query {
namespace {

/// A missing value fails every comparison.
bool passes(const Test& test, const Value& value, const Texts& texts) {
  if (test.check == Check::missing) {
    return value.is_missing() != test.negates_rows;
  }
  if (test.check == Check::infinite) {
    return (value.is_number() && std::isinf(value.real())) != test.negates_rows;
  }
  if (value.is_missing()) {
    return false;
  }
  switch (test.check) {
    case Check::starts_with:
      return texts.view(value).starts_with(texts.view(test.operand));
    case Check::ends_with:
      return texts.view(value).ends_with(texts.view(test.operand));
    case Check::contains:
      return texts.view(value).find(texts.view(test.operand)) != std::string_view::npos;
    case Check::regex:
      return test.regex->starts(texts.view(value));
    default:
      return relate(test.relation, value, test.operand, texts).cell.bits != 0;
  }
}

/// Calls `use(row, passes)` for each row, in order.
template <class Use>
void test_each_row(const PathQuery::Syntax& syntax, const Test& test, const Binding& binding,
                   std::size_t count, const Use& use) {
  Texts texts = syntax.texts;
  ColumnReader reader(binding, count, texts);
  const bool needs_text =
      test.check == Check::relation ? test.operand.tag == Tag::word : test.operand.is_text();
  if (needs_text && reader.type() != Type::text) {
    throw error_in(syntax.text, test.offset, "this holds numbers, but the test is for text");
  }
  TextMemo memo;
  std::vector<Value> values(kBatch);
  blaming(syntax.text, test.offset, [&] {
    for_each_batch(count, [&](std::span<const Row> rows) {
      reader.read(rows, values.data());
      for (std::size_t at = 0; at < rows.size(); ++at) {
        const Value& value = values[at];
        const auto verdict = [&] { return Value::of_boolean(passes(test, value, texts)); };
        use(rows[at],
            (value.is_text() ? memo.recall(value.text, verdict) : verdict()).cell.id() != 0);
      }
    });
  });
}

/// One link of a pattern: it takes one node, or any number if it is a star.
struct Link {
  const Mask* allowed;
  bool is_star;
};

/// For each link, the nodes that it can take when the links before it have taken the nodes above.
std::vector<std::vector<bool>> taken_from_above(const CallTree& tree, std::span<const Link> links) {
  std::vector<std::vector<bool>> taken;
  Mask ends(tree.size());  // Where a chain that fits the links so far can end.
  bool may_start = true;   // Whether those links can also take nothing.
  for (const Link& link : links) {
    std::vector<bool>& takes = taken.emplace_back(tree.size());
    Mask new_ends(tree.size());
    for (NodeId node = 0; node < tree.size(); ++node) {
      const NodeId parent = tree.parent(node);
      const bool follows = parent != kNone && (link.is_star ? new_ends : ends)[parent] != 0;
      takes[node] = (*link.allowed)[node] != 0 && (may_start || follows);
      new_ends[node] = takes[node] || (link.is_star && ends[node] != 0);
    }
    ends = std::move(new_ends);
    may_start = may_start && link.is_star;
  }
  return taken;
}

/// A node is on a match if some link can take it both from above and from below.
Mask nodes_on_chains(const CallTree& tree, std::span<const Link> links) {
  const std::vector<std::vector<bool>> from_above = taken_from_above(tree, links);
  Mask matched(tree.size());
  Mask starts(tree.size());  // Where a chain that fits the later links can start.
  bool may_end = true;       // Whether those links can also take nothing.
  for (std::size_t index = links.size(); index-- > 0;) {
    const Link& link = links[index];
    Mask is_continued(tree.size());
    for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
      const bool takes = (*link.allowed)[node] != 0 && (may_end || is_continued[node] != 0);
      matched[node] |= static_cast<std::uint8_t>(takes && from_above[index][node]);
      if (tree.parent(node) != kNone && (starts[node] != 0 || (link.is_star && takes))) {
        is_continued[tree.parent(node)] = 1;
      }
      starts[node] = takes || (link.is_star && starts[node] != 0);
    }
    may_end = may_end && link.is_star;
  }
  return matched;
}

void combine(Mask& left, SetOperation operation, const Mask& right) {
  for (std::size_t node = 0; node < left.size(); ++node) {
    const int votes = left[node] + right[node];
    left[node] = operation == SetOperation::unite       ? votes > 0
                 : operation == SetOperation::intersect ? votes == 2
                                                        : votes == 1;
  }
}

class Matcher {
 public:
  Matcher(const PathQuery::Syntax& syntax, const CallTree& tree, std::span<const Mask> outcomes,
          QueryMode mode)
      : syntax_(syntax), tree_(tree), outcomes_(outcomes), mode_(mode) {}

  Mask match(const std::vector<Step>& pattern) {
    std::vector<Mask> allowed;
    allowed.reserve(pattern.size());
    std::vector<Link> links;
    for (const Step& step : pattern) {
      const Mask* nodes = &allowed.emplace_back(nodes_passing(step.condition));
      links.insert(links.end(), step.count, {nodes, false});
      if (step.repeats) {
        links.push_back({nodes, true});
      }
    }
    return nodes_on_chains(tree_, links);
  }

 private:
  Mask nodes_passing(const Condition& condition) {
    Mask any(tree_.size(), condition.empty() ? 1 : 0);
    for (const std::vector<Test>& alternative : condition) {
      Mask all(tree_.size(), 1);
      for (const Test& test : alternative) {
        Mask nodes = nodes_passing(test);
        for (std::uint8_t& node : nodes) {
          node = (node != 0) != test.negates_node;
        }
        combine(all, SetOperation::intersect, nodes);
      }
      combine(any, SetOperation::unite, all);
    }
    return any;
  }

  /// Without the test's NOT.
  Mask nodes_passing(const Test& test) {
    Mask nodes(tree_.size());
    if (test.subject == Subject::leaf) {
      nodes = tree_.leaves();
      combine(nodes, SetOperation::differ, Mask(tree_.size(), test.negates_rows ? 1 : 0));
    } else if (test.subject == Subject::column) {
      const bool without_rows = passes(test, Value{}, syntax_.texts);
      const Mask& outcomes = outcomes_[test.column];
      std::transform(outcomes.begin(), outcomes.end(), nodes.begin(), [&](std::uint8_t outcome) {
        if (outcome == 0) {
          return without_rows;
        }
        return mode_ == QueryMode::all ? outcome == PathQuery::kSomeRowPasses
                                       : (outcome & PathQuery::kSomeRowPasses) != 0;
      });
    } else {
      test_each_row(syntax_, test, {&tree_column(test.subject)}, tree_.size(),
                    [&](Row node, bool has_passed) { nodes[node] = has_passed; });
    }
    return nodes;
  }

  const Column& tree_column(Subject subject) {
    std::optional<Column>& column = tree_columns_.at(static_cast<std::size_t>(subject));
    if (!column) {
      column.emplace(subject == Subject::name ? Type::text : Type::integer);
      for (NodeId node = 0; node < tree_.size(); ++node) {
        if (subject == Subject::name) {
          column->push_text(tree_.name(node));
        } else {
          column->push({subject == Subject::depth ? tree_.depth(node) : node});
        }
      }
    }
    return *column;
  }

  const PathQuery::Syntax& syntax_;
  const CallTree& tree_;
  std::span<const Mask> outcomes_;
  QueryMode mode_;
  std::array<std::optional<Column>, 3> tree_columns_;
};

}  // namespace
}  // namespace query

Mask PathQuery::test_rows(std::size_t test, const Binding& values,
                          std::span<const Row> offsets) const {
  if (offsets.empty() || offsets.front() != 0) {
    throw std::logic_error("the offsets of the nodes' rows must start with 0");
  }
  Mask outcomes(offsets.size() - 1);
  std::size_t node = 0;
  query::test_each_row(*syntax_, syntax_->column_tests.at(test), values, offsets.back(),
                       [&](Row row, bool has_passed) {
                         while (row >= offsets[node + 1]) {
                           ++node;
                         }
                         outcomes[node] |= has_passed ? kSomeRowPasses : kSomeRowFails;
                       });
  return outcomes;
}

Mask PathQuery::match(const CallTree& tree, std::span<const Mask> outcomes, QueryMode mode) const {
  const auto fits_tree = [&](const Mask& outcome) { return outcome.size() == tree.size(); };
  if (outcomes.size() != columns().size() ||
      !std::all_of(outcomes.begin(), outcomes.end(), fits_tree)) {
    throw std::logic_error("a query needs an outcome for each test and node");
  }
  query::Matcher matcher(*syntax_, tree, outcomes, mode);
  std::vector<Mask> stack;
  for (const query::Instruction& instruction : syntax_->program) {
    if (instruction.pattern.empty()) {
      query::combine(stack[stack.size() - 2], instruction.operation, stack.back());
      stack.pop_back();
    } else {
      stack.push_back(matcher.match(instruction.pattern));
    }
  }
  return std::move(stack.back());
}

}  // namespace coppice
