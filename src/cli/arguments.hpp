#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "coppice/ingest/input.hpp"
#include "coppice/parallel/communicator.hpp"
#include "coppice/store/text_table.hpp"

namespace coppice {

enum ExitStatus : int {
  kDone = 0,
  kFailed = 1,
  kWrongUsage = 2,
  kSomeRejected = 3,
  kRegression = 4,
};

enum class VerdictFormat : std::uint8_t { text, csv, json, markdown, junit };

/// The flags of `compare`. The numbers stay text, for the step to check.
struct Comparison {
  std::optional<std::string> base, now;
  std::string alpha, min_change, min_difference;
  std::vector<std::string> higher_is_better, lower_is_better;
  VerdictFormat format = VerdictFormat::text;
};

/// The command line. Each command uses some of it.
struct Arguments {
  std::string command_line;

  std::vector<std::string> inputs;
  ReadOptions read;
  std::optional<OnError> on_error;
  unsigned threads = 0;
  bool quiet = false;

  std::string output;
  bool compress = false;
  bool force = false;
  bool update = false;
  bool prune = false;
  std::string part;

  std::string job;
  std::vector<std::string> assignments;
  bool check = false;

  std::vector<std::string> conditions;
  std::vector<std::string> queries;
  std::optional<std::string> query_mode;

  std::vector<std::string> metrics;
  std::vector<std::string> statistics;
  std::vector<std::string> by;
  std::string over_ranks;

  std::string table = "stats";
  TextOptions text;

  std::string metric;
  std::string statistic = "median";
  std::optional<unsigned> depth;
  std::string color = "auto";

  Comparison comparison;

  std::size_t exporter = 0;
  std::string profile;
  std::vector<std::string> parameters;

  double seconds = 20;
  std::string instructions;

  std::string topic;
};

/// Collective.
using Command = std::function<ExitStatus(const Communicator&)>;

/// What the command line asks for, be it help. Throws UsageError.
Command parse_arguments(int count, char** words);

}  // namespace coppice
