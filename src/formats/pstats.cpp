// What Python's cProfile and profile save: a dictionary in the form of Python/marshal.c, from
// (file, line, name) to (primitive calls, calls, own time, cumulative time, callers).

#include <fmt/core.h>

#include <utility>

#include "coppice/core/text.hpp"
#include "formats/byte_view.hpp"
#include "formats/call_graph.hpp"
#include "formats/id_map.hpp"
#include "formats/plain_reader.hpp"

namespace coppice {
namespace {

constexpr unsigned kIsShared = 0x80;  // In a type byte: later objects may refer to this one.

/// Reads marshalled objects whose type the caller knows.
class Marshal {
 public:
  explicit Marshal(std::string_view bytes) : file_(bytes) {}

  /// Calls `parse(type)` at the next object or, if that is a reference, at its target.
  template <class Parse>
  auto object(const Parse& parse) {
    const std::uint64_t start = at_;
    const auto byte = take<std::uint8_t>();
    const auto type = static_cast<char>(byte & ~kIsShared);
    if (type != 'r' && type != 'R') {
      if (!is_replay_ && (byte & kIsShared) != 0) {
        shared_.push_back(start);
      }
      if (!is_replay_ && type == 't') {
        interned_.push_back(start);
      }
      return parse(type);
    }
    const Buffer<std::uint64_t>& known = type == 'r' ? shared_ : interned_;
    const auto index = take<std::uint32_t>();
    if (index >= known.size()) {
      fail("a reference is to nothing");
    }
    const std::uint64_t after = std::exchange(at_, known[index]);
    const bool was_replay = std::exchange(is_replay_, true);
    auto value = parse(static_cast<char>(take<std::uint8_t>() & ~kIsShared));
    at_ = after;
    is_replay_ = was_replay;
    return value;
  }

  /// The number by which references know the next object, or the one that it refers to; else kNone.
  std::uint32_t next_identity() const {
    const auto byte = file_.at<std::uint8_t>(at_);
    if ((byte & ~kIsShared) == 'r') {
      const auto index = file_.at<std::uint32_t>(at_, 1);
      return index < shared_.size() ? index : kNone;
    }
    return (byte & kIsShared) != 0 && (byte & ~kIsShared) != 'R' && !is_replay_ ? shared_.size()
                                                                                : kNone;
  }
  void skip_reference() { at_ += 1 + sizeof(std::uint32_t); }

  std::string_view text() {
    return object([&](char type) {
      if (type == 'c') {
        throw InputError("it has code for a name, as `python -m profile` writes; use cProfile");
      }
      const bool is_short = type == 'z' || type == 'Z';
      if (!is_short && std::string_view("stuaA").find(type) == std::string_view::npos) {
        fail("a name is missing");
      }
      const std::size_t size = is_short ? take<std::uint8_t>() : take<std::uint32_t>();
      if (size > kMaxNameLength) {
        fail(fmt::format("a name is longer than the limit of {} bytes", kMaxNameLength));
      }
      return take_bytes(size);
    });
  }

  std::int64_t integer() {
    return object([&](char type) { return integer_of(type); });
  }

  std::int64_t integer_of(char type) {
    if (type == 'i' || type == 'I') {
      return type == 'i' ? take<std::int32_t>() : take<std::int64_t>();
    }
    // Digits of 15 bits, lowest first. A count has no sign.
    const std::uint32_t digits = type == 'l' ? take<std::uint32_t>() : kNone;
    if (digits > 4) {
      fail("a count is missing");
    }
    std::int64_t value = 0;
    for (unsigned digit = 0; digit < digits; ++digit) {
      value |= std::int64_t{take<std::uint16_t>()} << (15 * digit);
    }
    return value;
  }

  double real() {
    return object([&](char type) {
      if (type != 'f') {
        return type == 'g' ? take<double>() : static_cast<double>(integer_of(type));
      }
      const std::optional<double> value = parse_real(take_bytes(take<std::uint8_t>()));
      if (!value) {
        fail("a time is no number");
      }
      return *value;
    });
  }

  static bool is_tuple(char type) { return type == '(' || type == ')'; }
  void open_tuple(char type, std::uint32_t size) {
    if (!is_tuple(type) || (type == ')' ? take<std::uint8_t>() : take<std::uint32_t>()) != size) {
      fail(fmt::format("a tuple of {} is missing", size));
    }
  }

  /// Calls `read_entry` for each key and value of a dictionary.
  template <class ReadEntry>
  void dictionary(const ReadEntry& read_entry) {
    object([&](char type) {
      if (type != '{' || is_replay_) {
        fail("a dictionary is missing");
      }
      while (file_.at<char>(at_) != '0') {
        read_entry();
      }
      return ++at_;
    });
  }

  bool is_at_end() const { return at_ == file_.size(); }
  [[noreturn]] void fail(std::string_view problem) const { ByteView::fail(at_, problem); }

 private:
  template <class Number>
  Number take() {
    return load_number<Number>(take_bytes(sizeof(Number)).data());
  }
  std::string_view take_bytes(std::size_t count) {
    return file_.items(std::exchange(at_, at_ + count), count);
  }

  ByteView file_;
  std::uint64_t at_ = 0;
  Buffer<std::uint64_t> shared_;    // Python 3 refers to these offsets,
  Buffer<std::uint64_t> interned_;  // and Python 2 to these.
  bool is_replay_ = false;
};

class Pstats {
 public:
  Pstats(ProfileDraft& draft, std::string_view bytes) : draft_(draft), marshal_(bytes) {
    const auto add = [&](CallGraph::Values& values, const Metric& metric) {
      const Type type = metric.unit.empty() ? Type::integer : Type::real;
      values.add_column(draft.metric(metric, type), type);
    };
    add(graph_.of_functions, amount("time", "sec", Scope::exclusive));
    add(graph_.of_functions, level("time (cumulative)", "sec", Combine::sum));
    add(graph_.of_functions, amount("calls", "", Scope::exclusive));
    add(graph_.of_functions, amount("primitive calls", "", Scope::exclusive));
    add(graph_.of_calls, level("time (call)", "sec", Combine::sum));
    add(graph_.of_calls, level("own time (call)", "sec", Combine::sum));
    add(graph_.of_calls, level("calls (call)", "", Combine::sum));
    add(graph_.of_calls, level("primitive calls (call)", "", Combine::sum));
  }

  void read() {
    marshal_.dictionary([&] { read_function(function()); });
    if (!marshal_.is_at_end()) {
      marshal_.fail("more follows the profile");
    }
    graph_.write(draft_);
  }

 private:
  static constexpr std::size_t kCalls = 2;
  static constexpr std::size_t kPrimitiveCalls = 3;

  /// Reads a key. Functions are named as pstats prints them.
  CallGraph::Id function() {
    const std::uint32_t identity = marshal_.next_identity();
    if (const CallGraph::Id known = functions_.find(identity); known != kNone) {
      marshal_.skip_reference();
      return known;
    }
    const CallGraph::Id id = marshal_.object([&](char type) {
      marshal_.open_tuple(type, 3);
      name_ = marshal_.text();
      name_.append(":").append(std::to_string(marshal_.integer())).append("(");
      name_.append(marshal_.text()).append(")");
      const std::size_t known = names_.size();
      const Code code = names_.intern(name_);
      return code == known ? graph_.add_function(name_) : code;
    });
    return identity == kNone ? id : functions_[identity] = id;
  }

  void read_function(CallGraph::Id id) {
    marshal_.object([&](char type) {
      marshal_.open_tuple(type, 5);
      graph_.of_functions.add(id, kPrimitiveCalls, Cell::of_integer(marshal_.integer()));
      graph_.of_functions.add(id, kCalls, Cell::of_integer(marshal_.integer()));
      graph_.of_functions.add(id, 0, Cell::of_real(marshal_.real()));
      graph_.of_functions.add(id, 1, Cell::of_real(marshal_.real()));
      marshal_.dictionary([&] { read_call(graph_.call(function(), id)); });
      return id;
    });
  }

  /// The module profile has only the number of calls.
  void read_call(CallGraph::Id id) {
    marshal_.object([&](char type) {
      if (!Marshal::is_tuple(type)) {
        graph_.of_calls.add(id, kCalls, Cell::of_integer(marshal_.integer_of(type)));
        return id;
      }
      marshal_.open_tuple(type, 4);
      graph_.of_calls.add(id, kCalls, Cell::of_integer(marshal_.integer()));
      graph_.of_calls.add(id, kPrimitiveCalls, Cell::of_integer(marshal_.integer()));
      graph_.of_calls.add(id, 1, Cell::of_real(marshal_.real()));
      graph_.of_calls.add(id, 0, Cell::of_real(marshal_.real()));
      return id;
    });
  }

  ProfileDraft& draft_;
  Marshal marshal_;
  CallGraph graph_;
  Dictionary names_;  // Its codes are the graph's ids.
  IdMap functions_;   // By the identity of their keys.
  std::string name_;
};

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Pstats(draft, bytes).read();
  draft.finish(origin, hash_bytes(bytes));
}

/// A dictionary whose first key is a tuple of three.
bool recognises(std::string_view head) {
  const auto type = [&](std::size_t at) {
    return static_cast<std::uint8_t>(head[at]) & ~kIsShared;
  };
  return head.size() > 3 && type(0) == '{' && Marshal::is_tuple(static_cast<char>(type(1))) &&
         head[2] == 3;
}

}  // namespace

Format pstats_format() { return {"pstats", ".pstats", recognises, plain_reader<read>}; }

}  // namespace coppice
