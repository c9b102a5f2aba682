#pragma once

#include <string>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {

/// What a run is to do. A job file, the flags of `aggregate` and a C++ job all make one.
struct Plan {
  std::vector<Input> inputs;
  /// For each `Input::group`, metadata that its profiles get.
  std::vector<std::vector<Setting>> labels;
  IngestOptions reading;
  std::vector<Step> steps;

  std::string output;  ///< Empty keeps the result in memory.
  bool compress = false;
  /// Overwrites a result even if it holds profiles that exist nowhere else.
  bool force = false;
  /// If not empty, the result holds no other tables.
  std::vector<std::string> only_tables;

  std::string command;  ///< For `/provenance`.

  /// Appends a step. Throws UsageError if it would overwrite an earlier step's table.
  void add(Step step);
  /// From the name of an op and its other keys as TOML.
  void add(std::string_view op, std::string_view toml = "") { add(make_step(op, toml)); }
};

/// Whether it has no input and needs none, for its analyses read files of their own.
bool is_self_contained(const Plan& plan);

/// The plan as the text of a job file.
std::string describe(const Plan& plan);

}  // namespace coppice
