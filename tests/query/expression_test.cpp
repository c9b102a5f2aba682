#include "coppice/query/expression.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "query/manual.hpp"

namespace coppice {
namespace {

using testing::HasSubstr;
using Columns = std::map<std::string, Column>;
using Cases = std::vector<std::pair<std::string, std::string>>;

Column texts(const std::vector<std::pair<const char*, Kind>>& entries) {
  Column column(Type::text, entries.size());
  for (std::size_t row = 0; row < entries.size(); ++row) {
    if (entries[row].first != nullptr) {
      column.put_text(row, entries[row].first, entries[row].second);
    }
  }
  return column;
}

/// Four rows.
Columns samples() {
  using enum Kind;
  Columns columns{
      {"x", Column::of_reals(std::vector{1.5, -2.0, double{NAN}, 0.0})},
      {"n", Column(Type::integer, {{7}, Cell::of_integer(-7), {0}, {INT64_MAX}})},
      {"u", Column(Type::natural, {{0}, {1}, {UINT64_MAX - 1}, {5}})},
      {"size", texts({{"128", integer}, {"128", string}, {"0.500000", real}, {"big", string}})},
      {"v", texts({{"1.10", string}, {"1.1", string}, {"1.10", real}, {"nan", real}})},
      {"id", texts({{"9007199254740993", integer}, {"2", natural}, {"0.25", real}, {}})},
      {"on", texts({{"true", boolean}, {"0", boolean}, {"True", string}, {}})},
      {"day", texts({{"1698796799", date},
                     {"1698796800", natural},
                     {"2023-11-01 23:59:59", string},
                     {"1698883200", date}})},
      {"cc", texts({{"gcc-12.1", string}, {" Clang ", string}, {"größe", string}, {}})}};
  columns["id"].intern("no row has this");
  return columns;
}

Resolver resolver_of(const Columns& columns, std::span<const Row> rows = {}) {
  return [&columns, rows](const Reference& reference) {
    if (!columns.contains(reference.name)) {
      throw UsageError("no such name");
    }
    return Binding{&columns.at(reference.name), rows};
  };
}

std::string shown(const Column& column) {
  std::string text;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const auto cell = column.at(row);
    text += (row > 0 ? "," : "") + (cell ? column.text_of(*cell) : "null");
  }
  return text;
}

Column evaluated(const std::string& text, std::size_t rows = 4) {
  return Expression::parse(text).evaluate(rows, resolver_of(samples()));
}

void expect_results(const Cases& cases, std::size_t rows = 4) {
  for (const auto& [text, result] : cases) {
    EXPECT_EQ(shown(evaluated(text, rows)), result) << text;
  }
}

TEST(Expression, DoesWhatTheManualSays) {
  const Cases examples = manual_rows("expressions.md", "| Expression | Result |");
  EXPECT_GE(examples.size(), 24U);
  expect_results(examples, 1);
  Cases functions;
  for (const FunctionHelp& function : expression_functions()) {
    functions.emplace_back(function.usage, function.description);
  }
  EXPECT_EQ(manual_rows("expressions.md", "| Function | Gives |"), functions);
}

TEST(Expression, FollowsPrecedenceAndKnowsItsFunctions) {
  expect_results(
      {{"1 + 2 * 3 - 4 / 8", "6.5"},
       {"10 - 3 - 2", "5"},
       {"-2 ** 2 + 2 ^ 3 ^ 2 + 2 ** -1 * 4", "510"},
       {"NOT 1 = 2 AND True or false and false", "true"},
       {"concat(7 % -2, ' ', -7.5 % 2, ' ', 1 // 0.1)", "-1 0.5 9"},
       {"concat(round(2.5), ' ', round(1.256, 2), ' ', round(-1250, -2))", "3 1.26 -1300"},
       {"round(1e300, 400)", "1e+300"},
       {"concat(floor(-1.5), ceil(1.2), int(-1.9), abs(-4))", "-22-14"},
       {"sqrt(16) + log2(8) + log10(100) + log(exp(0)) + cbrt(8)", "11"},
       {"round(sin(1) / cos(1) / tan(1), 9)", "1"},
       {"is_inf(1e308 * 10) and not is_inf(1)", "true"},
       {"concat(split('a/b/c', '/', -1), split('a::b', '::', 0))", "ca"},
       {"split('a', '/', 1)", "null"},
       {"concat(year(1698833700), month('1 Nov 2023'), day(0), hour(7200))", "20231112"},
       {R"('it\'s \\ \d')", R"(it's \ \d)"}},
      1);
}

TEST(Expression, CalculatesOverColumns) {
  expect_results({{"3 / x", "2,-1.5,null,null"},
                  {"n // 2", "3,-4,0,4611686018427387903"},
                  {"7 % n", "0,0,null,7"},
                  {"u + 1", "1,2,18446744073709551615,6"},
                  {"u > n", "false,true,true,false"},
                  {"max(x, 0, -1) + min(x, 1)", "2.5,-2,null,0"},
                  {"id + 1", "9007199254740994,3,1.25,null"},
                  {"if(n < 8, n + 1)", "8,-6,1,null"},
                  {"n > 8 or n + 1 > 0", "true,false,true,true"},
                  {"if(x > 0, 'up', x < 0, 'down', x)", "up,down,null,0"},
                  {"coalesce(x, id, 9)", "1.5,-2,0.25,0"},
                  {"x > 0 or n == 0", "true,false,true,false"},
                  {"x > 0 and n == 0", "false,false,null,false"},
                  {"x is not null", "true,true,false,true"},
                  {"x not in [-2, -0.0, 'a',]", "true,false,null,false"}});
}

TEST(Expression, ComparesMetadataAcrossTypes) {
  expect_results({{"size == 128", "true,true,false,false"},
                  {"size == '128'", "true,true,false,false"},
                  {"size in [0.5, 'big']", "false,false,true,true"},
                  {"size > 1", "true,true,false,null"},
                  {"number(size) * 2", "256,256,1,null"},
                  {"v == '1.10'", "true,false,true,null"},
                  {"v == 1.1", "true,true,true,null"},
                  {"id == 9007199254740992", "false,false,false,null"},
                  {"not on", "false,true,false,null"},
                  {"day == '2023-11-01'", "false,true,true,false"},
                  {"day in ['Oct 2023', '2023/11/02']", "true,false,false,true"},
                  {"day <= '2023-11-01'", "true,true,true,false"},
                  {"'2023-11-01' > day", "true,false,false,false"},
                  {"iso_date(day)", "2023-10-31,2023-11-01,2023-11-01,2023-11-02"}});
}

TEST(Expression, WorksOnText) {
  expect_results({{"upper(trim(cc))", "GCC-12.1,CLANG,GRößE,null"},
                  {"length(cc)", "8,7,5,null"},
                  {"substr(cc, -3, 2)", "2.,ng,öß,null"},
                  {"cc !~ '^g'", "false,true,false,null"},
                  {"cc < 'gd'", "true,true,false,null"},
                  {R"(capture(cc, '(\d+)\.(\d+)', 2))", "1,null,null,null"},
                  {R"(replace(cc, '(.)-(.*)', '\2\1'))", "gc12.1c, Clang ,größe,null"},
                  {"starts_with(cc, 'g') and ends_with(cc, 'e')", "false,false,true,null"},
                  {"contains(size, n)", "false,false,true,false"},
                  {"concat(v, '/', x)", "1.10/1.5,1.1/-2,null,null"}});
}

TEST(Expression, TakesItsTypeFromTheTypesOfItsInputs) {
  for (const auto& [text, type] : Cases{{"n + u", "int"},
                                        {"u * 2", "uint"},
                                        {"u - 1", "int"},
                                        {"n / n", "double"},
                                        {"id * x", "double"},
                                        {"id * 2", "text"},
                                        {"if(on, 1, x)", "double"},
                                        {"if(on, x > 0)", "bool"}}) {
    EXPECT_EQ(name_of(evaluated(text, 0).type()), type) << text;
  }
  const Column doubled = evaluated("id * 2");
  EXPECT_EQ(doubled.dictionary().kind(doubled.cells()[0].id()), Kind::integer);
  EXPECT_EQ(doubled.dictionary().kind(doubled.cells()[2].id()), Kind::real);
  const Column metric = Expression::parse("id * 2").evaluate_numbers(4, resolver_of(samples()));
  EXPECT_EQ(metric.type(), Type::real);
  EXPECT_EQ(metric.cells()[2].real(), 0.5);
}

TEST(Expression, SelectsOnlyWhatIsTrue) {
  const auto select = [](const char* text, std::size_t rows) {
    return Expression::parse(text).select(rows, resolver_of(samples()));
  };
  EXPECT_EQ(select("x != 0", 4), (Mask{1, 1, 0, 0}));
  EXPECT_EQ(select("on", 4), (Mask{1, 0, 1, 0}));
  EXPECT_THAT(refusal([&] { select("x + 1", 0); }), HasSubstr("a condition is needed"));
  EXPECT_THAT(refusal([&] { select("cc", 4); }), HasSubstr("neither true nor false"));
}

TEST(Expression, ListsItsReferences) {
  using enum Reference::Place;
  const auto expression =
      Expression::parse("a.b + `a.b` + root(a.b) + parent(`c d`) + at(t, 'm > s') + a.b");
  EXPECT_THAT(
      std::vector(expression.references().begin(), expression.references().end()),
      testing::ElementsAre(Reference{"a.b"}, Reference{"a.b", true}, Reference{"a.b", false, root},
                           Reference{"c d", true, parent}, Reference{"t", false, node, "m > s"}));
  EXPECT_THAT(expression.error_at(expression.references()[1], "no").what(), HasSubstr("column 7"));
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) {
    all += text;
  }
  return all;
}

TEST(Expression, PointsAtWhatIsWrong) {
  EXPECT_EQ(refusal([] { evaluated("'ö' == * 2"); }),
            "column 8: expected a name or a value, but found '*'\n  'ö' == * 2\n         ^");
  EXPECT_EQ(refusal([] { evaluated("x +\n y"); }), "line 2, column 2: no such name\n   y\n   ^");
  for (const auto& [text, cause] : Cases{{"", "found the end"},
                                         {"total time > 1", "backquotes"},
                                         {"x > 1 && on", "and, or, not"},
                                         {"0 < x < 2", "do not chain"},
                                         {"x == null", "is null"},
                                         {"cc == 'gcc", "never closed"},
                                         {"sqr(x)", "did you mean 'sqrt'"},
                                         {"round()", "round(x[, digits])"},
                                         {"cc in [gcc]", "in quotes"},
                                         {"cc =~ '('", "bad regular expression"},
                                         {"cc =~ v", "text in quotes"},
                                         {"capture(cc, 'g', 1)", "only 0 groups"},
                                         {R"(replace(cc, 'g', '\1'))", "bad replacement"},
                                         {"x and on", "a condition is needed"},
                                         {"n + 1", "does not fit"},
                                         {"u * u", "does not fit"},
                                         {"u * -u", "does not fit"},
                                         {"int(1e30)", "does not fit"},
                                         {"99999999999999999999", "does not fit"},
                                         {"size * 2", "'big' is not a number"},
                                         {"x > 'slow'", "cannot order"},
                                         {"day >= '01/02/2024'", "ambiguous"},
                                         {"n == '01/02/2024'", "ambiguous"},
                                         {"day > '2023-02-30'", "is not a date"},
                                         {"day > '2023'", "is not a date"},
                                         {"iso_date(day) < '2024'", "is not a date"},
                                         {"day > 2023-11-01", "date in quotes"},
                                         {repeated("(", 100'000), "200 levels"},
                                         {repeated("-", 100'000), "200 levels"},
                                         {"x" + repeated("+x", 201), "200 levels"},
                                         {"max(" + repeated("x,", 5'000), "5000 terms"}}) {
    EXPECT_THAT(refusal([&, &source = text] { evaluated(source); }), HasSubstr(cause))
        << text.substr(0, 80);
  }
  expect_results({{"x" + repeated("+x", 200), "301.5,-402,null,0"},
                  {"n in [" + repeated("1,", 6'000) + "7]", "true,false,false,false"}});
}

/// A random expression and its value in each row, worked out in plain doubles with NaN as missing.
struct Model {
  std::string text;
  std::vector<double> values;
};

Model random_model(std::mt19937& random, const std::vector<Model>& leaves, int depth) {
  if (depth == 0) {
    return leaves[random() % leaves.size()];
  }
  const Model a = random_model(random, leaves, depth - 1);
  const Model b = random_model(random, leaves, depth - 1);
  const std::vector<std::pair<std::string, double (*)(double, double)>> forms{
      {"(A - B)", [](double x, double y) { return x - y; }},
      {"(A * B)", [](double x, double y) { return x * y; }},
      {"coalesce(A, B)", [](double x, double y) { return std::isnan(x) ? y : x; }},
      {"if(A < B, A, B)", [](double x, double y) { return x < y ? x : y; }},
      {"if(not (A > 0 and B > 0), 1, 2)",
       [](double x, double y) { return 2.0 - (x <= 0 || y <= 0); }},
      {"if(not (A in [1, 2] or B == 0), B)",
       [](double x, double y) { return !std::isnan(x) && x != 1 && x != 2 && y != 0 ? y : NAN; }},
      {"number(split(concat(A, ';', B), ';', 1))",
       [](double x, double y) { return std::isnan(x) ? x : y; }}};
  const auto& [form, function] = forms[random() % forms.size()];
  Model model;
  for (const char letter : form) {
    model.text += letter == 'A' ? a.text : letter == 'B' ? b.text : std::string(1, letter);
  }
  for (std::size_t row = 0; row < a.values.size(); ++row) {
    model.values.push_back(function(a.values[row], b.values[row]));
  }
  return model;
}

TEST(Expression, AgreesWithPlainArithmeticOnAnySubsetOfRows) {
  constexpr std::size_t kRows = 1300;
  std::mt19937 random(5);
  Columns columns{{"r", Column(Type::real, kRows)},
                  {"i", Column(Type::integer, kRows)},
                  {"t", Column(Type::text, kRows)}};
  for (std::size_t row = 0; row < kRows; ++row) {
    const int value = static_cast<int>(random() % 7) - 3;
    columns["i"].put(row, Cell::of_integer(value));
    columns["r"].put_real(row, random() % 3 == 0 ? NAN : static_cast<double>(random() % 5) / 2);
    if (random() % 4 != 0) {
      columns["t"].put_text(row, std::to_string(random() % 4), Kind::integer);
    }
  }
  std::vector<Model> leaves{{"2", std::vector(kRows, 2.0)}};
  for (const auto& [name, column] : columns) {
    const Buffer<double> values = column.reals();
    leaves.push_back({name, {values.begin(), values.end()}});
  }
  for (int round = 0; round < 150; ++round) {
    const Model model = random_model(random, leaves, 1 + round % 3);
    const auto expression = Expression::parse(model.text);
    const Column whole = expression.evaluate(kRows, resolver_of(columns));
    const Buffer<double> values = whole.reals();
    ASSERT_THAT(values, testing::Pointwise(testing::NanSensitiveDoubleEq(), model.values))
        << model.text;
    std::vector<Row> rows(random() % 700);
    std::generate(rows.begin(), rows.end(), [&] { return random() % kRows; });
    const Column part = expression.evaluate(rows.size(), resolver_of(columns, rows));
    ASSERT_EQ(part.type(), whole.type()) << model.text;
    ASSERT_EQ(shown(part), shown(gather(whole, rows))) << model.text;
  }
  const std::vector<Row> rows{kNone, 1, 2};
  EXPECT_EQ(shown(Expression::parse("x").evaluate(3, resolver_of(samples(), rows))),
            "null,-2,null");
}

}  // namespace
}  // namespace coppice
