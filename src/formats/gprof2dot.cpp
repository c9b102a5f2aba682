// The Graphviz files that gprof2dot writes: a statement on each line, with the values in labels.

#include "coppice/core/text.hpp"
#include "formats/call_graph.hpp"
#include "formats/plain_reader.hpp"
#include "io/text_lines.hpp"

namespace coppice {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// Takes a word, or a string in quotes, off the text; escapes stay. Nothing if it is not closed.
std::optional<std::string_view> take_id(std::string_view& text) {
  if (!text.starts_with('"')) {
    const auto* end = std::find_if(text.begin(), text.end(), [](char letter) {
      return letter == ' ' || letter == ',' || letter == '=' || letter == ']';
    });
    const std::string_view word(text.begin(), end);
    text.remove_prefix(word.size());
    return word;
  }
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') {
      const std::string_view quoted = text.substr(1, at - 1);
      text.remove_prefix(at + 1);
      return quoted;
    }
  }
  return std::nullopt;
}

bool take(std::string_view& text, std::string_view start) {
  const bool is_there = text.starts_with(start);
  text.remove_prefix(is_there ? start.size() : 0);
  return is_there;
}

/// Lines for a module, a name, `97.95%`, `(0.80%)` and `3×`; a call has no name or own share.
struct Label {
  std::string name;
  std::optional<double> total;
  std::optional<double> own;
  std::optional<std::int64_t> calls;

  void parse(std::string_view text) {
    name.clear();
    total = own = std::nullopt;
    calls = std::nullopt;
    while (!text.empty()) {
      std::size_t end = text.find('\\');
      while (end != kNowhere && text.substr(end, 2) != "\\n") {
        end = text.find('\\', end + 2);
      }
      parse_line(text.substr(0, end));
      text.remove_prefix(end == kNowhere ? text.size() : end + 2);
    }
  }

 private:
  void parse_line(std::string_view line) {
    constexpr std::string_view kTimes = "×";
    if (line.ends_with(kTimes)) {
      calls = parse_integer(line.substr(0, line.size() - kTimes.size()));
    } else if (line.starts_with('(') && line.ends_with("%)")) {
      own = parse_real(line.substr(1, line.size() - 3));
    } else if (const auto share = line.ends_with('%') ? parse_real(line.substr(0, line.size() - 1))
                                                      : std::nullopt) {
      total = share;
    } else if (!total && !own) {
      name.clear();
      for (std::size_t at = 0; at < line.size(); ++at) {
        at += line[at] == '\\' && at + 1 < line.size() ? 1 : 0;
        name += line[at];
      }
    }
  }
};

class Dot {
 public:
  Dot(ProfileDraft& draft, std::string_view text) : draft_(draft), lines_(text) {
    const auto add = [&](CallGraph::Values& values, const Metric& metric, Type type) {
      values.add_column(draft.metric(metric, type), type);
    };
    add(graph_.of_functions, amount("share", "%", Scope::exclusive), Type::real);
    add(graph_.of_functions, amount("calls", "", Scope::exclusive), Type::integer);
    add(graph_.of_functions, level("share (cumulative)", "%", Combine::sum), Type::real);
    add(graph_.of_calls, level("share (call)", "%", Combine::sum), Type::real);
    add(graph_.of_calls, level("calls (call)", "", Combine::sum), Type::integer);
  }

  void read() {
    std::string_view line;
    lines_.next(line);
    while (lines_.next(line) && trimmed(line) != "}") {
      read_statement(trimmed(line));
    }
    if (trimmed(line) != "}") {
      lines_.fail("the graph is not closed");
    }
    while (lines_.next(line)) {
      if (!trimmed(line).empty()) {
        lines_.fail("more follows the graph");
      }
    }
    for (const Call& call : calls_) {
      const CallGraph::Id caller = ids_.find(call.caller);
      const CallGraph::Id callee = ids_.find(call.callee);
      if (caller == kNone || callee == kNone) {
        throw InputError("a call joins functions that have no label; the file is damaged",
                         call.line);
      }
      add_values(graph_.of_calls, graph_.call(caller, callee), call.share, call.calls);
    }
    graph_.write(draft_);
  }

 private:
  struct Call {
    std::string_view caller;
    std::string_view callee;
    std::optional<double> share;
    std::optional<std::int64_t> calls;
    std::uint64_t line;
  };

  static void add_values(CallGraph::Values& values, CallGraph::Id id, std::optional<double> share,
                         std::optional<std::int64_t> calls) {
    if (share) {
      values.add(id, 0, Cell::of_real(*share));
    }
    if (calls) {
      values.add(id, 1, Cell::of_integer(*calls));
    }
  }

  std::string_view id(std::string_view& text) const {
    const std::optional<std::string_view> word = take_id(text);
    if (!word) {
      lines_.fail("a quote is not closed");
    }
    return *word;
  }

  /// `ID [label="...", ...];` or `ID -> ID [label="...", ...];`
  void read_statement(std::string_view line) {
    const bool is_quoted = line.starts_with('"');
    const std::string_view from = id(line);
    if (!is_quoted && (from.empty() || from == "graph" || from == "node" || from == "edge" ||
                       line.starts_with('='))) {
      return;
    }
    const bool is_call = take(line, " -> ");
    const std::string_view to = is_call ? id(line) : "";
    label_.parse("");
    for (bool has_more = take(line, " ["); has_more; has_more = take(line, ", ")) {
      const std::string_view key = id(line);
      const std::string_view value = take(line, "=") ? id(line) : "";
      if (key == "label") {
        label_.parse(value);
      }
    }
    if (line != "];") {
      lines_.fail("the line is not as gprof2dot writes it");
    }
    if (is_call) {
      calls_.push_back({from, to, label_.total, label_.calls, lines_.number()});
      return;
    }
    const CallGraph::Id function = graph_.add_function(label_.name);
    if (ids_.intern(from) != function || label_.name.empty() || !label_.own) {
      lines_.fail("a function is there twice, or lacks its name or its own share");
    }
    add_values(graph_.of_functions, function, label_.own, label_.calls);
    if (label_.total) {
      graph_.of_functions.add(function, 2, Cell::of_real(*label_.total));
    }
  }

  ProfileDraft& draft_;
  TextLines lines_;
  CallGraph graph_;
  Dictionary ids_;  // Its codes are the graph's ids.
  std::vector<Call> calls_;
  Label label_;
};

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Dot(draft, bytes).read();
  draft.finish(origin, hash_bytes(bytes));
}

bool recognises(std::string_view head) {
  const std::size_t label = head.starts_with("digraph {") ? head.find("label=\"") : kNowhere;
  return label != kNowhere &&
         head.substr(label, head.find('\n', label) - label).find("%\\n(") != kNowhere;
}

}  // namespace

Format gprof2dot_format() { return {"gprof2dot", "", recognises, plain_reader<read>}; }

}  // namespace coppice
