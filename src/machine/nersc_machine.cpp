// The data files of NERSC's roofline scripts: a keyword on each line, then numbers or quoted names.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "io/text_lines.hpp"
#include "machine/machine_files.hpp"

namespace coppice {
namespace {

constexpr std::array<std::string_view, 4> kKeywords{"memroofs", "mem_roof_names", "comproofs",
                                                    "comp_roof_names"};

std::string_view first_word(std::string_view line) {
  return line.substr(0, line.find_first_of(" \t'\""));
}

/// Quoted words may hold blanks and may touch each other.
std::vector<std::string_view> words_of(std::string_view rest, std::uint64_t line) {
  std::vector<std::string_view> words;
  while (!(rest = trimmed(rest)).empty() && rest[0] != '#') {
    if (rest[0] == '\'' || rest[0] == '"') {
      const std::size_t close = rest.find(rest[0], 1);
      if (close == std::string_view::npos) {
        throw InputError("a quote is never closed", line);
      }
      words.push_back(rest.substr(1, close - 1));
      rest.remove_prefix(close + 1);
    } else {
      rest.remove_prefix(words.emplace_back(first_word(rest)).size());
    }
  }
  return words;
}

struct Entry {
  std::vector<std::string_view> words;
  std::uint64_t line = 0;
};

std::vector<Ceiling> paired(std::map<std::string_view, Entry>& entries, std::size_t keyword) {
  const Entry& rates = entries[kKeywords[keyword]];
  const Entry& names = entries[kKeywords[keyword + 1]];
  if (rates.words.size() != names.words.size()) {
    throw InputError(fmt::format("{} has {}, but {} has {}", kKeywords[keyword],
                                 counted(rates.words.size(), "number"), kKeywords[keyword + 1],
                                 counted(names.words.size(), "name")),
                     std::max(rates.line, names.line));
  }
  std::vector<Ceiling> ceilings;
  for (std::size_t index = 0; index < rates.words.size(); ++index) {
    ceilings.push_back(make_ceiling(names.words[index], rates.words[index], rates.line));
  }
  return ceilings;
}

bool is_keyword(std::string_view word) {
  return std::find(kKeywords.begin(), kKeywords.end(), word) != kKeywords.end();
}

}  // namespace

bool is_nersc_machine(std::string_view text) {
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    if (is_keyword(first_word(trimmed(line)))) {
      return true;
    }
  }
  return false;
}

Machine parse_nersc_machine(std::string_view text) {
  std::map<std::string_view, Entry> entries;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    line = trimmed(line);
    if (line.find('\r') != std::string_view::npos) {
      throw InputError("the lines end in CR alone; save the file with LF or CRLF", lines.number());
    }
    const std::string_view keyword = first_word(line);
    if (!is_keyword(keyword)) {
      continue;
    }
    Entry entry{words_of(line.substr(keyword.size()), lines.number()), lines.number()};
    if (!entries.emplace(keyword, std::move(entry)).second) {
      throw InputError(fmt::format("{} stands here for a second time", keyword), lines.number());
    }
  }
  Machine machine;
  for (const Ceiling& ceiling : paired(entries, 0)) {
    machine.memory.push_back({ceiling.name, {ceiling}});
  }
  for (const Ceiling& ceiling : paired(entries, 2)) {
    add_by_name(machine, ceiling, kDouble);
  }
  return machine;
}

}  // namespace coppice
