#include "coppice/ingest/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

constexpr std::size_t kMostExamples = 5;

/// Keeps the least names, so that the choice does not depend on who met which.
void add_example(std::vector<std::string>& examples, const std::string& name) {
  const auto place = std::lower_bound(examples.begin(), examples.end(), name);
  if (place == examples.end() || *place != name) {
    examples.insert(place, name);
    examples.resize(std::min(examples.size(), kMostExamples));
  }
}

}  // namespace

std::string Rejection::message() const {
  return fmt::format("{}{}: {}", printable(path), line > 0 ? fmt::format(":{}", line) : "",
                     printable(cause));
}

void Tally::add(const std::string& name) {
  ++count;
  add_example(examples, name);
}

void Tally::add(const Tally& other) {
  count += other.count;
  for (const std::string& name : other.examples) {
    add_example(examples, name);
  }
}

std::string Tally::listed() const {
  const bool has_more = examples.size() == kMostExamples && count > kMostExamples;
  return printable(fmt::format("{}{}", fmt::join(examples, ", "),
                               has_more ? fmt::format(" and {} more", count - kMostExamples) : ""));
}

void Leftovers::add(Leftovers other) {
  std::move(other.rejected.begin(), other.rejected.end(), std::back_inserter(rejected));
  skipped.add(other.skipped);
  repeated.add(other.repeated);
  unreachable.add(other.unreachable);
}

}  // namespace coppice
