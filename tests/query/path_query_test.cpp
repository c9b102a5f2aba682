#include "coppice/query/path_query.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "query/manual.hpp"

namespace coppice {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

/// The tree of the manual. Each node has two rows, but the last has none.
std::string matched(const std::string& text, QueryMode mode = QueryMode::all) {
  CallTree tree;
  for (const auto& [parent, name] : std::vector<std::pair<NodeId, const char*>>{
           {kNone, "main"}, {0, "io"}, {0, "solve"}, {2, "MPI_Wait"}, {2, "smooth"}}) {
    tree.add(parent, {name});
  }
  tree.add(4, {"MPI_Waitall"});
  const std::vector<Row> offsets{0, 2, 4, 6, 8, 10, 10};
  const std::vector<Row> profiles{0, 1, 0, 1, 0, 0, 1, 1, 0, 1};
  const Column time =
      Column::of_reals(std::vector<double>{9, 8, 1, NAN, 7, 4, NAN, NAN, 2, INFINITY});
  Column size(Type::text);
  size.push_text("128", Kind::integer);
  size.push_text("large");

  const auto query = PathQuery::parse(text);
  std::vector<Mask> outcomes;
  for (const std::string& column : query.columns()) {
    const Binding values = column == "size" ? Binding{&size, profiles} : Binding{&time};
    outcomes.push_back(query.test_rows(outcomes.size(), values, offsets));
  }
  const Mask nodes = query.match(tree, outcomes, mode);
  std::string names;
  for (NodeId node = 0; node < tree.size(); ++node) {
    if (nodes[node] != 0) {
      names.append(names.empty() ? "" : " ").append(tree.name(node));
    }
  }
  return names;
}

TEST(PathQuery, DoesWhatTheManualSays) {
  const Cases examples = manual_rows("queries.md", "| Query | Nodes |");
  EXPECT_GE(examples.size(), 7U);
  for (const auto& [text, names] : examples) {
    EXPECT_EQ(matched(text), names) << text;
  }
}

TEST(PathQuery, ReducesEachTestOverTheRowsOfANode) {
  for (const auto& [test, all, any] : std::vector<std::array<std::string, 3>>{
           {"p.'time' > 5", "main", "main solve smooth"},
           {"NOT p.'time' > 5", "io solve MPI_Wait smooth MPI_Waitall", "io MPI_Wait MPI_Waitall"},
           {"p.'time' >= 7 AND p.'time' <= 4e0", "", "solve smooth"},
           {"p.'time' IS NAN", "MPI_Wait MPI_Waitall", "io MPI_Wait MPI_Waitall"},
           {"p.'time' IS NOT NAN", "main solve smooth", "main io solve smooth"},
           {"p.'time' IS INF", "", "smooth"},
           {"p.'size' = 128", "solve", "main io solve smooth"},
           {"p.'size' ENDS WITH 'ge'", "MPI_Wait", "main io MPI_Wait smooth"}}) {
    EXPECT_EQ(matched("MATCH (p) WHERE " + test, QueryMode::all), all) << test;
    EXPECT_EQ(matched("MATCH (p) WHERE " + test, QueryMode::any), any) << test;
  }
}

TEST(PathQuery, AcceptsTheWholeDialect) {
  for (const auto& [text, names] : Cases{
           {"MATCH (4)", "main solve smooth MPI_Waitall"},
           {"match (0,p)\n->(q) where p.'node_id' = 4", "smooth MPI_Waitall"},
           {"MATCH (p) WHERE p IS LEAF AND p.'name' =~ '[A-Z]{3}_.{,4}\\Z'", "MPI_Wait"},
           {"MATCH (p) WHERE p.'depth' = -1 AND p.'depth' < 2 OR p.'name' = 'main'", "main io"},
           {"MATCH (p) WHERE p.'name' =~ 'Wait' OR p.'name' IS NONE", ""},
           {"MATCH (p)->(q) WHERE p.'depth' = 0 q IS NOT LEAF", "main solve"},
           {"MATCH (p)->(q) WHERE p.'depth' = 0 OR p.'depth' = 2 AND q IS LEAF",
            "main io smooth MPI_Waitall"},
           {"MATCH (p)->('*')->(q) WHERE p.'name' = 'main' AND q.'name' STARTS WITH 's'",
            "main solve smooth"},
           {"MATCH (p) WHERE {p.'depth' = 0} OR {p.'depth' = 1} AND {p IS LEAF}", "io"},
           {"{MATCH (p) WHERE p.'time' > 5} OR {{MATCH (3)} XOR {MATCH (4)}}", "main MPI_Wait"}}) {
    EXPECT_EQ(matched(text), names) << text;
  }
  const auto query = PathQuery::parse("MATCH (p) WHERE p.(1, 't') > 0 AND p.'name' = 'a'");
  ASSERT_EQ(query.columns().size(), 1U);
  EXPECT_EQ(query.columns()[0], "1|t");
  EXPECT_THAT(query.error_at(0, "unknown").what(), HasSubstr("column 19: unknown"));
}

TEST(PathQuery, PointsAtWhatIsWrong) {
  for (const auto& [text, cause] :
       Cases{{"", "expected MATCH"},
             {"MATCH (p)->", "column 12: expected '('"},
             {"MATCH ('?')", "a quantifier is"},
             {"MATCH (-1)", "expected a step"},
             {"MATCH (p)->(p)", "two steps"},
             {"MATCH (p) WHERE", "expected a test"},
             {"MATCH (p) WHERE q IS LEAF", "unknown step 'q'"},
             {"MATCH (p) WHERE p IS LEAF p IS LEAF", "expected AND or OR"},
             {"MATCH (p)->(q) WHERE p IS LEAF OR q IS LEAF", "two different steps"},
             {"MATCH (p) WHERE p.'name' = 5", "a name is text"},
             {"MATCH (p) WHERE p.'time' = 'slow'", "holds numbers"},
             {"MATCH (p) WHERE p.'depth' CONTAINS '1'", "holds numbers"},
             {"MATCH (p) WHERE p.'time' != 1", "column 26"},
             {"MATCH (p) WHERE p.'name' =~ '(?!MPI)'", "look-around"},
             {"{MATCH (p)} {MATCH (q)}", "expected the end"},
             {"MATCH (18446744073709551615)", "more than 1000 steps"},
             {"MATCH (999)->('+')", "more than 1000 steps"},
             {std::string(100'000, '{'), "more than 20 deep"}}) {
    EXPECT_THAT(refusal([&, &source = text] { matched(source); }), HasSubstr(cause))
        << text.substr(0, 80);
  }
}

TEST(PathQuery, MatchesOnTheDeepestTree) {
  CallTree tree;
  for (NodeId node = kNone; tree.size() < kMaxDepth;) {
    node = tree.add(node, {"f"});
  }
  const auto query = PathQuery::parse("MATCH ('*')->('+')->('*')->(p) WHERE p.'depth' = 99998");
  const Mask nodes = query.match(tree, {}, QueryMode::all);
  EXPECT_EQ(std::count(nodes.begin(), nodes.end(), 1), 99'999);
}

struct PlainStep {
  std::size_t fewest;
  std::size_t most;
  Mask allowed;
};

/// Tries every way of dealing the chain out to the steps.
bool fits(std::span<const NodeId> chain, std::span<const PlainStep> steps) {
  if (steps.empty()) {
    return chain.empty();
  }
  for (std::size_t taken = 0; taken <= std::min(steps[0].most, chain.size()); ++taken) {
    if (taken > 0 && steps[0].allowed[chain[taken - 1]] == 0) {
      break;
    }
    if (taken >= steps[0].fewest && fits(chain.subspan(taken), steps.subspan(1))) {
      return true;
    }
  }
  return false;
}

Mask brute_force(const CallTree& tree, const std::vector<PlainStep>& steps) {
  Mask nodes(tree.size());
  for (NodeId last = 0; last < tree.size(); ++last) {
    std::vector<NodeId> chain;
    for (NodeId first = last; first != kNone; first = tree.parent(first)) {
      chain.insert(chain.begin(), first);
      if (fits(chain, steps)) {
        std::for_each(chain.begin(), chain.end(), [&](NodeId node) { nodes[node] = 1; });
      }
    }
  }
  return nodes;
}

/// A random tree whose nodes have one to three values, dealt out to three ranks.
struct RandomEnsemble {
  explicit RandomEnsemble(std::mt19937& random) {
    for (std::size_t count = 1 + random() % 20; count > 0; --count) {
      const std::size_t back = 1 + random() % 3;
      const std::string name(1, static_cast<char>('a' + random() % 3));
      tree.add(back > tree.size() ? kNone : static_cast<NodeId>(tree.size() - back), {name});
    }
    values.resize(tree.size());
    for (std::vector<double>& of_node : values) {
      for (std::size_t count = 1 + random() % 3; count > 0; --count) {
        of_node.push_back(random() % 8 == 0 ? NAN : static_cast<double>(random() % 6));
        columns.at(random() % 3).push_real(of_node.back());
      }
      for (std::size_t rank = 0; rank < 3; ++rank) {
        offsets.at(rank).push_back(columns.at(rank).size());
      }
    }
  }

  Mask match(const PathQuery& query, QueryMode mode) const {
    std::vector<Mask> outcomes(query.columns().size(), Mask(tree.size()));
    for (std::size_t test = 0; test < outcomes.size(); ++test) {
      for (std::size_t rank = 0; rank < 3; ++rank) {
        const Mask part = query.test_rows(test, {&columns.at(rank)}, offsets.at(rank));
        std::transform(part.begin(), part.end(), outcomes[test].begin(), outcomes[test].begin(),
                       std::bit_or{});
      }
    }
    return query.match(tree, outcomes, mode);
  }

  CallTree tree;
  std::vector<std::vector<double>> values;
  std::vector<Column> columns = std::vector<Column>(3);
  std::vector<std::vector<Row>> offsets = std::vector(3, std::vector<Row>(1));
};

TEST(PathQuery, AgreesWithBruteForceOnRandomTrees) {
  const std::vector<std::pair<std::string, PlainStep>> quantifiers{
      {"'.'", {1, 1}}, {"'*'", {0, 99}}, {"'+'", {1, 99}}, {"2", {2, 2}}, {"'*'", {0, 99}}};
  std::mt19937 random(3);
  int partial_matches = 0;
  for (int round = 0; round < 3000; ++round) {
    const RandomEnsemble ensemble(random);
    const QueryMode mode = round % 2 == 0 ? QueryMode::all : QueryMode::any;
    const auto is_large = [&](NodeId node) {
      const std::vector<double>& values = ensemble.values[node];
      const auto count =
          std::count_if(values.begin(), values.end(), [](double x) { return x > 1; });
      return mode == QueryMode::all ? count == std::ssize(values) : count > 0;
    };
    const auto is_a = [&](NodeId node) { return ensemble.tree.name(node) == "a"; };
    const std::vector<std::pair<std::string, std::function<bool(NodeId)>>> conditions{
        {"@.'depth' >= 0", [](NodeId) { return true; }},
        {"@.'x' > 1", is_large},
        {"NOT @.'name' = 'a'", std::not_fn(is_a)},
        {"@.'name' = 'a' OR NOT @.'x' > 1 AND @.'depth' > 1", [&](NodeId node) {
           return is_a(node) || (!is_large(node) && ensemble.tree.depth(node) > 1);
         }}};

    std::string pattern;
    std::string where;
    std::vector<PlainStep> steps(1 + random() % 4);
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const auto& [quantifier, step] = quantifiers[random() % quantifiers.size()];
      const auto& [condition, holds] = conditions[random() % conditions.size()];
      pattern.append(index == 0 ? "MATCH (" : "->(").append(quantifier).append(", @)");
      where.append(index == 0 ? " WHERE " : " AND ").append(condition);
      for (std::string* text : {&pattern, &where}) {
        std::replace(text->begin(), text->end(), '@', static_cast<char>('p' + index));
      }
      steps[index] = step;
      for (NodeId node = 0; node < ensemble.tree.size(); ++node) {
        steps[index].allowed.push_back(holds(node) ? 1 : 0);
      }
    }
    const Mask expected = brute_force(ensemble.tree, steps);
    ASSERT_EQ(ensemble.match(PathQuery::parse(pattern + where), mode), expected)
        << pattern << where;
    partial_matches += std::ranges::min(expected) != std::ranges::max(expected) ? 1 : 0;
  }
  EXPECT_GT(partial_matches, 1000);
}

}  // namespace
}  // namespace coppice
