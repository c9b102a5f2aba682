#include "coppice/formats/generate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <set>
#include <system_error>
#include <utility>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "formats/generate_program.hpp"
#include "formats/generate_run.hpp"
#include "formats/generate_shape.hpp"

namespace coppice {
namespace {

namespace fs = std::filesystem;

template <class Number>
void require_between(std::string_view what, Number value, double least, double most) {
  const auto real = static_cast<double>(value);
  if (std::isnan(real) || real < least || real > most) {
    throw UsageError(fmt::format("{} must be from {} to {}, not {}", what, least, most, value));
  }
}

void check_numbers(const Recipe& recipe) {
  require_between("the number of nodes", recipe.nodes.value_or(1), 1, 5e6);
  require_between("the number of metrics", recipe.metrics, 0, 1e5);
  require_between("the number of metrics per profile", recipe.metrics_per_profile.value_or(0), 0,
                  recipe.metrics);
  require_between("the noise", recipe.noise, 0, 1);
  require_between("the drift", recipe.drift, 0, 0.95);
  require_between("the chance of a spike", recipe.spikes, 0, 1);
  require_between("the chance of being missing", recipe.missing.value_or(0), 0, 1);
  for (const std::uint32_t ranks : recipe.ranks) {
    require_between("a number of ranks", ranks, 1, 1e6);
  }
  for (const std::uint64_t size : recipe.sizes) {
    require_between("a problem size", size, 1, 1e12);
  }
  for (const Recipe::Slowdown& slowdown : recipe.slowdowns) {
    require_between("the factor of a slowdown", slowdown.factor, 0.001, 1000);
  }
}

void check_keys(const Recipe& recipe) {
  std::set<std::string_view> names;
  for (const Recipe::Key& key : recipe.metadata) {
    const std::string subject = "the metadata key " + in_quotes(key.name);
    if (key.name.empty() || key.values.empty()) {
      throw UsageError(subject + " needs a name and at least one value");
    }
    if (synthetic::is_reserved_key(key.name)) {
      throw UsageError(subject + " is reserved; ranks and problem sizes have options of their own");
    }
    if (!names.insert(key.name).second) {
      throw UsageError(subject + " is given twice; list all of its values at once");
    }
    const auto has_control = [](std::string_view text) {
      return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && c != '\n'; });
    };
    if (has_control(key.name) || std::ranges::any_of(key.values, has_control)) {
      throw UsageError(subject + " has a control character, which a .cali file cannot hold");
    }
  }
}

void check_slowdowns(const Recipe& recipe, const synthetic::Program& program) {
  for (const Recipe::Slowdown& slowdown : recipe.slowdowns) {
    synthetic::entry_named(program.regions, "region", slowdown.region);
  }
}

/// A profile is built in memory, so its size has a limit.
void check_size(const Recipe& recipe, const synthetic::Program& program,
                const synthetic::Shape& shape) {
  const double ranks = std::ranges::max(program.ranks);
  if (shape.serial && ranks > 1) {
    throw UsageError(
        fmt::format("the shape {} is for runs on one rank; use --ranks 1 or another shape",
                    in_quotes(shape.name)));
  }
  const auto nodes = static_cast<double>(program.regions.size());
  const double counters = recipe.metrics_per_profile.value_or(recipe.metrics);
  require_between("nodes times ranks times (1 + metrics per profile)",
                  nodes * ranks * (1 + counters), 1, 1e8);
}

bool file_holds(const fs::path& path, const std::string& text) {
  std::error_code error;  // Also set for what is no regular file.
  if (fs::file_size(path, error) != text.size() || error) {
    return false;
  }
  std::string content(text.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  return file.read(content.data(), std::ssize(content)) && content == text;
}

[[noreturn]] void fail_to_write(const fs::path& path, const std::error_code& error) {
  throw OutputError(fmt::format("cannot write {}: {}", printable(path.string()), error.message()));
}

/// Never writes into a file that exists, nor through a link; leaves no partial file on failure.
void create_file(const fs::path& path, std::string_view text) {
  std::error_code error;
  std::FILE* file = std::fopen(path.c_str(), "wbx");
  if (file == nullptr && errno == ENOENT) {
    fs::create_directories(path.parent_path(), error);
    file = error ? nullptr : std::fopen(path.c_str(), "wbx");
  }
  if (file == nullptr) {
    fail_to_write(path, error ? error : std::error_code(errno, std::generic_category()));
  }
  std::setbuf(file, nullptr);
  const int write_error = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  const int close_error = std::fclose(file) == 0 ? 0 : errno;
  if (write_error != 0 || close_error != 0) {
    fs::remove(path, error);
    fail_to_write(path, {write_error != 0 ? write_error : close_error, std::generic_category()});
  }
}

bool is_taken(const fs::path& path) {
  std::error_code ignored;  // Writing will report it.
  return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace

struct Generator::Setup {
  Recipe recipe;
  const synthetic::Shape* shape;
  synthetic::Program program;
};

Generator::Generator(Recipe recipe) {
  const synthetic::Shape& shape = synthetic::shape_named(recipe.shape);
  check_numbers(recipe);
  check_keys(recipe);
  synthetic::Program program = synthetic::program_of(recipe);
  check_slowdowns(recipe, program);
  check_size(recipe, program, shape);
  setup_ = std::make_shared<Setup>(Setup{std::move(recipe), &shape, std::move(program)});
}

fs::path Generator::path(std::uint64_t profile) const {
  const std::uint32_t per_folder = setup_->recipe.per_folder;
  const std::string folder = per_folder == 0 ? "" : fmt::format("{:04}/", profile / per_folder);
  return fmt::format("{}run-{:07}.cali", folder, profile);
}

std::string Generator::text(std::uint64_t profile) const {
  const auto& [recipe, shape, program] = *setup_;
  return shape->write(program,
                      synthetic::simulate(recipe, program, profile, shape->ticks_per_second));
}

std::uint64_t generate_archive(const Generator& generator, const ArchivePart& part,
                               const ForEach& for_each) {
  if (part.folder.empty()) {
    throw UsageError("the name of the folder is empty; use . for the current one");
  }
  require_between("the first profile's number", part.first, 0, kMaxGeneratedProfiles - 1);
  require_between("the number of profiles", part.count, 1,
                  static_cast<double>(kMaxGeneratedProfiles - part.first));

  const bool folder_exists = is_taken(part.folder);
  if (folder_exists && !part.overwrite) {
    for (std::uint64_t profile = part.first; profile < part.first + part.count; ++profile) {
      const fs::path path = part.folder / generator.path(profile);
      if (is_taken(path) && !file_holds(path, generator.text(profile))) {
        throw OutputError(printable(path.string()) +
                          " exists and differs; choose another folder, add profiles after the "
                          "last with --first, or replace files with --force");
      }
    }
  }

  std::atomic<std::uint64_t> bytes = 0;
  for_each(part.count, [&](std::size_t item, unsigned /*worker*/) {
    const fs::path path = part.folder / generator.path(part.first + item);
    const std::string text = generator.text(part.first + item);
    bytes += text.size();
    if (folder_exists && file_holds(path, text)) {
      return;
    }
    if (part.overwrite) {
      std::error_code ignored;  // Writing will report it.
      fs::remove(path, ignored);
    }
    create_file(path, text);
  });
  return bytes;
}

}  // namespace coppice
