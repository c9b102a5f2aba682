#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "machine/machine_files.hpp"

namespace coppice {
namespace {

void sort_ceilings(std::vector<Ceiling>& ceilings) {
  std::stable_sort(ceilings.begin(), ceilings.end(), [](const Ceiling& left, const Ceiling& right) {
    return left.rate > right.rate;
  });
}

Machine in_order(Machine machine) {
  if (machine.compute[kDouble].empty() && machine.compute[kSingle].empty()) {
    throw InputError("it gives no GFLOP/s in double or single precision");
  }
  if (machine.memory.empty()) {
    throw InputError("it gives no memory bandwidth");
  }
  std::size_t count = 0;
  for (std::vector<Ceiling>& ceilings : machine.compute) {
    sort_ceilings(ceilings);
    count += ceilings.size();
  }
  std::set<std::string> levels;
  for (MemoryLevel& level : machine.memory) {
    if (!levels.insert(lowered(level.name)).second) {
      throw InputError("two levels of memory are called " + in_quotes(level.name));
    }
    sort_ceilings(level.ceilings);
    count += level.ceilings.size();
  }
  if (count > kMostCeilings) {
    throw InputError(fmt::format("it has more than the limit of {} ceilings", kMostCeilings));
  }
  std::stable_sort(machine.memory.begin(), machine.memory.end(),
                   [](const MemoryLevel& left, const MemoryLevel& right) {
                     return left.ceilings[0].rate > right.ceilings[0].rate;
                   });
  return machine;
}

}  // namespace

Ceiling make_ceiling(std::string_view name, std::string_view rate, std::uint64_t line) {
  if (trimmed(name).empty() || name.find('\0') != std::string_view::npos) {
    throw InputError(in_quotes(name) + " is no name for a ceiling", line);
  }
  const std::optional<double> number = parse_real(trimmed(rate));
  if (!number || !std::isfinite(*number) || *number <= 0) {
    throw InputError(fmt::format("{} is {}; it must be a positive number with a decimal point and "
                                 "no unit, in GFLOP/s or GB/s",
                                 in_quotes(name), in_quotes(rate)),
                     line);
  }
  return {std::string(trimmed(name)), *number};
}

void add_by_name(Machine& machine, Ceiling ceiling, Precision usual) {
  std::string words = " " + lowered(ceiling.name) + " ";
  std::replace_if(
      words.begin(), words.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      ' ');
  const auto says = [&](std::initializer_list<std::string_view> marks) {
    return std::any_of(marks.begin(), marks.end(),
                       [&](std::string_view mark) { return words.find(mark) != words.npos; });
  };
  if (!says({"fp16", "bf16", "fp8", " hp ", "half", "tensor", " tc "})) {
    const Precision stated = says({"fp64", " dp ", "double"})   ? kDouble
                             : says({"fp32", " sp ", "single"}) ? kSingle
                                                                : usual;
    machine.compute[stated].push_back(std::move(ceiling));
  }
}

Machine parse_machine(std::string_view text, bool specified) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start != std::string_view::npos && text[start] == '{') {
    return in_order(parse_ert_machine(text, specified));
  }
  if (specified) {
    throw InputError("only ERT's JSON has specified figures beside the measured ones");
  }
  return in_order(is_nersc_machine(text) ? parse_nersc_machine(text) : parse_toml_machine(text));
}

}  // namespace coppice
