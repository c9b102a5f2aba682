#include "cli/python_commands.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

namespace fs = std::filesystem;

struct PythonCommand {
  const char* name;
  const char* summary;
  const char* operands;
};

constexpr std::array<PythonCommand, 2> kCommands{{
    {"plot", "Draw a figure from a result", "KIND RESULT.h5 -o FIGURE.svg|png|pdf"},
    {"report", "Write a result as one HTML page", "RESULT.h5 -o REPORT.html"},
}};

/// Where python/coppice/_launch.py says whether its interpreter will do.
constexpr int kVerdictDescriptor = 3;

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value == nullptr ? "" : value;
}

fs::path find_launcher() {
  std::error_code ignored;
  const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const char* place : {COPPICE_INSTALLED_PYTHON, "../python"}) {
    fs::path launcher = (folder / place / "coppice/_launch.py").lexically_normal();
    if (!folder.empty() && fs::exists(launcher, ignored)) {
      return launcher;
    }
  }
  throw Error(fmt::format(
      "the Python package is not in {}; install it with `cmake --install`, or install the folder "
      "python/ with pip and run `python3 -m coppice`",
      printable((folder / COPPICE_INSTALLED_PYTHON).lexically_normal().string())));
}

/// The first on the path may be one, such as pyenv's, that does not see the system's packages.
std::vector<std::string> interpreters() {
  if (const std::string chosen = variable("COPPICE_PYTHON"); !chosen.empty()) {
    return {chosen};
  }
  std::vector<std::string> found;
  std::istringstream folders(variable("PATH") + ":/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    // Only the folder is resolved: a virtual environment's python3 is a link to another.
    std::error_code failure;
    const std::string program = fs::canonical(folder, failure) / "python3";
    if (!failure && access(program.c_str(), X_OK) == 0 &&
        std::find(found.begin(), found.end(), program) == found.end()) {
      found.push_back(program);
    }
  }
  return found;
}

struct Attempt {
  std::string verdict;  ///< "ready", or why the interpreter will not do.
  int status = 0;       ///< As `waitpid` gives it.
};

Attempt run_python(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& word) { return word.data(); });
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error("cannot start Python: " + system_reason());
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], kVerdictDescriptor);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  Attempt attempt;
  if (failure != 0) {
    attempt.verdict = "cannot be run: " + std::generic_category().message(failure);
  } else {
    std::array<char, 512> verdict{};
    const ssize_t size = TEMP_FAILURE_RETRY(read(ends[0], verdict.data(), verdict.size()));
    attempt.verdict = size > 0 ? std::string(verdict.data(), size) : "does not start";
    TEMP_FAILURE_RETRY(waitpid(child, &attempt.status, 0));
  }
  close(ends[0]);
  return attempt;
}

ExitStatus hand_over(const std::vector<std::string>& arguments) {
  // If the caller ignores this signal, the exit status of a child would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  const std::string launcher = find_launcher();
  std::string tried;
  for (const std::string& interpreter : interpreters()) {
    std::vector<std::string> words{interpreter, launcher};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const Attempt attempt = run_python(std::move(words));
    if (attempt.verdict != "ready") {
      tried += fmt::format("{}{} {}", tried.empty() ? "" : "; ", interpreter, attempt.verdict);
    } else if (WIFEXITED(attempt.status)) {
      return static_cast<ExitStatus>(WEXITSTATUS(attempt.status));
    } else {
      throw Error(fmt::format("Python was ended by signal {}", WTERMSIG(attempt.status)));
    }
  }
  throw Error(fmt::format(
      "`coppice {}` needs Python 3.10 or later with h5py, matplotlib and Jinja2, but {}. Run `apt "
      "install python3-h5py python3-jinja2 python3-matplotlib python3-pandas` or `conda install -c "
      "conda-forge h5py jinja2 matplotlib-base pandas`, or name an interpreter in COPPICE_PYTHON",
      arguments[0], tried.empty() ? "there is no python3" : printable(tried)));
}

}  // namespace

void add_python_commands(CLI::App& app) {
  for (const auto& [name, summary, operands] : kCommands) {
    app.add_subcommand(name, summary)
        ->footer(fmt::format("coppice {0} {1}\nIt needs Python; `coppice {0} --help` says more.",
                             name, operands));
  }
}

Command python_command(std::span<char*> words) {
  const auto is_named = [&](const auto& command) {
    return std::string_view(words[1]) == command.name;
  };
  if (words.size() < 2 || std::none_of(kCommands.begin(), kCommands.end(), is_named)) {
    return nullptr;
  }
  return [arguments =
              std::vector<std::string>(words.begin() + 1, words.end())](const Communicator& ranks) {
    ExitStatus status = kDone;
    ranks.on_root([&] { status = hand_over(arguments); });
    return status;
  };
}

}  // namespace coppice
