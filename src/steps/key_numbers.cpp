#include "coppice/steps/key_numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/date.hpp"
#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

std::optional<double> date_in(std::string_view text) {
  const std::optional<Period> date = parse_date(trimmed(text));
  return date ? std::optional(static_cast<double>(date->first)) : std::nullopt;
}

/// The number of each entry of a key's dictionary; NaN if it has none.
std::vector<double> numbers_of_entries(const Column& key, bool has_dates) {
  const Dictionary& entries = key.dictionary();
  std::vector<double> numbers(entries.size(), NAN);
  Mask is_used(entries.size());
  for (const Cell cell : key.cells()) {
    is_used[cell.id()] = 1;
  }
  for (Code code = 0; code < entries.size(); ++code) {
    if (is_used[code] != 0) {
      const std::optional<double> number = parse_real(trimmed(entries.text(code)));
      numbers[code] = number ? *number : date_in(entries.text(code)).value_or(NAN);
      has_dates |= entries.kind(code) == Kind::date || (!number && !std::isnan(numbers[code]));
    }
  }
  // Among dates, digits that spell one are not seconds.
  for (Code code = 0; code < entries.size(); ++code) {
    if (has_dates && entries.kind(code) != Kind::date) {
      const std::optional<std::int64_t> date = parse_compact_date(entries.text(code));
      numbers[code] = date ? static_cast<double>(*date) : numbers[code];
    }
    numbers[code] = std::isfinite(numbers[code]) ? numbers[code] : NAN;
  }
  return numbers;
}

}  // namespace

Buffer<double> key_numbers(const Workspace& workspace, std::string_view key) {
  const Column column = workspace.ranks().all_gather(metadata_named(workspace.ensemble, key));
  const std::vector<double> of_entry = numbers_of_entries(column, key == "launchdate");
  Buffer<double> numbers(column.size(), NAN);
  std::size_t usable = 0;
  std::string example;
  for (std::size_t index = 0; index < column.count(); ++index) {
    const Cell cell = column.cells()[index];
    numbers[column.row_of(index)] = of_entry[cell.id()];
    if (!std::isnan(of_entry[cell.id()])) {
      ++usable;
    } else if (example.empty()) {
      const std::string text = column.text_of(cell);
      example =
          "; " + (looks_like_date(text) ? why_not_a_date(text) : "one has " + in_quotes(text));
    }
  }
  if (usable == 0) {
    throw UsageError(
        fmt::format("the key {} is a number or a date in no profile{}", in_quotes(key), example));
  }
  if (usable < numbers.size() && workspace.ranks().is_root()) {
    log_warning(fmt::format("left out {} without a number or a date as {}{}",
                            counted(numbers.size() - usable, "profile"), in_quotes(key), example));
  }
  return numbers;
}

KeyPoints::KeyPoints(const Options& options, std::string_view option, const Workspace& workspace)
    : point_of(workspace.ensemble.all_profiles, kNone) {
  for (const std::string& key : options.texts(option)) {
    numbers.push_back(options.blaming(option, [&] { return key_numbers(workspace, key); }));
  }
  Buffer<ProfileId> order = identity_order(point_of.size());
  for (const Buffer<double>& key : numbers) {
    std::erase_if(order, [&](ProfileId profile) { return std::isnan(key[profile]); });
  }
  const auto is_before = [&](ProfileId left, ProfileId right) {
    for (const Buffer<double>& key : numbers) {
      if (key[left] != key[right]) {
        return key[left] < key[right];
      }
    }
    return false;
  };
  std::sort(order.begin(), order.end(), is_before);
  std::uint32_t point = 0;
  for (std::size_t at = 0; at < order.size(); ++at) {
    point += at > 0 && is_before(order[at - 1], order[at]) ? 1 : 0;
    point_of[order[at]] = point;
  }
}

}  // namespace coppice
