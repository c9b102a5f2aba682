#include "coppice/model/units.hpp"

#include <array>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

struct KnownUnit {
  std::string_view spellings;  // Each between blanks.
  std::string_view base;
  double numerator;
  double denominator;
};

constexpr std::array<KnownUnit, 21> kUnits{{
    {" s sec secs second seconds ", "sec", 1, 1},
    {" ms msec millisecond milliseconds ", "sec", 1, 1e3},
    {" us usec µs μs microsecond microseconds ", "sec", 1, 1e6},
    {" ns nsec nanosecond nanoseconds ", "sec", 1, 1e9},
    {" min minute minutes ", "sec", 60, 1},
    {" h hour hours ", "sec", 3600, 1},
    {" B byte bytes ", "byte", 1, 1},
    {" kB KB kbyte kilobytes ", "byte", 1e3, 1},
    {" MB mbyte megabytes ", "byte", 1e6, 1},
    {" GB gbyte gigabytes ", "byte", 1e9, 1},
    {" TB tbyte terabytes ", "byte", 1e12, 1},
    {" kib ", "byte", 0x1p10, 1},
    {" mib ", "byte", 0x1p20, 1},
    {" gib ", "byte", 0x1p30, 1},
    {" tib ", "byte", 0x1p40, 1},
    {" flop ", "FLOP", 1, 1},
    {" kflop ", "FLOP", 1e3, 1},
    {" mflop ", "FLOP", 1e6, 1},
    {" gflop ", "FLOP", 1e9, 1},
    {" tflop ", "FLOP", 1e12, 1},
    {" count counts ", "", 1, 1},
}};

Unit simple_unit(std::string_view spelling) {
  const std::string exact = " " + std::string(trimmed(spelling)) + " ";
  const std::string lower = lowered(exact);
  const bool is_one_word = exact.find(' ', 1) == exact.size() - 1;
  for (const KnownUnit& unit : kUnits) {
    // Spellings with capitals match only exactly: Mb is not MB.
    if (is_one_word && (unit.spellings.find(exact) != std::string_view::npos ||
                        unit.spellings.find(lower) != std::string_view::npos)) {
      return {std::string(unit.base), unit.numerator, unit.denominator};
    }
  }
  return {std::string(spelling)};
}

}  // namespace

Unit parse_unit(std::string_view spelling) {
  const std::size_t slash = spelling.find('/');
  if (slash == std::string_view::npos) {
    return simple_unit(spelling);
  }
  const Unit over = simple_unit(spelling.substr(0, slash));
  const Unit under = simple_unit(spelling.substr(slash + 1));
  return {(over.base.empty() ? "1" : over.base) + "/" + under.base,
          over.numerator * under.denominator, over.denominator * under.numerator};
}

}  // namespace coppice
