#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "coppice/core/enum_names.hpp"
#include "coppice/core/text.hpp"
#include "query/path_query_syntax.hpp"
#include "query/scanner.hpp"

namespace coppice {
namespace query {
namespace {

constexpr std::size_t kMaxBraces = 20;
constexpr std::array<std::string_view, 3> kSubjectNames{"name", "depth", "node_id"};
constexpr std::array<std::string_view, 3> kSetOperationNames{"or", "and", "xor"};
constexpr std::array<std::pair<std::string_view, Relation>, 5> kRelations{{
    {"<=", Relation::at_most},
    {">=", Relation::at_least},
    {"<", Relation::less},
    {">", Relation::greater},
    {"=", Relation::equal},
}};

/// Respells what Python's `re` has and RE2 writes otherwise: `\Z` and `{,3}`.
std::string from_python(std::string_view pattern) {
  std::string respelled;
  bool is_in_class = false;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char symbol = pattern[at];
    const std::string_view rest = pattern.substr(at + 1);
    respelled += symbol;
    if (symbol == '\\' && !rest.empty()) {
      respelled += pattern[++at] == 'Z' ? 'z' : rest.front();
    } else if (symbol == '[' || symbol == ']') {
      is_in_class = symbol == '[';
    } else if (symbol == '{' && !is_in_class && rest.starts_with(',')) {
      const std::size_t end = rest.find_first_not_of("0123456789", 1);
      respelled += end != std::string_view::npos && rest[end] == '}' ? "0" : "";
    }
  }
  return respelled;
}

class QueryParser {
 public:
  explicit QueryParser(PathQuery::Syntax& syntax) : syntax_(syntax), scanner_(syntax.text, "") {}

  void parse() {
    query(0);
    if (!scanner_.at_end()) {
      scanner_.fail_expecting("the end of the query");
    }
  }

 private:
  void query(std::size_t braces) {
    if (braces > kMaxBraces) {
      scanner_.fail_at(scanner_.offset(), fmt::format("braces nest more than {} deep", kMaxBraces));
    }
    if (scanner_.sees("{")) {
      return compound([&] { query(braces + 1); });
    }
    if (!scanner_.take_keyword("match")) {
      scanner_.fail_expecting("MATCH");
    }
    std::vector<Step> steps;
    do {
      steps.push_back(step(steps));
    } while (scanner_.take("->"));
    if (!scanner_.take_keyword("where")) {
      return add_pattern(std::move(steps));
    }
    const auto add_with_conditions = [&] { add_pattern(with_conditions(steps)); };
    scanner_.sees("{") ? compound(add_with_conditions) : add_with_conditions();
  }

  /// `{part} OP {part} ...`
  template <class ReadPart>
  void compound(const ReadPart& read_part) {
    std::optional<SetOperation> operation;
    do {
      scanner_.expect("{");
      read_part();
      scanner_.expect("}");
      if (operation) {
        syntax_.program.push_back({.operation = *operation});
      }
      operation = enum_named<SetOperation>(kSetOperationNames, lowered(scanner_.next_name()));
    } while (operation && !scanner_.take_name().empty());
  }

  void add_pattern(std::vector<Step> steps) {
    for (const Step& each : steps) {
      step_count_ += each.count + (each.repeats ? 1 : 0);
    }
    limit(step_count_, "steps", scanner_.offset());
    syntax_.program.push_back({.pattern = std::move(steps)});
  }

  Step step(const std::vector<Step>& earlier) {
    limit(earlier.size() + 1, "steps", scanner_.offset());
    scanner_.expect("(");
    Step step;
    if (!read_quantifier(step) || scanner_.take(",")) {
      const std::size_t offset = scanner_.offset();
      step.name = scanner_.take_name();
      if (step.name.empty()) {
        scanner_.fail_expecting(R"(a step such as (p), ("*"), ("+", p) or (3, p))");
      }
      if (index_of(step.name, earlier) < earlier.size()) {
        scanner_.fail_at(offset, "two steps are called " + in_quotes(step.name));
      }
    }
    scanner_.expect(")");
    return step;
  }

  bool read_quantifier(Step& step) {
    const std::size_t offset = scanner_.offset();
    const auto symbol = scanner_.take_quoted();
    const auto count = symbol ? std::nullopt : scanner_.take_number();
    if (symbol == "*" || symbol == "+") {
      step.count = symbol == "+" ? 1 : 0;
      step.repeats = true;
    } else if (count && count->tag != Tag::real) {
      limit(count->cell.bits, "steps", offset);
      step.count = std::max<std::size_t>(count->cell.bits, 1);
    } else if (count || (symbol && symbol != ".")) {
      scanner_.fail_at(offset, R"(a quantifier is ".", "*", "+" or a whole number)");
    }
    return symbol || count;
  }

  static std::size_t index_of(std::string_view name, const std::vector<Step>& steps) {
    const auto has_name = [&](const Step& step) { return step.name == name; };
    return std::find_if(steps.begin(), steps.end(), has_name) - steps.begin();
  }

  /// Hands each test to the step that it names.
  std::vector<Step> with_conditions(std::vector<Step> steps) {
    const Step* previous = nullptr;
    while (previous == nullptr || !(scanner_.at_end() || scanner_.sees("}"))) {
      const std::size_t offset = scanner_.offset();
      const bool is_or = previous != nullptr && scanner_.take_keyword("or");
      const bool is_joined = previous == nullptr || is_or || scanner_.take_keyword("and");
      // Hatchet needs no AND before a step's first test.
      if (const std::size_t next = index_of(scanner_.next_name(), steps);
          !is_joined &&
          (next == steps.size() || steps[next].name.empty() || !steps[next].condition.empty())) {
        scanner_.fail_expecting("AND or OR");
      }
      const bool is_negated = scanner_.take_keyword("not");
      Step& step = steps[named_step(steps)];
      if (is_or && &step != previous) {
        scanner_.fail_at(offset,
                         "OR cannot join tests of two different steps; "
                         "write WHERE {condition} OR {condition} for the matches of either");
      }
      if (is_or || step.condition.empty()) {
        step.condition.emplace_back();
      }
      step.condition.back().push_back(test());
      step.condition.back().back().negates_node = is_negated;
      previous = &step;
    }
    return steps;
  }

  std::size_t named_step(const std::vector<Step>& steps) {
    const std::size_t offset = scanner_.offset();
    const std::string_view name = scanner_.take_name();
    if (name.empty()) {
      scanner_.fail_expecting(R"(a test such as p."name" = "main")");
    }
    const std::size_t index = index_of(name, steps);
    if (index == steps.size()) {
      std::vector<std::string> known;
      for (const Step& step : steps) {
        if (!step.name.empty()) {
          known.push_back(step.name);
        }
      }
      scanner_.fail_at(offset, unknown_name("step", name, known));
    }
    return index;
  }

  Test test() {
    limit(++test_count_, "tests", scanner_.offset());
    if (scanner_.take_keyword("is")) {
      const bool is_negated = scanner_.take_keyword("not");
      expect_keyword("leaf", "LEAF");
      return {.subject = Subject::leaf, .negates_rows = is_negated};
    }
    scanner_.expect(".");
    Test test{.offset = scanner_.offset()};
    const std::string column = property();
    test.subject = enum_named<Subject>(kSubjectNames, column).value_or(Subject::column);
    read_check(test);
    if (test.subject == Subject::column) {
      test.column = syntax_.columns.size();
      syntax_.columns.push_back(column);
      syntax_.column_tests.push_back(test);
    } else if (test.check == Check::relation && !test.operand.is_text()) {
      if (test.subject == Subject::name) {
        scanner_.fail_at(test.offset, "a name is text; put what it is compared with in quotes");
      }
      if (test.subject == Subject::depth && test.relation == Relation::equal &&
          test.operand.real() == -1) {
        test.subject = Subject::leaf;
      }
    }
    return test;
  }

  std::string property() {
    constexpr std::string_view kColumn = "the name of a column, in quotes";
    if (!scanner_.take("(")) {
      return quoted(kColumn);
    }
    std::string joined;
    do {
      const auto number = scanner_.take_number();
      joined += (number ? syntax_.texts.spelled(*number) : quoted(kColumn)) + "|";
    } while (scanner_.take(",") && !scanner_.sees(")"));
    scanner_.expect(")");
    joined.pop_back();
    return joined;
  }

  void read_check(Test& test) {
    const auto text_check = [&](Check check) {
      test.check = check;
      test.operand = syntax_.texts.literal(quoted("text in quotes"));
    };
    if (scanner_.take_keyword("is")) {
      test.negates_rows = scanner_.take_keyword("not");
      test.check = scanner_.take_keyword("inf") ? Check::infinite : Check::missing;
      if (test.check == Check::missing && !scanner_.take_keyword("nan")) {
        expect_keyword("none", "NONE, NAN or INF");
      }
    } else if (const bool is_start = scanner_.take_keyword("starts");
               is_start || scanner_.take_keyword("ends")) {
      expect_keyword("with", "WITH");
      text_check(is_start ? Check::starts_with : Check::ends_with);
    } else if (scanner_.take_keyword("contains")) {
      text_check(Check::contains);
    } else if (scanner_.take("=~")) {
      const std::size_t offset = scanner_.offset();
      text_check(Check::regex);
      test.regex = blaming(syntax_.text, offset,
                           [&] { return Regex(from_python(syntax_.texts.view(test.operand))); });
    } else {
      test.relation = relation();
      test.operand = operand();
    }
  }

  Relation relation() {
    for (const auto& [symbol, meaning] : kRelations) {
      if (scanner_.take(symbol)) {
        return meaning;
      }
    }
    scanner_.fail_expecting("=, <, <=, >, >=, =~, STARTS WITH, ENDS WITH, CONTAINS or IS");
  }

  Value operand() {
    const bool is_negative = !scanner_.take("+") && scanner_.take("-");
    const std::size_t offset = scanner_.offset();
    const auto number = scanner_.take_number();
    if (!number) {
      if (is_negative) {
        scanner_.fail_expecting("a number");
      }
      return syntax_.texts.literal(quoted("a number, or text in quotes"));
    }
    return is_negative ? blaming(syntax_.text, offset, [&] { return number->negated(); }) : *number;
  }

  std::string quoted(std::string_view what) {
    auto text = scanner_.take_quoted();
    if (!text) {
      scanner_.fail_expecting(what);
    }
    return std::move(*text);
  }

  void expect_keyword(std::string_view keyword, std::string_view what) {
    if (!scanner_.take_keyword(keyword)) {
      scanner_.fail_expecting(what);
    }
  }

  void limit(std::uint64_t count, std::string_view what, std::size_t offset) const {
    if (count > kMaxQueryLength) {
      scanner_.fail_at(offset, fmt::format("the query has more than {} {}", kMaxQueryLength, what));
    }
  }

  PathQuery::Syntax& syntax_;
  Scanner scanner_;
  std::size_t step_count_ = 0;
  std::size_t test_count_ = 0;
};

}  // namespace
}  // namespace query

PathQuery PathQuery::parse(std::string_view text) {
  auto syntax = std::make_shared<Syntax>();
  syntax->text = text;
  query::QueryParser(*syntax).parse();
  return PathQuery(std::move(syntax));
}

const std::string& PathQuery::text() const { return syntax_->text; }

std::span<const std::string> PathQuery::columns() const { return syntax_->columns; }

UsageError PathQuery::error_at(std::size_t test, std::string_view cause) const {
  return query::error_in(text(), syntax_->column_tests.at(test).offset, cause);
}

}  // namespace coppice
