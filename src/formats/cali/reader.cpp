#include "formats/cali/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "formats/cali/rows.hpp"
#include "formats/cali/scan.hpp"

namespace coppice::cali {
namespace {

/// What to say of the line at the start of `text`. Its syntax comes first, so that the cause does
/// not depend on whether the line's start was known from another file.
std::string cause_at(std::string_view text, const InputError& error) {
  if (!text.empty() && text.find('\n') == std::string_view::npos) {
    return text.find("\r__rec=") != std::string_view::npos
               ? "the lines end in bare carriage returns; save the file with line feeds"
               : "the file stops in the middle of a line: the run was killed, or is still "
                 "writing; read it again later, or remove it";
  }
  try {
    Record().parse(text);
  } catch (const InputError& syntax) {
    return syntax.what();
  }
  return error.what();
}

/// Reads files line by line, and remembers their lines and what those meant.
class Parser {
 public:
  Parser(EnsembleBuilder& builder, const ReadOptions& options)
      : builder_(builder), options_(options), meanings_(builder, options) {}

  void read(std::string_view bytes, Origin origin);
  std::size_t remembered_bytes() const { return lines_.bytes(); }

 private:
  /// A node of the profile being read.
  struct Node {
    std::uint64_t profile = 0;  // The one that defined it.
    LineId line = kNone;        // kNone if built in.
    MeaningId meaning = kNone;
    Globals::Link link = kNone;
  };
  /// What is known of the profile being read.
  struct Progress {
    const char* start = nullptr;
    LineId first_line = kNone;
    Slot latest_node = kNone;
    RecordKind latest_record = RecordKind::blank;
    bool has_paths = false;
    bool spells_built_ins = false;
    std::vector<std::pair<Slot, const char*>> early_attributes;
  };

  std::string_view rest() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }
  bool is_defined(Slot slot) const { return nodes_[slot].profile == profile_; }
  const Node& node(Slot slot, std::string_view use) const {
    if (!is_defined(slot)) {
      undefined(slot, use);
    }
    return nodes_[slot];
  }
  [[noreturn]] void undefined(Slot slot, std::string_view use) const;
  MeaningId attribute_at(Slot slot) const;

  void read_lines();
  LineId next_line();
  void read_node(LineId id, Line& line);
  bool skips_redefinition(LineId id);
  void read_measurements(Line& line);
  const Layout& layout_of(const Line& line);
  void read_globals(const Line& line);
  bool looks_whole(const Line& globals);
  bool another_profile_follows();
  void start_profile();
  void finish_profile();

  EnsembleBuilder& builder_;
  ReadOptions options_;
  Lines lines_;
  Meanings meanings_;
  Globals globals_{builder_, lines_, meanings_};
  Rows rows_{builder_, meanings_, globals_};
  std::vector<Node> nodes_ = std::vector<Node>(kBuiltInNodes);  // By slot.
  std::vector<Layout> layouts_;
  std::vector<std::uint32_t> value_ends_;

  const char* at_ = nullptr;  // The start of the line being read.
  const char* end_ = nullptr;
  Origin origin_;
  std::uint64_t profile_ = 0;
  Progress progress_;
};

void Parser::read(std::string_view bytes, Origin origin) {
  at_ = bytes.data();
  end_ = at_ + bytes.size();
  origin_ = origin;
  try {
    read_lines();
  } catch (const InputError& error) {
    const char* const within = bytes.empty() ? at_ : std::min(at_, end_ - 1);
    throw InputError(cause_at(rest(), error), 1 + std::count(bytes.data(), within, '\n'));
  }
}

void Parser::read_lines() {
  start_profile();
  while (at_ < end_) {
    const LineId id = next_line();
    Line& line = lines_[id];
    if (line.kind == RecordKind::node) {
      read_node(id, line);
    } else if (line.kind == RecordKind::context) {
      read_measurements(line);
    } else if (line.kind == RecordKind::globals) {
      read_globals(line);
    } else {
      at_ += line.length;
    }
  }
  finish_profile();
}

inline LineId Parser::next_line() {
  const LineId id = lines_.next(rest());
  if (const Record* record = lines_.parsed()) {
    nodes_.resize(lines_.slots());
    if (!record->has_line_end && record->kind != RecordKind::globals &&
        record->kind != RecordKind::blank) {
      damaged("the line has no end");
    }
  }
  return id;
}

void Parser::undefined(Slot slot, std::string_view use) const {
  damaged(fmt::format("node {} is used as {} but is not defined before this line",
                      lines_.id_of(slot), use));
}

MeaningId Parser::attribute_at(Slot slot) const {
  const MeaningId meaning = node(slot, "an attribute").meaning;
  if (meanings_.attribute(meaning) == nullptr) {
    damaged(fmt::format("node {} is used as an attribute but is none", lines_.id_of(slot)));
  }
  return meaning;
}

void Parser::read_node(LineId id, Line& line) {
  if (is_defined(line.id) && skips_redefinition(id)) {
    at_ += line.length;
    return;
  }
  Node defined{profile_, id, Meanings::kNothing, kNone};
  if (line.parent != kNone) {
    const Node& parent = node(line.parent, "a parent");
    defined.meaning = parent.meaning;
    defined.link = parent.link;
  }
  if (!is_defined(line.attribute) && meanings_.is_description(defined.meaning)) {
    // Caliper 1 could describe an attribute by one that it declared only later.
    progress_.early_attributes.emplace_back(line.attribute, at_);
  } else {
    const MeaningId attribute = node(line.attribute, "an attribute").meaning;
    if (line.given[0] != attribute || line.given[1] != defined.meaning) {
      line.result =
          meanings_.of_node(id, lines_.value(line), attribute_at(line.attribute), defined.meaning);
      line.given[0] = attribute;
      line.given[1] = defined.meaning;
      const Attribute& own = *meanings_.attribute(attribute);
      globals_.expect(attribute, lines_.value(line));
      line.is_global = own.is_global;
      line.may_be_metadata =
          !meanings_.is_description(line.result) &&
          (own.is_global || (own.role != Role::frame && own.role != Role::stack_frame));
    }
    defined.meaning = line.result;
    if (line.may_be_metadata) {
      defined.link = globals_.add_node(id, attribute, line.is_global, defined.link);
    }
  }
  nodes_[line.id] = defined;
  progress_.first_line = progress_.first_line == kNone ? id : progress_.first_line;
  progress_.latest_node = line.id;
  at_ += line.length;
}

/// Whether to pass over a line for a node that is defined already.
bool Parser::skips_redefinition(LineId id) {
  const Slot slot = lines_[id].id;
  if (nodes_[slot].line == kNone) {
    // Caliper 2 writes only the last of them, or uses its id for something else.
    progress_.spells_built_ins |= slot + 1 < kBuiltInNodes;
    return false;
  }
  if (nodes_[slot].line == id && id != progress_.first_line) {
    return true;  // Threads that share a writer can both write a node.
  }
  if (!options_.allow_no_globals) {
    damaged(
        fmt::format("node {} is defined again, as when a file that was cut short is joined to "
                    "another",
                    lines_.id_of(slot)));
  }
  finish_profile();
  start_profile();
  return false;
}

const Layout& Parser::layout_of(const Line& line) {
  if (line.layout >= layouts_.size()) {
    layouts_.resize(std::size_t{line.layout} + 1);
  }
  Layout& layout = layouts_[line.layout];
  if (layout.checked_in != profile_) {
    const std::span<const Slot> slots = lines_.attributes(line.layout);
    if (!std::equal(slots.begin(), slots.end(), layout.attributes.begin(), layout.attributes.end(),
                    [&](Slot slot, MeaningId known) { return attribute_at(slot) == known; })) {
      Layout planned;
      for (const Slot slot : slots) {
        planned.attributes.push_back(attribute_at(slot));
      }
      rows_.plan(planned);
      layout = std::move(planned);
      value_ends_.resize(std::max(value_ends_.size(), slots.size() + kScanSlack));
    }
    layout.checked_in = profile_;
  }
  return layout;
}

void Parser::read_measurements(Line& line) {
  MeaningId earlier = Meanings::kNothing;
  MeaningId last = Meanings::kNothing;
  for (const Slot slot : lines_.references(line)) {
    const Node& reference = node(slot, "a context");
    earlier = earlier == Meanings::kNothing ? last : meanings_.joined(earlier, last);
    last = reference.meaning;
    globals_.note_reference(reference.link);
  }
  if (line.given[0] != earlier || line.given[1] != last) {
    line.result = meanings_.joined(earlier, last);
    line.given[0] = earlier;
    line.given[1] = last;
  }
  const Place& place = meanings_.place(line.result);
  const Layout& layout = layout_of(line);

  Values values{at_ + line.length, value_ends_.data(), layout.attributes.size()};
  const char* next = nullptr;
  if (line.values_follow &&
      find_value_ends(values.text, value_ends_.data(), values.count) == values.count) {
    std::uint32_t& last_end = value_ends_[values.count - 1];
    const char* const stop = values.text + last_end;
    next = *stop == '\n' ? stop + 1 : nullptr;
    last_end -= stop[-1] == '\r' ? 1 : 0;
  }
  if (next == nullptr) {
    const Record& record = lines_.parse(rest());
    if (!record.has_line_end) {
      damaged("the line has no end");
    }
    values = record.values();
    next = at_ + record.length;
  }
  rows_.add(place, layout, values);
  progress_.has_paths |= place.section != kUnattributed;
  progress_.latest_record = RecordKind::context;
  progress_.latest_node = kNone;
  at_ = next;
}

void Parser::read_globals(const Line& line) {
  const std::span<const Slot> references = lines_.references(line);
  const std::span<const Slot> attributes = lines_.attributes(line.layout);
  globals_.start_record();
  for (const Slot slot : references) {
    globals_.add_chain(node(slot, "metadata").link);
  }
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    globals_.add_value(attribute_at(attributes[index]), lines_.parse(rest()).values()[index]);
  }
  if (at_[line.length - 1] != '\n' && !looks_whole(line)) {
    damaged("the line has no end");
  }
  progress_.latest_record = RecordKind::globals;
  progress_.latest_node = kNone;
  at_ += line.length;
  if (another_profile_follows()) {
    finish_profile();
    start_profile();
  }
}

/// Whether a last line without its end shows that it was not cut. Nodes are written just before
/// their first use, so it must use the node before it. A cut value cannot be told from a whole one.
bool Parser::looks_whole(const Line& globals) {
  const std::span<const Slot> references = lines_.references(globals);
  if (references.empty() || !lines_.attributes(globals.layout).empty()) {
    return false;
  }
  if (progress_.latest_node != kNone) {
    return std::find(references.begin(), references.end(), progress_.latest_node) !=
           references.end();
  }
  const LineId last = nodes_[references.back()].line;
  return last != kNone && lines_[last].is_global;
}

/// Files joined with `cat` define the same ids again; a run that flushed twice does not.
bool Parser::another_profile_follows() {
  const char* const start = at_;
  bool redefines = false;
  while (at_ < end_ && !redefines) {
    const Line& line = lines_[next_line()];
    if (line.kind == RecordKind::globals) {
      break;
    }
    redefines =
        line.kind == RecordKind::node && is_defined(line.id) && nodes_[line.id].line != kNone;
    at_ += line.values_follow ? lines_.parse(rest()).length : line.length;
  }
  at_ = start;
  return redefines;
}

void Parser::start_profile() {
  ++profile_;
  progress_ = {.start = at_};
  for (Slot slot = 0; slot < kBuiltInNodes; ++slot) {
    nodes_[slot] = {profile_, kNone, slot, kNone};
  }
  lines_.start_file();
  globals_.start_profile();
}

void Parser::finish_profile() {
  for (const auto& [slot, line] : progress_.early_attributes) {
    if (!is_defined(slot)) {
      at_ = line;
      undefined(slot, "an attribute");
    }
  }
  if (progress_.spells_built_ins && !progress_.has_paths) {
    throw InputError(
        "the file has no call paths: Caliper 1 did not mark its regions as nested; record it again "
        "with Caliper 2");
  }
  const bool is_whole =
      progress_.latest_record == RecordKind::globals && progress_.latest_node == kNone;
  if (!is_whole && !options_.allow_no_globals) {
    throw InputError(
        "the file does not end with a globals record, so it is cut short: the run was killed, or "
        "is still writing; if it is known to be whole, pass --allow-no-globals");
  }
  rows_.finish_profile();
  globals_.finish_profile();
  origin_.hash = hash_bytes({progress_.start, static_cast<std::size_t>(at_ - progress_.start)});
  builder_.finish_profile(origin_);
  ++origin_.index;
}

/// Starts afresh whenever lines that never came again, such as dates, have piled up.
class CaliReader : public Reader {
 public:
  CaliReader(EnsembleBuilder& builder, const ReadOptions& options)
      : builder_(builder), options_(options) {}

  void read(std::string_view bytes, Origin origin) override {
    constexpr std::size_t kAlwaysKept = std::size_t{1} << 20U;
    constexpr std::size_t kFilesKept = 8;
    if (!parser_ || parser_->remembered_bytes() > kAlwaysKept + kFilesKept * bytes.size()) {
      parser_.emplace(builder_, options_);
    }
    parser_->read(bytes, origin);
  }

 private:
  EnsembleBuilder& builder_;
  ReadOptions options_;
  std::optional<Parser> parser_;
};

}  // namespace

bool recognises(std::string_view head) {
  return trimmed(without_byte_order_mark(head)).starts_with("__rec=");
}

std::unique_ptr<Reader> make_reader(EnsembleBuilder& builder, const ReadOptions& options) {
  return std::make_unique<CaliReader>(builder, options);
}

}  // namespace coppice::cali
