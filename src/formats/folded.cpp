// Folded stacks, as flame graphs take them: `root;caller;leaf 12` on each line.

#include <algorithm>
#include <cctype>
#include <cmath>

#include "coppice/core/error.hpp"
#include "coppice/io/file.hpp"
#include "formats/plain_reader.hpp"
#include "formats/stacks.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// The next line that is not blank, without the blanks at its end.
bool next_filled(TextLines& lines, std::string_view& line) {
  while (lines.next(line)) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) {
      return true;
    }
  }
  return false;
}

struct Sample {
  std::string_view stack;
  Number weight;
};

std::optional<Sample> sample_in(std::string_view line) {
  const std::size_t blank = line.find_last_of(" \t");
  const auto weight = blank != kNowhere ? parse_number(line.substr(blank + 1)) : std::nullopt;
  if (!weight || weight->real() < 0 || !std::isfinite(weight->real())) {
    return std::nullopt;
  }
  return Sample{line.substr(0, blank), *weight};
}

/// Only the user can say that a number at the end of every stack belongs to a name.
template <bool is_format_named>
void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Stacks stacks;
  StackWeights weights("count");
  double outside = 0;
  bool has_two_counts = !is_format_named;
  const char* const zero_byte = bytes.data() + std::min(bytes.find('\0'), bytes.size());
  const bool has_returns = bytes.find('\r') != kNowhere;
  TextLines lines(without_byte_order_mark(bytes));
  for (std::string_view line; next_filled(lines, line);) {
    const std::optional<Sample> sample = sample_in(line);
    if (!sample || zero_byte < line.end()) {
      lines.fail(in_quotes(line) + " is not a stack, a blank and a count");
    }
    if (has_returns && line.find('\r') != kNowhere) {
      throw InputError("its lines end in CR alone; save it with LF or CRLF", lines.number());
    }
    has_two_counts = has_two_counts && sample_in(sample->stack);
    if (sample->stack.empty()) {
      outside += sample->weight.real();
      continue;
    }
    try {
      weights.add(stacks.add(sample->stack, ";"), sample->weight);
    } catch (const InputError& error) {
      throw InputError(error.what(), lines.number());
    }
  }
  if (stacks.parents().empty()) {
    throw InputError("it holds no stack", 1);
  }
  if (has_two_counts && lines.number() > 1) {
    throw InputError(
        "every line has two counts, as in a differential flame graph; read its two sources or, if "
        "the first belongs to the name, pass --input-format folded",
        1);
  }
  weights.write(draft, stacks.parents(), stacks.nodes(draft), {}, "");
  if (outside != 0) {
    draft.add_real(kNone, {}, draft.metric(amount("count", "", Scope::exclusive)), outside);
  }
  draft.finish(origin, hash_bytes(bytes));
}

/// As `12:30`, `[17]` or `2024-05-01` do, and the name `505.mcf_r` does not.
bool starts_with_time(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("[0123456789"), text.size());
  const std::size_t next = std::min(text.find_first_not_of("._", digits), text.size());
  return digits > 1 && (next == text.size() || std::isalpha(text[next] & 0x7F) == 0);
}

/// An option of a command, unless it is quoted, as py-spy quotes that of a process.
bool has_flag(std::string_view text) {
  const std::size_t dash = text.find(" -");
  return dash != kNowhere && !text.substr(dash).starts_with(" ->") &&
         std::ranges::count(text.substr(0, dash), '"') % 2 == 0;
}

/// The format has no mark, and logs too have lines that end in a number. So the first lines must
/// all be samples, and more of them must have frames than look like prose or a command, or start
/// with a time.
bool recognises(std::string_view head) {
  constexpr std::size_t kFirstLines = 10;
  constexpr std::size_t kMostLines = 1000;
  int merit = 0;
  TextLines lines(without_byte_order_mark(head));
  for (std::string_view line;
       lines.number() < (merit == 0 ? kMostLines : kFirstLines) && next_filled(lines, line);) {
    const std::optional<Sample> sample = sample_in(line);
    if (!sample || line.find('\0') != kNowhere) {
      return merit > 0 && lines.number() > 2 &&
             line.end() == head.end();  // The last line may be cut.
    }
    const std::string_view stack = sample->stack;
    const bool is_log = stack.find("; ") != kNowhere || stack.find(" ;") != kNowhere ||
                        has_flag(stack) || stack.ends_with(':') || stack.ends_with('=') ||
                        starts_with_time(stack);
    merit += is_log ? -1 : static_cast<int>(stack.find(';') != kNowhere);
  }
  return merit > 0;
}

/// A note can end in a number too. It seldom has three such lines, two of them from one root.
bool is_certain(std::string_view head) {
  constexpr std::size_t kMostLines = 1000;
  Dictionary roots;
  std::size_t samples = 0;
  TextLines lines(without_byte_order_mark(head));
  for (std::string_view line; samples < kMostLines && next_filled(lines, line);) {
    const std::optional<Sample> sample = sample_in(line);
    const std::string_view stack = sample ? sample->stack : line;
    roots.intern(stack.substr(0, stack.find(';')));
    if (++samples >= 3 && roots.size() < samples) {
      return true;
    }
  }
  constexpr std::size_t kManyLines = 10;
  return samples >= kManyLines || head.size() == kHeadSize;
}

}  // namespace

Format folded_format() {
  return {.name = "folded",
          .extension = ".folded",
          .recognises = recognises,
          .make_reader =
              [](EnsembleBuilder& builder, const ReadOptions& options) {
                return (options.format.empty() ? plain_reader<read<false>>
                                               : plain_reader<read<true>>)(builder, options);
              },
          .is_certain = is_certain};
}

}  // namespace coppice
