#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "coppice/core/text.hpp"
#include "query/expression_syntax.hpp"
#include "query/scanner.hpp"

namespace coppice {
namespace query {
namespace {

/// From the loosest to the tightest.
enum class Level : std::uint8_t { either, both, negation, comparison, sum, product, sign, power };

struct Operator {
  std::string_view symbol;
  Level level;
  std::string_view function;
};

/// A symbol comes before those that it starts with.
constexpr std::array<Operator, 22> kOperators{{
    {"or", Level::either, "or"},
    {"and", Level::both, "and"},
    {"in", Level::comparison, "in"},
    {"not", Level::comparison, "in"},
    {"is", Level::comparison, "is_null"},
    {"=~", Level::comparison, "matches"},
    {"!~", Level::comparison, "matches"},
    {"==", Level::comparison, "=="},
    {"=", Level::comparison, "=="},
    {"!=", Level::comparison, "!="},
    {"<=", Level::comparison, "<="},
    {"<", Level::comparison, "<"},
    {">=", Level::comparison, ">="},
    {">", Level::comparison, ">"},
    {"+", Level::sum, "+"},
    {"-", Level::sum, "-"},
    {"**", Level::power, "pow"},
    {"^", Level::power, "pow"},
    {"*", Level::product, "*"},
    {"//", Level::product, "//"},
    {"/", Level::product, "/"},
    {"%", Level::product, "%"},
}};

constexpr std::array<std::pair<std::string_view, Reference::Place>, 3> kPlaces{{
    {"root", Reference::Place::root},
    {"parent", Reference::Place::parent},
    {"at", Reference::Place::node},
}};

template <class... Terms>
std::vector<Term> terms(Terms... each) {
  std::vector<Term> all;
  (all.push_back(std::move(each)), ...);
  return all;
}

/// Precedence climbing. Calls on constants are worked out at once, so their errors come early.
class ExpressionParser {
 public:
  explicit ExpressionParser(Expression::Syntax& syntax)
      : syntax_(syntax), scanner_(syntax.text, ".#") {}

  Term parse() {
    Term root = expression(Level::either);
    if (!scanner_.at_end()) {
      fail_expecting("an operator");
    }
    return root;
  }

 private:
  /// Reads operators of level `loosest` and tighter ones.
  Term expression(Level loosest) {
    limit_nesting(++depth_, scanner_.offset());
    Term left = prefixed(loosest);
    bool has_compared = false;
    for (const Operator* next = next_operator(); next != nullptr && next->level >= loosest;
         next = next_operator()) {
      if (next->level == Level::comparison && std::exchange(has_compared, true)) {
        scanner_.fail_at(scanner_.offset(), "comparisons do not chain; write a < b and b < c");
      }
      left = operation(*next, std::move(left));
    }
    --depth_;
    return left;
  }

  const Operator* next_operator() const {
    const std::string word = lowered(scanner_.next_name());
    const auto* found = std::find_if(kOperators.begin(), kOperators.end(), [&](const Operator& op) {
      return word.empty() ? scanner_.sees(op.symbol) : word == op.symbol;
    });
    return found == kOperators.end() ? nullptr : found;
  }

  Term operation(const Operator& op, Term left) {
    const std::size_t offset = scanner_.offset();
    if (!scanner_.take_keyword(op.symbol)) {
      scanner_.take(op.symbol);
    }
    bool is_negated = op.symbol == "not" || op.symbol == "!~";
    std::vector<Term> arguments = terms(std::move(left));
    ValueSet items;
    if (op.function == "in") {
      expect_keyword_if(is_negated, "in");
      items = list();
    } else if (op.function == "is_null") {
      is_negated = scanner_.take_keyword("not");
      expect_keyword_if(true, "null");
    } else {
      // Powers group to the right, and their exponent may have a sign.
      const auto tighter = static_cast<Level>(static_cast<int>(op.level) + 1);
      const std::size_t right_offset = scanner_.offset();
      const bool is_null = lowered(scanner_.next_name()) == "null";
      if (is_null && op.level == Level::comparison) {
        scanner_.fail_at(right_offset, "nothing compares with null; write 'is null'");
      }
      arguments.push_back(expression(std::min(tighter, Level::sign)));
    }
    Term result = call(op.function, offset, std::move(arguments), std::move(items));
    return is_negated ? call("not", offset, terms(std::move(result))) : std::move(result);
  }

  Term prefixed(Level loosest) {
    const std::size_t offset = scanner_.offset();
    if (loosest <= Level::negation && scanner_.take_keyword("not")) {
      return call("not", offset, terms(expression(Level::negation)));
    }
    if (scanner_.take("-")) {
      return call("unary -", offset, terms(expression(Level::sign)));
    }
    if (scanner_.take("(")) {
      Term inner = expression(Level::either);
      expect(")");
      return inner;
    }
    count_term(offset);
    if (const auto value = literal()) {
      return {.offset = offset, .constant = *value};
    }
    Reference named = name();
    if (!named.is_backquoted && scanner_.take("(")) {
      return function_call(named.name, offset);
    }
    return reference(std::move(named), offset);
  }

  std::optional<Value> literal() {
    if (const auto text = scanner_.take_quoted()) {
      return syntax_.texts.literal(*text);
    }
    if (const bool is_true = scanner_.take_keyword("true");
        is_true || scanner_.take_keyword("false")) {
      return Value::of_boolean(is_true);
    }
    return scanner_.take_keyword("null") ? Value{} : scanner_.take_number();
  }

  Reference name() {
    if (auto quoted = scanner_.take_quoted("`")) {
      return {.name = std::move(*quoted), .is_backquoted = true};
    }
    if (scanner_.next_name().empty() || next_operator() != nullptr) {
      fail_expecting("a name or a value");
    }
    return {.name = std::string(scanner_.take_name())};
  }

  Term reference(Reference named, std::size_t offset) {
    std::vector<Reference>& known = syntax_.references;
    const std::size_t index = std::find(known.begin(), known.end(), named) - known.begin();
    if (index == known.size()) {
      known.push_back(std::move(named));
      syntax_.reference_offsets.push_back(offset);
    }
    return {.offset = offset, .reference = index};
  }

  Term reference_at(Reference::Place place) {
    const std::size_t offset = scanner_.offset();
    Reference named = name();
    named.place = place;
    if (place == Reference::Place::node) {
      scanner_.expect(",");
      const auto node = scanner_.take_quoted();
      if (!node) {
        scanner_.fail_expecting("the name or path of a node, in quotes");
      }
      named.node = *node;
    }
    if (!scanner_.take(")")) {
      scanner_.fail_expecting("')', as root, parent and at take a single name");
    }
    return reference(std::move(named), offset);
  }

  Term function_call(const std::string& written, std::size_t offset) {
    const std::string wanted = lowered(written);
    std::vector<std::string> known;
    for (const auto& [place_name, place] : kPlaces) {
      if (place_name == wanted) {
        return reference_at(place);
      }
      known.emplace_back(place_name);
    }
    if (find_function(wanted) == nullptr) {
      for (const Function& function : functions()) {
        if (!function.description.empty()) {
          known.emplace_back(function.name());
        }
      }
      scanner_.fail_at(offset, unknown_name("function", written, known) +
                                   " (a name with brackets goes in backquotes)");
    }
    std::vector<Term> arguments;
    while (!scanner_.take(")")) {
      if (!arguments.empty() && !scanner_.take(",")) {
        fail_expecting("',' or ')'");
      }
      arguments.push_back(expression(Level::either));
    }
    return call(wanted, offset, std::move(arguments));
  }

  ValueSet list() {
    scanner_.expect("[");
    ValueSet items;
    const std::size_t terms_before = term_count_;
    while (!scanner_.take("]")) {
      const std::size_t offset = scanner_.offset();
      const Term item = expression(Level::sum);
      if (!item.is_constant() || item.constant.is_missing()) {
        scanner_.fail_at(offset, "a list holds only numbers, booleans and text in quotes");
      }
      items.insert(item.constant, syntax_.texts);
      term_count_ = terms_before;
      if (!scanner_.take(",") && !scanner_.sees("]")) {
        scanner_.fail_expecting("',' or ']'");
      }
    }
    return items;
  }

  Term call(std::string_view function_name, std::size_t offset, std::vector<Term> arguments,
            ValueSet items = {}) {
    const Function& function = *find_function(function_name);
    if (arguments.size() < function.fewest_arguments ||
        arguments.size() > function.most_arguments) {
      scanner_.fail_at(offset, fmt::format("found {}, but the function is {}",
                                           counted(arguments.size(), "argument"), function.usage));
    }
    if (function.description.empty()) {
      count_term(offset);
    }
    Term term{.offset = offset,
              .function = &function,
              .arguments = std::move(arguments),
              .list = std::move(items)};
    for (const Term& argument : term.arguments) {
      term.height = std::max(term.height, argument.height + 1);
    }
    limit_nesting(term.height, offset);
    if (function.form == Form::pattern) {
      term.regex = regex(term.arguments[1]);
    }
    return folded(std::move(term));
  }

  Regex regex(const Term& pattern) const {
    if (!pattern.is_constant() || !pattern.constant.is_text()) {
      scanner_.fail_at(pattern.offset, "a regular expression must be text in quotes");
    }
    return blaming(syntax_.text, pattern.offset,
                   [&] { return Regex(syntax_.texts.view(pattern.constant)); });
  }

  Term folded(Term term) {
    std::vector<const Value*> constants;
    for (const Term& argument : term.arguments) {
      if (!argument.is_constant() || term.function->kernel == nullptr) {
        return term;
      }
      constants.push_back(&argument.constant);
    }
    Term result{.offset = term.offset};
    blaming(syntax_.text, term.offset, [&] {
      term.function->kernel({constants, 0, 1, syntax_.texts, term.regex, term.list},
                            &result.constant);
    });
    return result;
  }

  void limit_nesting(std::size_t levels, std::size_t offset) const {
    if (levels > kMaxExpressionNesting) {
      scanner_.fail_at(offset, fmt::format("this nests or chains more than {} levels deep",
                                           kMaxExpressionNesting));
    }
  }

  void count_term(std::size_t offset) {
    if (++term_count_ > kMaxExpressionTerms) {
      scanner_.fail_at(offset, fmt::format("this has more than {} terms", kMaxExpressionTerms));
    }
  }

  void expect_keyword_if(bool is_needed, std::string_view keyword) {
    if (is_needed && !scanner_.take_keyword(keyword)) {
      scanner_.fail_expecting(in_quotes(keyword));
    }
  }

  void expect(std::string_view symbol) {
    if (!scanner_.take(symbol)) {
      fail_expecting(in_quotes(symbol));
    }
  }

  /// With a hint at the usual reasons.
  [[noreturn]] void fail_expecting(const std::string& what) const {
    if (scanner_.sees("&") || scanner_.sees("|") || scanner_.sees("!")) {
      scanner_.fail_expecting(what +
                              " (logic is written and, or, not; odd names go in backquotes)");
    }
    const bool is_word = !scanner_.next_name().empty() && next_operator() == nullptr;
    scanner_.fail_expecting(is_word ? what + " (a name with spaces goes in backquotes)" : what);
  }

  Expression::Syntax& syntax_;
  Scanner scanner_;
  std::size_t depth_ = 0;
  std::size_t term_count_ = 0;
};

}  // namespace
}  // namespace query

Expression Expression::parse(std::string_view text) {
  auto syntax = std::make_shared<Syntax>();
  syntax->text = text;
  syntax->root = query::ExpressionParser(*syntax).parse();
  return Expression(std::move(syntax));
}

const std::string& Expression::text() const { return syntax_->text; }

std::span<const Reference> Expression::references() const { return syntax_->references; }

UsageError Expression::error_at(const Reference& reference, std::string_view cause) const {
  const std::span<const Reference> all = references();
  const std::size_t index = std::find(all.begin(), all.end(), reference) - all.begin();
  return query::error_in(text(), syntax_->reference_offsets.at(index), cause);
}

}  // namespace coppice
