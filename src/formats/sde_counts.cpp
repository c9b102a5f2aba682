#include "formats/sde_counts.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// The number that is all the rest of the key, if it has this start.
std::optional<double> size_after(std::string_view key, std::string_view start) {
  const auto size = key.starts_with(start) ? parse_natural(key.substr(start.size())) : std::nullopt;
  return size > 0U ? std::optional(static_cast<double>(*size)) : std::nullopt;
}

/// Instructions that may be FMAs, and what each then adds to an end of the range.
struct Candidates {
  double gain;
  double count;
};

/// The gain of the first `fused` of them.
double gain_of(const std::vector<Candidates>& candidates, double fused) {
  double total = 0;
  for (const auto& [gain, count] : candidates) {
    const double taken = std::clamp(count, 0.0, fused);
    total += gain * taken;
    fused -= taken;
  }
  return total;
}

}  // namespace

void SdeCounts::add(std::string_view key, double count) {
  constexpr std::string_view kMaskedEnding = "_masked";
  const bool is_masked = key.ends_with(kMaskedEnding);
  const std::string_view stem = key.substr(0, key.size() - (is_masked ? kMaskedEnding.size() : 0));
  if (key == "*total") {
    instructions += count;
  } else if (const auto read = size_after(key, "*mem-read-")) {
    bytes_read += *read * count;
  } else if (const auto written = size_after(key, "*mem-write-")) {
    bytes_written += *written * count;
  } else if (const auto doubles = size_after(stem, "*elements_fp_double_")) {
    widths_[0][*doubles][is_masked ? kMasked : kPlain] += count;
  } else if (const auto singles = size_after(stem, "*elements_fp_single_")) {
    widths_[1][*singles][is_masked ? kMasked : kPlain] += count;
  } else if (key.starts_with("VFMADD") || key.starts_with("VFMSUB") || key.starts_with("VFNMADD") ||
             key.starts_with("VFNMSUB")) {
    add_fused(key, count);
  }
}

void SdeCounts::add_fused(std::string_view key, double count) {
  const std::string_view opcode = key.substr(0, key.find('_'));
  const bool is_single = opcode.ends_with('S');
  if (!is_single && !opcode.ends_with('D')) {
    return;  // Half precision.
  }
  const std::string_view first_operand = key.substr(opcode.size(), 4);
  const double bytes = first_operand == "_XMM"   ? 16
                       : first_operand == "_YMM" ? 32
                       : first_operand == "_ZMM" ? 64
                                                 : 0;
  const bool is_scalar = opcode[opcode.size() - 2] == 'S';
  widths_[is_single ? 1 : 0][is_scalar ? 1 : bytes / (is_single ? 4 : 8)][kFused] += count;
}

void SdeCounts::add(const SdeCounts& other, double factor) {
  instructions += factor * other.instructions;
  bytes_read += factor * other.bytes_read;
  bytes_written += factor * other.bytes_written;
  for (std::size_t precision = 0; precision < widths_.size(); ++precision) {
    for (const auto& [lanes, counts] : other.widths_[precision]) {
      for (std::size_t kind = 0; kind < counts.size(); ++kind) {
        widths_[precision][lanes][kind] += factor * counts[kind];
      }
    }
  }
}

SdeCounts::Range SdeCounts::flops(bool is_single) const {
  const double fewest_packed = is_single ? 4 : 2;
  Range range;
  double unplaced = 0;
  // Both in the order in which FMAs of unknown width are dealt to them.
  std::vector<Candidates> for_least{{0, 0}};
  std::vector<Candidates> for_most;
  for (const auto& [lanes, counts] : widths_[is_single ? 1 : 0]) {
    const double plain = counts[kPlain];
    const double fused = counts[kFused];
    if (lanes == 0) {
      unplaced = std::max(fused, 0.0);
      continue;
    }
    // More FMAs than instructions means masked ones that the file does not list.
    const double masked = std::max(counts[kMasked], fused - plain);
    range.least += lanes * (plain + std::max(fused - masked, 0.0));
    range.most += lanes * (plain + masked + fused);
    if (lanes >= fewest_packed) {
      for_least[0].count += masked;
      for_least.push_back({lanes, plain});
      for_most.insert(for_most.begin(), {lanes, plain + masked});
    }
  }
  for_most.push_back({2 * 4 * fewest_packed, unplaced});
  return {range.least + gain_of(for_least, unplaced), range.most + gain_of(for_most, unplaced)};
}

}  // namespace coppice
