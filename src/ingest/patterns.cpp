#include "ingest/patterns.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestList = std::size_t{16} << 30U;

bool is_there(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// A name with wildcards is a glob, unless a file has that very name.
std::pair<std::vector<std::string>, Reach> paths_of(std::string_view text,
                                                    const std::string& folder) {
  const std::string path = path_from(folder, text);
  if (text.find_first_of("*?[{") == std::string_view::npos || is_there(path)) {
    return {{path}, Reach::named};
  }
  return {matching_paths(path_from(without_wildcards(folder), text)), Reach::globbed};
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.size() > 2 && (line[0] == '"' || line[0] == '\'') && line.back() == line[0]) {
      lines.push_back(line.substr(1, line.size() - 2));
    } else if (!line.empty() && line[0] != '#') {
      lines.push_back(line);
    }
  }
  return lines;
}

/// Lists are typed beside their files, and also made by `find` somewhere else entirely.
std::string folder_of_list(const std::string& list, std::span<const std::string_view> lines) {
  if (list == "/dev/stdin" || list.starts_with("/dev/fd/")) {
    return "";
  }
  std::string beside(folder_of(list));
  for (const std::string_view line : lines) {
    if (beside.empty() || line.starts_with('/') || line.starts_with("~/")) {
      continue;
    }
    const auto first_match = [&](const std::string& folder) {
      const std::vector<std::string> paths = paths_of(line, folder).first;
      return !paths.empty() && is_there(paths[0]) ? paths[0] : "";
    };
    const std::string there = first_match(beside);
    const std::string here = first_match("");
    std::error_code ignored;
    if (!there.empty() && !here.empty() && !fs::equivalent(there, here, ignored)) {
      throw InputError(fmt::format(
          "{} exists both beside the list and in the working folder; use absolute paths",
          in_quotes(line)));
    }
    if (!there.empty() || !here.empty()) {
      return there.empty() ? "" : beside;
    }
  }
  return beside;
}

}  // namespace

std::vector<Entry> expand_inputs(std::span<const Input> inputs, Leftovers& leftovers) {
  std::vector<Entry> entries;
  for (const Input& input : inputs) {
    const auto add = [&](std::string_view text, const std::string& folder) {
      auto [paths, reach] = paths_of(text, folder);
      if (paths.empty()) {
        leftovers.rejected.push_back({std::string(text), 0, "no file matches this pattern"});
        leftovers.unreachable.add(std::string(text));
      }
      for (std::string& path : paths) {
        entries.push_back({.path = std::move(path), .reach = reach, .group = input.group});
      }
    };
    if (!input.text.starts_with('@')) {
      add(input.text, input.folder);
      continue;
    }
    const std::string list = path_from(input.folder, input.text.substr(1));
    try {
      const std::string text = read_text(list, kLongestList);
      const std::vector<std::string_view> lines = lines_of(text);
      const std::string folder = folder_of_list(list, lines);
      for (const std::string_view line : lines) {
        add(line, folder);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("the list {}: {}", printable(list), error.what()));
    }
  }
  return entries;
}

}  // namespace coppice
