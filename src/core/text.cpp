#include "coppice/core/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <numeric>
#include <vector>

namespace coppice {
namespace {

template <class Integer>
std::optional<Integer> parse_whole(std::string_view text) {
  Integer value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

std::string escaped(std::string_view bytes, bool escape_controls) {
  namespace utf = boost::locale::utf;
  if (std::all_of(bytes.begin(), bytes.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(bytes);
  }
  std::string text;
  for (const auto* at = bytes.begin(); at != bytes.end();) {
    const auto* next = at;
    const utf::code_point point = utf::utf_traits<char>::decode(next, bytes.end());
    const bool is_control = point < 0x20 || (point >= 0x7F && point < 0xA0);
    if (point != utf::illegal && point != utf::incomplete && !(escape_controls && is_control)) {
      text.append(at, next);
      at = next;
    } else {
      text += *at == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(*at));
      ++at;
    }
  }
  return text;
}

/// Swapping two neighbours counts as one edit: it is the commonest slip.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> costs(right.size() + 1);
  std::iota(costs.begin(), costs.end(), std::size_t{0});
  std::vector<std::size_t> last = costs;
  std::vector<std::size_t> before_last = costs;
  for (std::size_t row = 1; row <= left.size(); ++row) {
    std::swap(before_last, last);
    std::swap(last, costs);
    costs[0] = row;
    for (std::size_t at = 1; at <= right.size(); ++at) {
      const std::size_t replace = last[at - 1] + (left[row - 1] == right[at - 1] ? 0 : 1);
      costs[at] = std::min({replace, last[at] + 1, costs[at - 1] + 1});
      if (row > 1 && at > 1 && left[row - 1] == right[at - 2] && left[row - 2] == right[at - 1]) {
        costs[at] = std::min(costs[at], before_last[at - 2] + 1);
      }
    }
  }
  return costs.back();
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  return result.ec != std::errc::invalid_argument && result.ptr == end ? std::optional(value)
                                                                       : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::optional<std::uint64_t> parse_natural(std::string_view text) {
  return parse_whole<std::uint64_t>(text);
}

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

std::string valid_utf8(std::string_view bytes) { return escaped(bytes, false); }

std::string printable(std::string_view bytes) { return escaped(bytes, true); }

std::string in_quotes(std::string_view bytes) {
  constexpr std::size_t kLongest = 80;
  return "'" + printable(bytes.substr(0, kLongest)) + (bytes.size() > kLongest ? "...'" : "'");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string unknown_name(std::string_view what, std::string_view name,
                         std::span<const std::string> known) {
  constexpr std::size_t kMostListed = 12;
  constexpr std::size_t kLongestCompared = 200;
  const std::string message = fmt::format("unknown {} {}", what, in_quotes(name));
  const std::string wanted = lowered(name.substr(0, kLongestCompared));
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(2, wanted.size() / 2) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(wanted, lowered(candidate));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) {
    return fmt::format("{}; did you mean {}?", message, in_quotes(*nearest));
  }
  if (known.empty()) {
    return message + "; there are none";
  }
  std::vector<std::string> listed;
  for (const std::string& candidate : known.first(std::min(known.size(), kMostListed))) {
    listed.push_back(in_quotes(candidate));
  }
  const std::size_t rest = known.size() - listed.size();
  return fmt::format("{}; choose from {}{}", message, fmt::join(listed, ", "),
                     rest > 0 ? fmt::format(" and {} more", rest) : "");
}

}  // namespace coppice
