// The format of Valgrind's callgrind and cachegrind, and of Xdebug: chapter 3 of the Valgrind
// Technical Documentation.

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "coppice/core/text.hpp"
#include "formats/call_graph.hpp"
#include "formats/decimal.hpp"
#include "formats/id_map.hpp"
#include "formats/plain_reader.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

constexpr std::size_t kMostEvents = 64;

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

/// Takes the first word off the text; empty if there is none.
inline std::string_view take_word(std::string_view& text) {
  const char* first = text.begin();
  while (first != text.end() && is_blank(*first)) {
    ++first;
  }
  const char* last = first;
  while (last != text.end() && !is_blank(*last)) {
    ++last;
  }
  text = {last, text.end()};
  return {first, last};
}

/// The length of the key in `key=value` or `key: value`; 0 if the line is neither.
std::size_t key_length(std::string_view line) {
  std::size_t length = 0;
  while (length < line.size() && line[length] >= 'a' && line[length] <= 'z') {
    ++length;
  }
  return length < line.size() && (line[length] == '=' || line[length] == ':') ? length : 0;
}

/// Names of one kind, where `(7) name` defines a short form and `(7)` uses it.
class Names {
 public:
  /// Without `must_exist`, a short form that is not defined is its own name.
  Code code_of(std::string_view text, const TextLines& lines, bool must_exist = true) {
    text = trimmed(text);
    const std::size_t close = text.starts_with('(') ? text.find(')') : std::string_view::npos;
    const auto id =
        close == std::string_view::npos ? std::nullopt : parse_natural(text.substr(1, close - 1));
    if (!id) {
      return names_.intern(text);
    }
    if (close + 1 < text.size()) {
      return codes_[*id] = names_.intern(trimmed(text.substr(close + 1)));
    }
    if (const Code code = codes_.find(*id); code != kNone) {
      return code;
    }
    if (must_exist) {
      lines.fail("the short name " + in_quotes(text) + " is not defined");
    }
    return names_.intern(text);
  }

  std::string_view text(Code code) const { return names_.text(code); }

 private:
  Dictionary names_;
  IdMap codes_;
};

class Callgrind {
 public:
  Callgrind(ProfileDraft& draft, std::string_view text) : draft_(draft), lines_(text) {}

  void read() {
    for (std::string_view line; lines_.next(line);) {
      const std::size_t key = key_length(line);
      if (key > 0 && line[key] == '=') {
        read_specification(line.substr(0, key), line.substr(key + 1));
      } else if (key > 0) {
        read_header(line.substr(0, key), trimmed(line.substr(key + 1)));
      } else if (is_cost_line(line)) {
        read_own_cost(line);
      } else if (!line.starts_with('#') && !trimmed(line).empty()) {
        lines_.fail(in_quotes(line) + " is no line of a callgrind profile");
      }
    }
    if (function_ == kNone && has_totals_) {
      throw InputError("nothing was collected; was the instrumentation off?", lines_.number());
    }
    if (function_ == kNone || sums_.empty()) {
      lines_.fail("there is no function or no event");
    }
    if (!has_totals_ && (is_valgrinds_ || is_cachegrinds())) {
      lines_.fail(is_valgrinds_ ? "the line 'totals:' is missing"
                                : "the line 'summary:' is missing");
    }
    graph_.write(draft_);
  }

 private:
  using Home = std::pair<Code, Code>;  // The object and the source file.
  struct Function {
    Home home;
    CallGraph::Id id = kNone;
  };

  static bool is_cost_line(std::string_view line) {
    const char first = line.empty() ? '\0' : line[0];
    return (first >= '0' && first <= '9') || first == '+' || first == '-' || first == '*';
  }

  /// cachegrind alone describes its caches and names no creator. It ends with its summary.
  bool is_cachegrinds() const { return has_description_ && !has_creator_; }

  void read_header(std::string_view key, std::string_view value) {
    if (key == "events") {
      read_events(value);
    } else if (key == "positions") {
      for (positions_ = 0; !take_word(value).empty();) {
        ++positions_;
      }
    } else if (key == "totals" || (key == "summary" && is_cachegrinds() && function_ != kNone)) {
      check_totals(value);
    } else if (key == "desc") {
      has_description_ |= value.starts_with("I1 cache:");
    } else if (key == "pid" || key == "thread" || key == "part") {
      draft_.set_metadata("callgrind." + std::string(key), value,
                          parse_integer(value) ? Kind::integer : Kind::string);
    } else if (key == "cmd" || key == "creator") {
      draft_.set_metadata(key, value);
      has_creator_ |= key == "creator";
      is_valgrinds_ |= key == "creator" && value.starts_with("callgrind-");
    }
  }

  /// Each part of a file says them again.
  void read_events(std::string_view names) {
    if (!sums_.empty()) {
      if (names != events_) {
        throw InputError("its parts count different events; split it", lines_.number());
      }
      return;
    }
    events_ = names;
    for (std::string_view name; !(name = take_word(names)).empty(); sums_.push_back(0)) {
      if (sums_.size() == kMostEvents) {
        throw InputError(fmt::format("it has more than the limit of {} events", kMostEvents),
                         lines_.number());
      }
      graph_.of_functions.add_column(metric(amount(name, "", Scope::exclusive)), Type::integer);
      graph_.of_calls.add_column(metric(level(fmt::format("{} (call)", name), "", Combine::sum)),
                                 Type::integer);
    }
    if (sums_.empty()) {
      lines_.fail("no event is named");
    }
    graph_.of_functions.add_column(metric(amount("calls", "", Scope::exclusive)), Type::integer);
    graph_.of_calls.add_column(metric(level("calls (call)", "", Combine::sum)), Type::integer);
  }

  MetricId metric(const Metric& described) { return draft_.metric(described, Type::integer); }

  void read_specification(std::string_view key, std::string_view value) {
    if (key == "fn") {
      function_ = function_of({object_, file_}, function_names_.code_of(value, lines_));
      has_cost_ = false;
    } else if (key == "cfn") {
      callee_name_ = function_names_.code_of(value, lines_);
    } else if (key == "calls") {
      read_call(value);
    } else if (key == "ob" || key == "cob") {
      (key == "ob" ? object_ : callee_object_) = object_names_.code_of(value, lines_, false);
    } else if (key == "jfn") {
      function_names_.code_of(value, lines_);
    } else if (key == "fl" || key == "fi" || key == "fe") {
      file_ = file_of(value);
    } else if (key == "cfi" || key == "cfl") {
      callee_file_ = file_of(value);
    } else if (key == "jfi") {
      file_of(value);
    } else if (key != "jump" && key != "jcnd") {
      lines_.fail(in_quotes(key) + " is no key of a callgrind profile");
    }
  }

  /// Static functions differ only by their files. Other writers may leave out that of a callee.
  Code file_of(std::string_view text) {
    return is_valgrinds_ ? file_names_.code_of(text, lines_, false) : kNone;
  }

  CallGraph::Id function_of(Home home, Code name) {
    first_called_.resize(std::max<std::size_t>(first_called_.size(), name + 1));
    Function& first = first_called_[name];
    first.home = first.id == kNone ? home : first.home;
    CallGraph::Id& id =
        first.home == home ? first.id : namesakes_.try_emplace({name, home}, kNone).first->second;
    if (id == kNone) {
      id = graph_.add_function(function_names_.text(name));
    }
    return id;
  }

  /// The line after `calls=` has the cost of the call, which is not the caller's own.
  void read_call(std::string_view value) {
    const std::int64_t count = number(take_word(value));
    std::string_view line;
    if (callee_name_ == kNone || !lines_.next(line) || !is_cost_line(line)) {
      lines_.fail("a call lacks its function or its cost");
    }
    read_costs(line);
    const Code object = std::exchange(callee_object_, kNone);
    const Code file = std::exchange(callee_file_, kNone);
    const CallGraph::Id callee = function_of(
        {object == kNone ? object_ : object, file == kNone ? file_ : file}, callee_name_);
    const CallGraph::Id call = graph_.call(function_, callee);
    graph_.of_calls.add_counts(call, {costs_.data(), sums_.size()});
    graph_.of_calls.add(call, sums_.size(), Cell::of_integer(count));
    graph_.of_functions.add(callee, sums_.size(), Cell::of_integer(count));
  }

  void read_own_cost(std::string_view line) {
    const std::size_t given = read_costs(line);
    // The first line of a function also sets the costs that it leaves out, to zero.
    graph_.of_functions.add_counts(
        function_, {costs_.data(), std::exchange(has_cost_, true) ? given : sums_.size()});
    for (std::size_t event = 0; event < given; ++event) {
      sums_[event] += static_cast<std::uint64_t>(costs_[event]);
    }
  }

  std::size_t read_costs(std::string_view line) {
    if (function_ == kNone || sums_.empty()) {
      lines_.fail("a cost comes before 'events:' or 'fn='");
    }
    for (std::size_t position = 0; position < positions_; ++position) {
      if (take_word(line).empty()) {
        lines_.fail("a cost lacks its position");
      }
    }
    has_totals_ = false;
    return read_numbers(line);
  }

  /// Returns how many there are. Those left out at the end are zero.
  std::size_t read_numbers(std::string_view words) {
    std::size_t count = 0;
    for (std::string_view word; !(word = take_word(words)).empty(); ++count) {
      if (count == sums_.size()) {
        lines_.fail("there are more costs than events");
      }
      // A header precedes every cost, so the bytes before the word may be loaded.
      std::uint64_t plain = 0;
      costs_[count] = decimal::parse_digits(word.begin(), word.end(), plain)
                          ? static_cast<std::int64_t>(plain)
                          : number(word);
    }
    std::fill(costs_.data() + count, costs_.data() + sums_.size(), 0);
    return count;
  }

  /// The format has no negative numbers, but Xdebug writes them for memory that is freed.
  std::int64_t number(std::string_view word) const {
    const bool is_hex = word.starts_with("0x");
    std::int64_t value = 0;
    const auto result = is_hex ? std::from_chars(word.begin() + 2, word.end(), value, 16)
                               : std::from_chars(word.begin(), word.end(), value);
    if (result.ec != std::errc{} || result.ptr != word.end()) {
      lines_.fail(in_quotes(word) + " stands for a cost, which must be a plain number");
    }
    return value;
  }

  void check_totals(std::string_view totals) {
    read_numbers(totals);
    for (std::size_t event = 0; event < sums_.size(); ++event) {
      const auto sum = static_cast<std::int64_t>(std::exchange(sums_[event], 0));
      if (sum != costs_[event]) {
        lines_.fail(fmt::format("the costs add up to {}, not {}", sum, costs_[event]));
      }
    }
    has_totals_ = true;
  }

  ProfileDraft& draft_;
  TextLines lines_;
  CallGraph graph_;
  Names object_names_;
  Names file_names_;
  Names function_names_;
  std::vector<Function> first_called_;                        // For each name.
  std::map<std::pair<Code, Home>, CallGraph::Id> namesakes_;  // The others.
  std::string_view events_;
  std::vector<std::uint64_t> sums_;  // Of each event, since the last totals.
  std::array<std::int64_t, kMostEvents> costs_{};
  std::size_t positions_ = 1;
  Code object_ = kNone;
  Code file_ = kNone;
  Code callee_object_ = kNone;
  Code callee_file_ = kNone;
  Code callee_name_ = kNone;
  CallGraph::Id function_ = kNone;
  bool has_cost_ = false;  // Since `fn=`.
  bool has_description_ = false;
  bool has_creator_ = false;
  bool is_valgrinds_ = false;  // Written by callgrind itself.
  bool has_totals_ = false;
};

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Callgrind(draft, bytes).read();
  draft.finish(origin, hash_bytes(bytes));
}

/// Without the first line, which is optional: a header that names events, and then a body.
bool recognises(std::string_view head) {
  if (head.starts_with("# callgrind format")) {
    return true;
  }
  bool has_events = false;
  TextLines lines(head);
  for (std::string_view line; lines.next(line);) {
    const std::size_t key = key_length(line);
    if (key > 0 && line[key] == '=') {
      return has_events &&
             (line.starts_with("fl=") || line.starts_with("fn=") || line.starts_with("ob="));
    }
    if (key == 0 && !line.empty() && !line.starts_with('#')) {
      return false;
    }
    has_events = has_events || line.starts_with("events:");
  }
  return false;
}

}  // namespace

Format callgrind_format() { return {"callgrind", ".callgrind", recognises, plain_reader<read>}; }

}  // namespace coppice
