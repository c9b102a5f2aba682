#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/generate_command.hpp"
#include "cli/help.hpp"
#include "cli/python_commands.hpp"
#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/core/version.hpp"
#include "coppice/formats/export.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

constexpr const char* kOverview = R"(Examples:
  coppice aggregate archive -o result.h5
  mpirun -n 64 coppice aggregate archive -o result.h5
  coppice run job.toml archive -o result.h5
  coppice tree result.h5
  coppice table result.h5 --name metadata --format csv

Exit status: 0 done; 1 failed, nothing written; 2 wrong usage; 3 done, but some inputs were rejected;
4 done, and a regression was found.)";

/// Words as a shell would need them typed.
std::string shell_words(std::span<char*> words) {
  constexpr std::size_t kLongest = 16384;
  std::string line;
  for (const std::string_view word : words) {
    if (line.size() > kLongest) {
      return line + " ...";
    }
    const bool is_plain =
        !word.empty() && lowered(word).find_first_not_of(
                             "abcdefghijklmnopqrstuvwxyz0123456789_-+=.,/:@") == std::string::npos;
    line.append(line.empty() ? "" : " ").append(is_plain ? "" : "'");
    for (const char letter : word) {
      line += letter == '\'' ? "'\\''" : std::string(1, letter);
    }
    line += is_plain ? "" : "'";
  }
  return line;
}

/// An option whose value is one of some words; `take` gets the word's index.
CLI::Option* add_choice(CLI::App& app, const std::string& name,
                        const std::vector<std::string>& words, const std::string& help,
                        const std::function<void(std::size_t)>& take) {
  const auto choose = [=](const std::string& word) {
    const auto found = std::find(words.begin(), words.end(), lowered(word));
    if (found == words.end()) {
      throw UsageError(unknown_name("value of " + name + ",", word, words));
    }
    take(found - words.begin());
  };
  return app.add_option_function<std::string>(name, choose, help)
      ->type_name(CLI::detail::join(words, "|"));
}

/// An option that may be given several times, with one value each.
CLI::Option* add_repeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                          const std::string& type, const std::string& help) {
  const auto take = [&values](const std::string& value) { values.push_back(value); };
  // Unlike a list option, this leaves a value such as [a,b] in one piece.
  return app.add_option_function<std::string>(name, take, help)
      ->trigger_on_parse()
      ->type_name(type);
}

/// Keeps the lines of a footer, which CLI11 2.5 and later would fill as a paragraph.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    const std::string footer = app->get_footer();
    return help + (footer.empty() ? "" : "\n\n" + footer) + "\n";
  }
};

class Parser {
 public:
  Parser() {
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.footer(kOverview);
    app_.set_version_flag("--version", "coppice " + std::string(version()));
    app_.require_subcommand(0, 1);
    add_aggregate();
    add_run();
    add_info();
    add_tree();
    add_table();
    add_compare();
    add_python_commands(app_);
    add_export();
    add_machine();
    add_generate_command(app_, command_);
    add_help();
  }

  Command parse(int count, char** words) {
    if (Command command = python_command({words, static_cast<std::size_t>(count)})) {
      return command;
    }
    arguments_->command_line = shell_words({words, static_cast<std::size_t>(count)});
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      names.push_back(command->get_name());
    }
    if (count > 1 && words[1][0] != '-' && std::count(names.begin(), names.end(), words[1]) == 0) {
      throw UsageError(unknown_name("command", words[1], names));
    }
    try {
      app_.parse(count, words);
    } catch (const CLI::CallForVersion& version) {
      return printing(version.what() + std::string("\n"), kDone);
    } catch (const CLI::Success&) {
      return printing(app_.help(), kDone);
    } catch (const CLI::ParseError& error) {
      const std::string command =
          count > 1 && words[1][0] != '-' ? words[1] + std::string(" ") : "";
      throw UsageError(printable(error.what()) + "; see coppice " + command + "--help");
    }
    if (arguments_->quiet) {
      quieten_log();
    }
    return command_ ? command_ : printing(app_.help(), kWrongUsage);
  }

 private:
  static Command printing(const std::string& text, ExitStatus status) {
    return [=](const Communicator& ranks) {
      if (ranks.is_root()) {
        (status == kDone ? std::cout : std::cerr) << text;
      }
      return status;
    };
  }

  CLI::App& add_command(const std::string& name, const std::string& summary,
                        const std::string& footer,
                        ExitStatus (*work)(const Arguments&, const Communicator&)) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer(footer);
    command.callback([this, work] {
      command_ = [arguments = arguments_, work](const Communicator& ranks) {
        return work(*arguments, ranks);
      };
    });
    return command;
  }

  void add_threads(CLI::App& command) {
    command
        .add_option("--threads", arguments_->threads,
                    "Threads of each rank (default: its share of the cores)")
        ->check(CLI::Range(1, 1024));
  }

  CLI::Option* add_inputs(CLI::App& command) {
    Arguments& arguments = *arguments_;
    add_choice(command, "--on-error", {"report", "skip", "fail"},
               "After a rejected file: exit with 3 (default), exit with 0, or stop",
               [&](std::size_t index) { arguments.on_error = static_cast<OnError>(index); });
    add_choice(command, "--input-format", format_names(),
               "The format of every file (default: told by its content)",
               [&](std::size_t index) { arguments.read.format = formats()[index].name; })
        ->type_name("FORMAT");
    command.add_flag("--allow-no-globals", arguments.read.allow_no_globals,
                     "Accept Caliper files without a globals record");
    command.add_flag("--prefer-regions", arguments.read.prefer_regions,
                     "Build the tree from regions where a file also has sampled stacks");
    add_threads(command);
    command.add_flag("-q,--quiet", arguments.quiet, "Log only warnings and errors");
    return command
        .add_option("INPUT", arguments.inputs,
                    "Files, folders, quoted globs, @LIST, tar or zip archives, or results")
        ->type_name("");
  }

  void add_force(CLI::App& command) {
    command.add_flag("--force", arguments_->force,
                     "Overwrite a result even if it holds profiles that exist nowhere else");
  }

  void add_selection(CLI::App& command) {
    add_repeated(command, "--where", arguments_->conditions, "EXPR",
                 "Keep the profiles whose metadata meets a condition");
    add_repeated(command, "--query", arguments_->queries, "QUERY",
                 "Keep the nodes that match a Hatchet query");
    command
        .add_option_function<std::string>(
            "--query-mode", [this](const std::string& mode) { arguments_->query_mode = mode; },
            "Whether all of a node's rows must pass a test, or any (default: all)")
        ->type_name("all|any");
  }

  void add_raw(CLI::App& command) {
    command.add_flag("--raw", arguments_->text.raw,
                     "In CSV, do not guard text that a spreadsheet would evaluate");
  }

  void add_over_ranks(CLI::App& command) {
    command
        .add_option("--over-ranks", arguments_->over_ranks,
                    "How a profile's ranks become one value (default: mean)")
        ->type_name("mean|sum|min|max");
  }

  void add_statistics(CLI::App& command) {
    add_repeated(command, "--metric", arguments_->metrics, "NAME",
                 "A metric for the statistics (default: all); may be repeated");
    command
        .add_option("--stats", arguments_->statistics,
                    "Statistics, or any percentile pNN "
                    "(default: count,min,max,sum,mean,median,var,std,p25,p75)")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST");
    add_repeated(command, "--by", arguments_->by, "KEY",
                 "A metadata key to group the statistics by; may be repeated");
    add_over_ranks(command);
  }

  void add_aggregate() {
    CLI::App& command = add_command("aggregate", "Turn profiles into an HDF5 result", R"(Examples:
  coppice aggregate archive -o result.h5
  coppice aggregate 'runs/**/*.cali' --metric 'Avg time/rank' --stats mean,p95 --by compiler -o result.h5
  coppice aggregate archive -o archive.h5 --update
  coppice aggregate january.h5 february.h5 @new-files.txt -o winter.h5)",
                                    aggregate_command);
    command.add_option("-o,--output", arguments_->output, "The result")
        ->required()
        ->type_name("RESULT.h5");
    add_statistics(command);
    CLI::Option* update =
        command.add_flag("--update", arguments_->update,
                         "Add new and changed files to the result, and keep all that it holds");
    command
        .add_flag("--prune", arguments_->prune, "Drop the profiles whose files are gone or changed")
        ->needs(update);
    command
        .add_option("--part", arguments_->part,
                    "Only read one of N parts of the files, for a later merge; 1/N is the first")
        ->type_name("I/N")
        ->excludes(update);
    add_force(command);
    command.add_flag("--compress", arguments_->compress, "Deflate the result's columns");
    add_selection(command);
    add_inputs(command)->required();
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run a job file", "", run_command);
    command.footer([] {
      return "Ops (`coppice help OP` describes one):\n" + list_of_ops() + R"(
Examples:
  coppice run job.toml --check
  coppice run job.toml archive -o result.h5 --set since=2024-01-01)";
    });
    command.add_option("JOB", arguments_->job, "A TOML file")->required()->type_name("");
    command.add_option("-o,--output", arguments_->output, "Replaces the job's output")
        ->type_name("RESULT.h5");
    add_repeated(command, "--set", arguments_->assignments, "NAME=VALUE",
                 "Fills ${NAME} in the job; may be repeated");
    add_force(command);
    command.add_flag("--check", arguments_->check,
                     "Check the job and print its plan; read no profile");
    add_inputs(command)->description("Replaces the job's inputs");
  }

  void add_machine() {
    CLI::App& command = add_command(
        "machine", "Measure a machine's ceilings for the op roofline",
        R"(Run it on an idle compute node, with all the cores that your program would use.

Examples:
  coppice machine -o node.toml
  srun -N 1 -n 1 --exclusive --cpu-bind=none coppice machine -o node.toml)",
        machine_command);
    command.add_option("-o,--output", arguments_->output, "The machine file (default: print it)")
        ->type_name("MACHINE.toml");
    command.add_flag("--force", arguments_->force, "Replace a file of that name");
    command.add_option("--seconds", arguments_->seconds, "How long to measure (default: 20)")
        ->check(CLI::Range(0.01, 3600.0));
    command
        .add_option("--instructions", arguments_->instructions,
                    "avx512, avx, sse2, sve or neon (default: the widest that runs here)")
        ->type_name("NAME");
    add_threads(command);
  }

  void add_help() {
    CLI::App& command =
        *app_.add_subcommand("help", "Describe a command, an op, statistics or expressions");
    command
        .add_option("TOPIC", arguments_->topic,
                    "A command, an op, steps, statistics or expressions")
        ->type_name("");
    command.callback([this] {
      const std::string& topic = arguments_->topic;
      const std::vector<CLI::App*> named =
          app_.get_subcommands([&](CLI::App* other) { return other->get_name() == topic; });
      // An op and a command may share a name; then both are shown.
      const bool is_op =
          std::any_of(ops().begin(), ops().end(), [&](const Op& op) { return op.name == topic; });
      std::string text = named.empty() ? "" : named[0]->help("coppice") + (is_op ? "\n" : "");
      if (topic.empty()) {
        text = app_.get_formatter()->make_help(&app_, "coppice", CLI::AppFormatMode::Normal);
      } else if (named.empty() || is_op) {
        text += help_on(topic);
      }
      command_ = printing(text, kDone);
    });
  }

  void add_info() {
    CLI::App& command = add_command("info", "Show what profiles or a result hold", R"(Examples:
  coppice info archive
  coppice info result.h5)",
                                    info_command);
    add_selection(command);
    add_inputs(command)->required();
  }

  void add_tree() {
    CLI::App& command = add_command("tree", "Show the call tree with one statistic", R"(Examples:
  coppice tree result.h5
  coppice tree archive --metric 'Total time' --stat max --depth 2)",
                                    tree_command);
    command.add_option("--metric", arguments_->metric, "The metric (default: inclusive time)")
        ->type_name("NAME");
    command.add_option("--stat", arguments_->statistic, "The statistic (default: median)")
        ->type_name("NAME");
    command
        .add_option_function<unsigned>(
            "--depth", [this](unsigned depth) { arguments_->depth = depth; },
            "The deepest level shown; roots are level 0")
        ->check(CLI::Range(0U, kMaxDepth));
    command.add_option("--color", arguments_->color, "Colour by value (default: on a terminal)")
        ->check(CLI::IsMember({"auto", "always", "never"}));
    add_over_ranks(command);
    add_selection(command);
    add_inputs(command)->required();
  }

  void add_table() {
    CLI::App& command = add_command("table", "Print one table", R"(Examples:
  coppice table result.h5
  coppice table result.h5 --name perf --format csv > perf.csv
  coppice table archive --metric 'Total time' --stats mean,std --by jobsize --format json)",
                                    table_command);
    command
        .add_option("--name", arguments_->table,
                    "stats (default), perf, metadata, or another that `coppice info` lists")
        ->type_name("TABLE");
    add_choice(
        command, "--format", {"text", "csv", "json"}, "(default: text)",
        [this](std::size_t index) { arguments_->text.format = static_cast<TextFormat>(index); });
    add_raw(command);
    add_statistics(command);
    add_selection(command);
    add_inputs(command)->required();
  }

  void add_compare() {
    CLI::App& command =
        add_command("compare", "Find what got slower from BASE to NEW", R"help(Examples:
  coppice compare baseline candidate
  coppice compare archive.h5 tonight --by jobsize --format junit > report.xml
  coppice compare all.h5 all.h5 --base "compiler == 'gcc'" --new "compiler == 'clang'"

Exits with 4 if there is a regression.)help",
                    compare_command);
    Comparison& flags = arguments_->comparison;
    const auto add = [&](const char* name, const char* type, auto& value, const char* help) {
      command
          .add_option_function<std::string>(
              name, [&value](const std::string& text) { value = text; }, help)
          ->type_name(type);
    };
    add_repeated(command, "--metric", arguments_->metrics, "NAME",
                 "A metric to compare (default: inclusive time); may be repeated");
    add_repeated(command, "--by", arguments_->by, "KEY",
                 "Compare only runs that agree in this metadata key; may be repeated");
    add("--base", "EXPR", flags.base, "Take only these profiles of BASE");
    add("--new", "EXPR", flags.now, "Take only these profiles of NEW");
    add("--alpha", "P", flags.alpha, "Bounds the chance of any false alarm (default: 0.05)");
    add("--min-change", "X", flags.min_change,
        "The least relative change that counts (default: 0.03)");
    add("--min-difference", "X", flags.min_difference,
        "The least difference, in the metric's unit (default: 10 microseconds for times)");
    add_repeated(command, "--higher-is-better", flags.higher_is_better, "NAME",
                 "A metric whose fall is a regression");
    add_repeated(command, "--lower-is-better", flags.lower_is_better, "NAME",
                 "A metric whose rise is one, whatever its name and unit suggest");
    add_choice(command, "--format", {"text", "csv", "json", "markdown", "junit"}, "(default: text)",
               [&flags](std::size_t index) { flags.format = static_cast<VerdictFormat>(index); });
    add_raw(command);
    add_over_ranks(command);
    add_selection(command);
    add_inputs(command)->required()->expected(2)->description(
        "BASE and NEW: each a file, folder, quoted glob, @LIST or result");
  }

  void add_export() {
    CLI::App& command = add_command("export", "Write profiles for another tool", R"(Examples:
  coppice export result.h5 --format thicket-json -o ensemble.json
  coppice export archive --format folded --stat max -o slowest.folded
  coppice export archive --format extrap --parameter jobsize -o scaling.jsonl)",
                                    export_command);
    std::vector<std::string> names;
    for (const Exporter& exporter : exporters()) {
      names.emplace_back(exporter.name);
    }
    add_choice(command, "--format", names, "What to write", [this](std::size_t index) {
      arguments_->exporter = index;
    })->required();
    command.add_option("-o,--output", arguments_->output, "The file")
        ->required()
        ->type_name("FILE");
    add_repeated(command, "--metric", arguments_->metrics, "NAME",
                 "A metric (default: all, or time where the format holds one); may be repeated");
    command
        .add_option_function<std::string>(
            "--stat", [this](const std::string& name) { arguments_->statistics = {name}; },
            "The statistic over the profiles, where the format holds one tree (default: mean)")
        ->type_name("NAME");
    command.add_option("--profile", arguments_->profile, "Only this profile, by its path's end")
        ->type_name("FILE");
    add_repeated(command, "--parameter", arguments_->parameters, "KEY",
                 "For extrap: a numeric metadata key to model over; may be repeated");
    command.add_flag("--force", arguments_->force, "Overwrite even an input or a result");
    add_over_ranks(command);
    add_selection(command);
    add_inputs(command)->required();
  }

  CLI::App app_{"coppice turns archives of performance profiles into HDF5 results.", "coppice"};
  std::shared_ptr<Arguments> arguments_ = std::make_shared<Arguments>();
  Command command_;
};

}  // namespace

Command parse_arguments(int count, char** words) { return Parser().parse(count, words); }

}  // namespace coppice
