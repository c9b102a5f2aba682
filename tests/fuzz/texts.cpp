#include <algorithm>
#include <array>
#include <cmath>

#include "coppice/core/date.hpp"
#include "coppice/core/hash.hpp"
#include "coppice/io/csv.hpp"
#include "coppice/io/json.hpp"
#include "coppice/job/job_file.hpp"
#include "coppice/machine/machine.hpp"
#include "coppice/query/expression.hpp"
#include "coppice/query/path_query.hpp"
#include "fuzz/targets.hpp"
#include "ingest/patterns.hpp"

namespace coppice::fuzz {
namespace {

constexpr std::size_t kRows = 6;

/// A column for any name: one of each type, with its extremes and a gap.
Binding column_for(std::string_view name) {
  static const std::array columns = [] {
    Column words(Type::text);
    Column mixed(Type::text);
    for (const char* word :
         {"gcc-12.1", "", "größe", "2023-11-01", "-9223372036854775808", "\xFF"}) {
      words.push_text(word);
    }
    mixed.push_text("128", Kind::integer);
    mixed.push_text("18446744073709551615", Kind::natural);
    mixed.push_text("0.5", Kind::real);
    mixed.push_text("1698796799", Kind::date);
    mixed.push_text("1", Kind::boolean);
    std::array all{Column::of_reals(std::array{1.5, -2.0, 0.0, 1e308, -HUGE_VAL}),
                   Column::of_reals(std::array{0.5, 2.0, double{NAN}, 3.0}),
                   Column(Type::integer, {{7}, {0}, {UINT64_MAX}, {INT64_MAX}, {INT64_MAX + 1UL}}),
                   Column(Type::integer, {{1}, {2}, {30}}),
                   Column(Type::natural, {{0}, {1}, {UINT64_MAX}}),
                   Column(Type::boolean, {{0}, {1}}),
                   words,
                   mixed};
    for (Column& column : all) {
      column.resize(kRows);
    }
    return all;
  }();
  return {&columns[hash_bytes(name) % columns.size()]};
}

const Workspace& sample() {
  static const Workspace workspace = load({.inputs = sample_plan().inputs}, Team({}, 1));
  return workspace;
}

/// The plan of the first file, beside the others. It may not name what lies outside their folder.
Plan plan_of(std::string_view input) {
  const std::vector<File> files = files_in(input);
  const std::string folder = files.size() > 1 ? write_files(files) : "no folder/";
  for (const std::string_view outward : {"\"/", "'/", "\n/", "~", "..", "\\u002", "\\U"}) {
    if (files[0].content.find(outward) != std::string_view::npos) {
      throw UsageError("not tried");
    }
  }
  return parse_job(files[0].content, folder + "job.toml");
}

}  // namespace

void read_csv(std::string_view input) {
  const std::array<CsvOptions, 3> choices{{{}, {.required = {"a"}}, {.decimal = ','}}};
  CsvDocument csv(input, choices[input.size() % choices.size()]);
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    accepts([&] { csv.column(csv.names()[column] + "_"); });
    accepts([&] { require(csv.values(column).size() == csv.rows(), "a value for each row"); });
    csv.leave_out(column, "x");
    accepts([&] { require(csv.numbers(column).size() == csv.rows(), "a number for each row"); });
  }
}

void read_json(std::string_view input) {
  const Padded text(input);
  json_starts_with(text.view(), {"{", "", ":"});
  json_member(text.view(), "\"name\"", 2);
  static JsonParser parser;
  const auto is_string = [](const Json& json) { json.string(); };
  require(accepts([&] { parser.read(Padded(json_string(input)).view(), is_string); }),
          "any bytes make a JSON string");
  parser.read(text.view(), [&](const Json& root) {
    std::vector<Json> values{root};
    for (std::size_t next = 0; next < values.size(); ++next) {
      const Json value = values[next];
      value.text();
      if (value.form() >= Json::Form::array) {
        for (const Json& item :
             value.form() == Json::Form::array ? value.items() : value.members()) {
          values.push_back(item);
        }
      }
    }
    values[input.size() % values.size()].fail("to find its line");
  });
}

void read_date(std::string_view input) {
  looks_like_date(input);
  if (const std::optional<Period> period = parse_date(input)) {
    const std::optional<Period> again = parse_date(iso_time(period->first));
    require(period->first < period->end && again && again->first == period->first,
            "a date reads back");
  } else {
    why_not_a_date(input);
  }
}

void read_list(std::string_view input) {
  // Without points, and with a name before each slash, no line leads out of the folder.
  std::string text(input);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool follows_name = at > 0 && (text[at - 1] == 'a' || text[at - 1] == '*');
    text[at] = text[at] == '.' || (text[at] == '/' && !follows_name) ? 'a' : text[at];
  }
  const std::string folder = write_files({{"list", text}, {"a", "a"}, {"a b", "b"}});
  Leftovers leftovers;
  for (const Entry& entry : expand_inputs(std::array{Input{"@" + folder + "list"}}, leftovers)) {
    require(!entry.path.empty(), "each line names a path");
  }
}

void read_machine(std::string_view input) {
  accepts([&] { parse_machine(input, true); });
  for (const MemoryLevel& level : parse_machine(input).memory) {
    require(!level.ceilings.empty() && level.ceilings[0].rate > 0, "each level has a roof");
  }
}

void evaluate_expression(std::string_view input) {
  const Expression expression = Expression::parse(input);
  const Resolver resolver = [](const Reference& reference) { return column_for(reference.name); };
  accepts([&] { expression.select(kRows, resolver); });
  accepts([&] { expression.evaluate_numbers(kRows, resolver); });
  const Column values = expression.evaluate(kRows, resolver);
  require(values.size() == kRows && values.type() == expression.evaluate(0, resolver).type(),
          "a value for each row, of a type that does not depend on the rows");
}

void match_query(std::string_view input) {
  const PathQuery query = PathQuery::parse(input);
  const CallTree& tree = sample().ensemble.perf().tree;
  std::vector<Row> offsets;
  for (std::size_t node = 0; node <= tree.size(); ++node) {
    offsets.push_back(std::min(node * node / 4, kRows));
  }
  std::vector<Mask> outcomes;
  for (const std::string& name : query.columns()) {
    outcomes.push_back(query.test_rows(outcomes.size(), column_for(name), offsets));
  }
  query.match(tree, outcomes, QueryMode::all);
  query.match(tree, outcomes, QueryMode::any);
}

void check_job(std::string_view input) { describe(plan_of(input)); }

void run_job(std::string_view input) {
  const Plan plan = plan_of(input);
  Workspace workspace = sample();
  for (const Step& step : plan.steps) {
    step.run(workspace);
  }
  workspace.finish();
  for (const NamedTable& named : workspace.tables) {
    for (const TableColumn& column : named.table.columns) {
      require(column.values.size() == named.table.rows, "a table's columns are equally long");
    }
  }
}

void diagnose_by_rules(std::string_view input) {
  const std::string rules = write_files({{"rules", input}}) + "rules";
  const Step step = make_step("diagnose", "rules = '" + rules + "'");
  Workspace workspace = sample();
  step.run(workspace);
}

}  // namespace coppice::fuzz
