#include "steps/portability/coverage.hpp"

#include <algorithm>
#include <filesystem>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/io/csv.hpp"
#include "coppice/io/file.hpp"
#include "coppice/io/json.hpp"

namespace coppice {
namespace {

using Pieces = std::vector<Coverage::Piece>;

std::uint32_t line_in(const Json& value) {
  return static_cast<std::uint32_t>(value.index(kNone, "lines"));
}

std::vector<std::uint32_t> numbers_in(const Json& list, std::size_t count) {
  std::vector<std::uint32_t> numbers;
  for (const Json& item : list.items()) {
    numbers.push_back(line_in(item));
  }
  if (numbers.size() != count || numbers[0] > numbers[1]) {
    list.fail(count == 2 ? "a range is [first, last]" : "a region is [first, last, lines]");
  }
  return numbers;
}

/// Regions are one if they are equal, and ranges of lines if they overlap.
Pieces as_set(const Pieces& sorted, bool are_ranges) {
  Pieces set;
  for (const Coverage::Piece& piece : sorted) {
    if (are_ranges && !set.empty() && set.back().file == piece.file &&
        piece.first <= set.back().last) {
      set.back().last = std::max(set.back().last, piece.last);
      set.back().weight = set.back().last - set.back().first + 1;
    } else if (set.empty() || set.back() != piece) {
      set.push_back(piece);
    }
  }
  return set;
}

double weight_of(const Pieces& pieces) {
  double weight = 0;
  for (const Coverage::Piece& piece : pieces) {
    weight += piece.weight;
  }
  return weight;
}

/// Jaccard's; two empty sets are alike.
double distance(const Pieces& left, const Pieces& right, bool are_ranges) {
  Pieces all(left.size() + right.size());
  std::merge(left.begin(), left.end(), right.begin(), right.end(), all.begin());
  const double either = weight_of(as_set(all, are_ranges));
  const double both = weight_of(left) + weight_of(right) - either;
  return either == 0 ? 0 : 1 - both / either;
}

}  // namespace

void Coverage::add(const std::string& key, std::string text) {
  Pieces& pieces = sets_[key];
  const auto add_file = [&](const Json& entry) {
    // The files carry no version: the keys tell the schema.
    const Json regions = entry.find("regions");
    const Json lines = entry.find("lines") ? entry.find("lines") : entry.find("used_lines");
    if (!regions && !lines) {
      entry.fail("a file's coverage needs 'used_lines', 'lines' or 'regions'");
    }
    (regions ? has_regions_ : has_lines_) = true;
    if (has_regions_ && has_lines_) {
      entry.fail(
          "regions and lines cannot be compared; write all coverage with one version of the tool");
    }
    const Code file = files_.intern(std::string(entry.at("file").string()) + '\0' +
                                    std::string(regions ? "" : entry.at("id").string()));
    for (const Json& region : regions.items()) {
      const auto numbers = numbers_in(region, 3);
      pieces.push_back({file, numbers[0], numbers[1], numbers[2]});
    }
    for (const Json& item : lines.items()) {
      const bool is_range = item.form() == Json::Form::array;
      const std::uint32_t first = is_range ? numbers_in(item, 2)[0] : line_in(item);
      const std::uint32_t last = is_range ? numbers_in(item, 2)[1] : first;
      pieces.push_back({file, first, last, last - first + 1});
    }
  };
  const std::size_t size = text.size();
  text.resize(size + FileReader::kPadding);
  JsonParser().read({text.data(), size}, [&](const Json& files) {
    for (const Json& entry : files.items()) {
      add_file(entry);
    }
  });
}

void Coverage::read(const std::string& path) {
  std::string file = path;
  std::uint64_t line = 0;
  try {
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) {
      for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
        if (entry.path().extension() == ".json" && !entry.path().stem().string().starts_with('.')) {
          file = entry.path();
          add(entry.path().stem(), read_text(file, kLongestCsv));
        }
      }
      return;
    }
    const CsvDocument csv(read_text(path, kLongestCsv), {{"coverage_key", "coverage"}});
    const Column& keys = csv.texts(csv.column("coverage_key"));
    const Column& texts = csv.texts(csv.column("coverage"));
    for (std::size_t row = 0; row < csv.rows(); ++row) {
      line = csv.line(row);
      if (!keys.at(row) || !texts.at(row)) {
        throw InputError("a row needs both a key and its coverage; write [] for none");
      }
      add(keys.text_of(*keys.at(row)), texts.text_of(*texts.at(row)));
    }
  } catch (const InputError& error) {
    throw UsageError(Rejection{file, line > 0 ? line : error.line(), error.what()}.message());
  }
}

double Coverage::divergence(std::span<const std::vector<std::string>> platforms) const {
  // Platforms often share their coverage, so each kind is compared once.
  std::map<std::vector<std::string>, double> kinds;
  for (const std::vector<std::string>& keys : platforms) {
    kinds[keys] += 1;
  }
  std::vector<std::pair<Pieces, double>> sets;
  double sum = 0;
  for (const auto& [keys, count] : kinds) {
    Pieces pieces;
    for (const std::string& key : keys) {
      const auto found = sets_.find(key);
      if (found == sets_.end()) {
        throw UsageError("there is no coverage for the key " + in_quotes(key));
      }
      pieces.insert(pieces.end(), found->second.begin(), found->second.end());
    }
    std::sort(pieces.begin(), pieces.end());
    pieces = as_set(pieces, has_lines_);
    for (const auto& [other, others] : sets) {
      sum += count * others * distance(pieces, other, has_lines_);
    }
    sets.emplace_back(std::move(pieces), count);
  }
  const auto count = static_cast<double>(platforms.size());
  return count < 2 ? 0 : sum / (count * (count - 1) / 2);
}

}  // namespace coppice
