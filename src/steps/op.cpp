#include "coppice/steps/op.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"
#include "coppice/store/stored_ensemble.hpp"
#include "steps/ops.hpp"

namespace coppice {
namespace {

void add_op(std::vector<Op>& known, Op op) {
  if (std::any_of(known.begin(), known.end(),
                  [&](const Op& other) { return other.name == op.name; })) {
    throw UsageError(fmt::format("there is an op {} already", in_quotes(op.name)));
  }
  if (op.effect == Op::Effect::table) {
    op.options.push_back({"name", Option::Form::text, op.name, "the name of the table"});
  }
  known.push_back(std::move(op));
}

std::vector<Op>& known_ops() {
  static std::vector<Op> known = [] {
    std::vector<Op> built_in;
    for (Op& op : built_in_ops()) {
      add_op(built_in, std::move(op));
    }
    return built_in;
  }();
  return known;
}

void check_table_name(const Options& options) {
  constexpr std::size_t kLongest = 200;
  const std::string name = options.text("name");
  if (is_reserved_table(name)) {
    options.fail("name", fmt::format("every result has its own '{}'; choose another name", name));
  }
  if (name.empty() || name.size() > kLongest || name.starts_with('.') ||
      name.find('/') != std::string::npos || printable(name) != name) {
    options.fail("name", fmt::format("a table's name has 1 to {} printable characters, no slash "
                                     "and no leading dot",
                                     kLongest));
  }
}

}  // namespace

const std::vector<Op>& ops() { return known_ops(); }

void register_op(Op op) { add_op(known_ops(), std::move(op)); }

const Op& op_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Op& op : ops()) {
    if (op.name == name) {
      return op;
    }
    names.emplace_back(op.name);
  }
  throw UsageError(unknown_name("op", name, names));
}

void Step::run(Workspace& workspace) const {
  options.blaming("", [&] { work(workspace); });
  if (effect == Op::Effect::ensemble) {
    workspace.statistics_are_stale = true;
  } else if (table() == "stats") {
    workspace.make_statistics = work;
    workspace.statistics_are_stale = false;
  }
}

std::vector<std::string> Step::tables() const {
  std::vector<std::string> names(effect == Op::Effect::table ? 1 : 0, table());
  for (const std::string_view ending : more_tables) {
    names.push_back(table().append(ending));
  }
  return names;
}

Step make_step(const Setting& table, const std::string& file) {
  Setting head{.line = table.line};
  Setting rest{.line = table.line};
  for (const Setting& setting : table.items) {
    (lowered(setting.key) == "op" ? head : rest).items.push_back(setting);
  }
  constexpr Option kOp{"op", Option::Form::text, Option::kRequired,
                       "what the step does; `coppice run --help` lists the ops"};
  const Options naming({&kOp, 1}, head, file);
  const Op& op = naming.blaming("op", [&]() -> const Op& { return op_named(naming.text("op")); });

  Step step{std::string(op.name), op.effect, Options(op.options, rest, file), {}, op.more_tables};
  if (op.effect == Op::Effect::table) {
    check_table_name(step.options);
  }
  step.work = step.options.blaming("", [&] { return op.prepare(step.options); });
  return step;
}

Step make_step(std::string_view op, std::string_view toml) {
  try {
    Setting table = parse_toml(toml);
    table.items.push_back(Setting::of_text("op", std::string(op)));
    return make_step(table);
  } catch (const InputError& error) {
    throw UsageError(
        fmt::format("the options of '{}', line {}, {}", op, error.line(), error.what()));
  }
}

}  // namespace coppice
