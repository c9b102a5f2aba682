#include "cli/generate_command.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/error.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/generate.hpp"
#include "coppice/parallel/team.hpp"

namespace coppice {
namespace {

constexpr const char* kFooter =
    R"(Successive profiles sweep all combinations of --ranks, --sizes and --metadata, the first changing
fastest, and then repeat. Times follow the ranks, the problem size and the keys algorithm, compiler
and tuning. A profile depends on the options and its number alone: the same command gives the same
bytes anywhere.

Examples:
  coppice generate archive --profiles 10000
  coppice generate archive --profiles 100 --first 10000             (extends that archive)
  coppice generate suite --profiles 2000 --shape kernels
  coppice generate sparse --profiles 5000 --metrics 1000 --metrics-per-profile 4
  coppice generate deep --profiles 100 --nodes 100000 --missing 0
  coppice generate nightly --profiles 200 --program solver --ranks 16 --interval 86400 \
      --slow precondition=1.05@120)";

struct GenerateArguments {
  Recipe recipe;
  ArchivePart part;
  std::string folder;
  std::vector<std::string> keys;
  std::vector<std::string> slowdowns;
};

Recipe::Key parse_key(const std::string& text) {
  std::size_t end = text.find('=');
  if (end == std::string::npos) {
    throw UsageError("--metadata takes KEY=VALUE[,VALUE]..., not " + in_quotes(text));
  }
  Recipe::Key key{.name = text.substr(0, end)};
  while (end != std::string::npos) {
    const std::size_t start = end + 1;
    end = text.find(',', start);
    key.values.push_back(text.substr(start, end - start));
  }
  return key;
}

Recipe::Slowdown parse_slowdown(std::string_view text) {
  if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
    const std::string_view effect = text.substr(equals + 1);
    const std::size_t at = effect.find('@');
    const auto factor = parse_real(effect.substr(0, at));
    const auto first = parse_natural(at == std::string_view::npos ? "0" : effect.substr(at + 1));
    if (factor && first) {
      return {std::string(text.substr(0, equals)), *factor, *first};
    }
  }
  throw UsageError("--slow takes REGION=FACTOR[@FIRST], not " + in_quotes(text));
}

void generate(GenerateArguments arguments) {
  for (const std::string& key : arguments.keys) {
    arguments.recipe.metadata.push_back(parse_key(key));
  }
  for (const std::string& slowdown : arguments.slowdowns) {
    arguments.recipe.slowdowns.push_back(parse_slowdown(slowdown));
  }
  arguments.part.folder = arguments.folder;
  const std::uint64_t bytes =
      generate_archive(Generator(arguments.recipe), arguments.part, Team().for_each);
  log_info(fmt::format("generated {} ({:.2f} MB) in {}", counted(arguments.part.count, "profile"),
                       static_cast<double>(bytes) / 1e6, printable(arguments.folder)));
}

}  // namespace

void add_generate_command(CLI::App& app, Command& chosen) {
  const auto arguments = std::make_shared<GenerateArguments>();
  CLI::App* command = app.add_subcommand("generate", "Write an archive of synthetic profiles");
  command->footer(kFooter);
  command->callback([arguments, &chosen] {
    chosen = [arguments](const Communicator& ranks) {
      ranks.on_root([&] { generate(*arguments); });
      return kDone;
    };
  });
  // Each use of an option takes one word, so that FOLDER may stand anywhere.
  const auto add = [command](const char* name, const char* type, auto& value, const char* help) {
    return command->add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };

  ArchivePart& part = arguments->part;
  Recipe& recipe = arguments->recipe;
  add("FOLDER", "", arguments->folder, "Where to write the .cali files")->required();
  add("--profiles", "N", part.count, "How many to write")->required();
  add("--first", "N", part.first, "The first one's number, to extend an archive (default 0)");
  add("--seed", "N", recipe.seed, "Chooses the noise, not the tree or its laws (default 1)");
  add("--shape", "NAME", recipe.shape,
      "spot (times over all ranks; default), ranks (a record for each) or kernels");
  add("--program", "NAME", recipe.program,
      "Whose tree and metadata: sort (default), solver or kernels (default for that shape)");
  add("--nodes", "N", recipe.nodes, "Cut or grow the program's tree to this size");
  add("--metrics", "N", recipe.metrics, "Add this many counters to the shape's metrics");
  add("--metrics-per-profile", "N", recipe.metrics_per_profile,
      "How many of those counters each profile has (default all)");
  add("--ranks", "N,...", recipe.ranks, "Numbers of ranks (key jobsize)")->delimiter(',');
  add("--sizes", "N,...", recipe.sizes, "Problem sizes (key problem_size)")->delimiter(',');
  add("--metadata", "KEY=VALUE,...", arguments->keys, "Add a key, or replace its values");
  add("--slow", "REGION=FACTOR[@FIRST]", arguments->slowdowns,
      "Slow a region and all below it, from profile FIRST on");
  add("--noise", "X", recipe.noise, "Relative deviation of a region's own time (default 0.02)");
  add("--drift", "X", recipe.drift,
      "Correlation of that noise from one profile to the next (default 0)");
  add("--spikes", "P", recipe.spikes, "Chance that a region takes 1.5 to 3 times as long");
  add("--missing", "P", recipe.missing,
      "Chance that a leaf or a minor key is absent (default 0.2 for sort, else 0)");
  add("--interval", "SECONDS", recipe.interval_seconds, "Time between launches (default 60)");
  add("--per-folder", "N", recipe.per_folder,
      "Profiles in each sub-folder; 0 for no sub-folders (default 1000)");
  command->add_flag("--force", part.overwrite, "Replace different files of the same names");
}

}  // namespace coppice
