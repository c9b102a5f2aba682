#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/steps/options.hpp"
#include "coppice/steps/workspace.hpp"

namespace coppice {

/// A kind of step. Help, the checks of a job file and the work itself all come from it.
struct Op {
  enum class Effect : std::uint8_t {
    table,     ///< Only writes tables. It gains the option `name`, by default the op's own.
    ensemble,  ///< Changes the ensemble.
  };

  std::string_view name;
  std::string_view summary;  ///< One line.
  Effect effect;
  std::vector<Option> options;
  std::string_view details;  ///< Paragraphs for `coppice help`.
  std::string_view example;  ///< The keys of a step, as TOML.
  /// Checks all that can be checked without the profiles, and returns the work.
  std::function<Work(const Options&)> prepare;
  /// It also writes tables called after the first, with these endings.
  std::vector<std::string_view> more_tables;
};

/// The built-in ops, then those registered.
const std::vector<Op>& ops();
/// Throws UsageError, with the nearest match, if there is none.
const Op& op_named(std::string_view name);
/// Adds an op of the caller's own, on every rank alike. Not thread-safe. Its texts must last.
void register_op(Op op);

/// An op with its options, ready to run.
struct Step {
  std::string op;
  Op::Effect effect;
  Options options;
  Work work;
  std::vector<std::string_view> more_tables;

  /// Collective. Does the work; a UsageError from it says where the step stands.
  void run(Workspace& workspace) const;
  /// The name of the table that it writes; empty if its effect is on the ensemble.
  std::string table() const { return effect == Op::Effect::table ? options.text("name") : ""; }
  /// That table, and the others that it writes.
  std::vector<std::string> tables() const;
};

/// From a table with the key `op`. Throws UsageError.
Step make_step(const Setting& table, const std::string& file = "");
/// From the name of an op and its other keys as TOML.
Step make_step(std::string_view op, std::string_view toml);

}  // namespace coppice
