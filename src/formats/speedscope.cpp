// speedscope: `profiles`, usually threads, that refer to `shared.frames`. Each has stacks with
// weights, or events that open and close frames.

#include <cmath>

#include "formats/json_reader.hpp"
#include "formats/stacks.hpp"

namespace coppice {
namespace {

Number finite(const Json& value) {
  if (!std::isfinite(value.real())) {
    value.fail("a weight or time is infinite; the file is damaged");
  }
  return value.number();
}

/// One of a file's profiles.
class Thread {
 public:
  explicit Thread(std::span<const Frame> frames) : frames_(frames) {}

  void read_samples(const Json& profile) {
    JsonItems weights = profile.at("weights").items();
    std::vector<Row> stack;  // The latest sample's, which the next mostly shares.
    for (const Json& sample : profile.at("samples").items()) {
      std::size_t depth = 0;
      for (const Json& index : sample.items()) {
        const std::uint32_t frame = frame_at(index);
        if (depth == stack.size() || stacks_.frame(stack[depth]) != frame) {
          stack.resize(depth);
          stack.push_back(enter(stack.empty() ? kNone : stack.back(), frame, index));
        }
        ++depth;
      }
      const Json* weight = weights.next();
      if (weight == nullptr) {
        sample.fail("this sample has no weight; the file is damaged");
      }
      if (depth > 0) {
        weights_.add(stack[depth - 1], finite(*weight));
      } else {
        outside_ += finite(*weight).real();
      }
    }
    if (const Json* weight = weights.next()) {
      weight->fail("this weight has no sample; the file is damaged");
    }
  }

  void read_events(const Json& profile) {
    Row top = kNone;
    std::optional<Number> before;
    for (const Json& event : profile.at("events").items()) {
      const Number now = finite(event.at("at"));
      if (before && now.real() < before->real()) {
        event.fail("this event is earlier than the one before; the file is damaged");
      }
      if (top != kNone) {
        weights_.add(top, difference(now, *before));
      } else if (before) {
        outside_ += now.real() - before->real();
      }
      before = now;
      const std::uint32_t frame = frame_at(event.at("frame"));
      const std::string_view type = event.at("type").string();
      if (type == "O") {
        top = enter(top, frame, event);
      } else if (type == "C" && top != kNone && stacks_.frame(top) == frame) {
        top = stacks_.parent(top);
      } else {
        event.fail("this event neither opens a frame nor closes the last; the file is damaged");
      }
    }
    if (top != kNone) {
      profile.fail("this profile ends with a frame still open; the file is damaged");
    }
  }

  void write(ProfileDraft& draft, std::int64_t number, std::string_view unit) && {
    Position position;
    position.on[kThread] = number;
    const std::vector<NodeId> nodes =
        stacks_.nodes(draft, [&](std::uint32_t frame) { return frames_[frame]; });
    std::move(weights_).write(draft, stacks_, nodes, position, "weight", unit);
    if (outside_ != 0) {
      draft.add_real(kNone, position, draft.metric(amount("weight", unit, Scope::exclusive)),
                     outside_);
    }
  }

 private:
  static Number difference(Number later, Number earlier) {
    std::int64_t whole = 0;
    return later.type == Type::integer && earlier.type == Type::integer &&
                   !__builtin_sub_overflow(later.cell.integer(), earlier.cell.integer(), &whole)
               ? Number{Type::integer, Cell::of_integer(whole)}
               : Number::of_real(later.real() - earlier.real());
  }
  std::uint32_t frame_at(const Json& index) const {
    return static_cast<std::uint32_t>(index.index(frames_.size(), "frames"));
  }
  Row enter(Row parent, std::uint32_t frame, const Json& source) {
    return blaming(source, [&] { return stacks_.add(parent, frame); });
  }

  std::span<const Frame> frames_;
  Stacks stacks_;
  StackWeights weights_;
  double outside_ = 0;
};

void read(const JsonFile& file) {
  std::vector<Frame> frames;
  for (const Json& frame : file.root.at("shared").at("frames").items()) {
    frames.push_back({.name = frame.at("name").string(), .file = frame.find("file").string_or("")});
  }
  std::int64_t number = 0;
  std::string names;
  for (const Json& profile : file.root.at("profiles").items()) {
    Thread thread(frames);
    const Json type = profile.at("type");
    if (type.string() == "sampled") {
      thread.read_samples(profile);
    } else if (type.string() == "evented") {
      thread.read_events(profile);
    } else {
      type.fail("a profile is 'sampled' or 'evented', not " + in_quotes(type.string()));
    }
    names.append(number > 0 ? "," : "").append(profile.find("name").string_or(""));
    const std::string_view unit = profile.find("unit").string_or("none");
    blaming(profile,
            [&] { std::move(thread).write(file.draft, number++, unit == "none" ? "" : unit); });
  }
  file.set_metadata(file.root, {"$schema", "profiles", "activeProfileIndex", "version"});
  blaming(file.root,
          [&] { file.draft.set_metadata("speedscope.profiles", "[" + names + "]", Kind::list); });
  file.finish();
}

bool recognises(std::string_view head) {
  // Some writers put the schema last.
  return json_member(head, R"("$schema")").find("speedscope") != std::string_view::npos ||
         (head.size() == kHeadSize &&
          (json_starts_with(head, {"{", R"("shared")", ":", "{", R"("frames")"}) ||
           (!json_member(head, R"("startValue")", 3).empty() &&
            json_member(head, R"("profiles")") == "[")));
}

}  // namespace

Format speedscope_format() { return {"speedscope", "", recognises, json_reader<read>}; }

}  // namespace coppice
