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

/// A file's profiles, one after another. Each has rows for the paths that it has.
class Threads {
 public:
  Threads(ProfileDraft& draft, std::span<const Frame> frames) : draft_(draft), frames_(frames) {}

  void read_samples(const Json& profile) {
    JsonItems weights = profile.at("weights").items();
    stack_.clear();
    for (const Json& sample : profile.at("samples").items()) {
      sample.indices(frames_.size(), "frames", indices_);
      std::size_t depth = 0;
      for (const std::uint32_t frame : indices_) {
        if (depth == stack_.size() || stacks_.frame(stack_[depth]) != frame) {
          stack_.resize(depth);
          stack_.push_back(enter(depth == 0 ? kNone : stack_.back(), frame, sample));
        }
        ++depth;
      }
      const Json* weight = weights.next();
      if (weight == nullptr) {
        sample.fail("this sample has no weight; the file is damaged");
      }
      if (depth > 0) {
        weights_.add(place_of_[stack_[depth - 1]], finite(*weight));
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
        weights_.add(place_of_[top], difference(now, *before));
      } else if (before) {
        outside_ += now.real() - before->real();
      }
      before = now;
      const std::uint32_t frame =
          static_cast<std::uint32_t>(event.at("frame").index(frames_.size(), "frames"));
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

  /// Ends the thread that was read.
  void write(std::int64_t number, std::string_view unit) {
    Position position;
    position.on[kThread] = number;
    weights_.write(draft_, parents_, nodes_, position, unit);
    if (outside_ != 0) {
      draft_.add_real(kNone, position, draft_.metric(amount("weight", unit, Scope::exclusive)),
                      std::exchange(outside_, 0));
    }
    for (const Row path : paths_) {
      place_of_[path] = kNone;
    }
    paths_.clear();
    parents_.clear();
    nodes_.clear();
  }

 private:
  static Number difference(Number later, Number earlier) {
    std::int64_t whole = 0;
    return later.type == Type::integer && earlier.type == Type::integer &&
                   !__builtin_sub_overflow(later.cell.integer(), earlier.cell.integer(), &whole)
               ? Number{Type::integer, Cell::of_integer(whole)}
               : Number::of_real(later.real() - earlier.real());
  }
  Row enter(Row parent, std::uint32_t frame, const Json& source) {
    const Row path = blaming(source, [&] { return stacks_.add(parent, frame); });
    if (path == node_of_.size()) {
      node_of_.push_back(
          add_node(draft_, parent == kNone ? kNone : node_of_[parent], frames_[frame], source));
      place_of_.push_back(kNone);
    }
    if (place_of_[path] == kNone) {
      place_of_[path] = static_cast<Row>(paths_.size());
      paths_.push_back(path);
      parents_.push_back(parent == kNone ? kNone : place_of_[parent]);
      nodes_.push_back(node_of_[path]);
    }
    return path;
  }

  ProfileDraft& draft_;
  std::span<const Frame> frames_;
  Stacks stacks_;
  Buffer<NodeId> node_of_;  // For each path of the file: its node, and its place among `paths_`.
  Buffer<Row> place_of_;
  Buffer<Row> paths_;  // Those of the thread; for each its parent's place, and its node.
  Buffer<Row> parents_;
  Buffer<NodeId> nodes_;
  std::vector<Row> stack_;  // The latest sample's, which the next mostly shares.
  std::vector<std::uint32_t> indices_;
  StackWeights weights_{"weight"};
  double outside_ = 0;
};

constexpr LongArrays kProfiles{R"("profiles")"};

void read(const JsonFile& file) {
  std::vector<Frame> frames;
  for (const Json& frame : file.root.at("shared").at("frames").items()) {
    frames.push_back({.name = frame.at("name").string(), .file = frame.find("file").string_or("")});
  }
  std::int64_t number = 0;
  std::string names;
  Threads threads(file.draft, frames);
  const auto read_thread = [&](const Json& profile) {
    const Json type = profile.at("type");
    if (type.string() == "sampled") {
      threads.read_samples(profile);
    } else if (type.string() == "evented") {
      threads.read_events(profile);
    } else {
      type.fail("a profile is 'sampled' or 'evented', not " + in_quotes(type.string()));
    }
    names.append(number > 0 ? "," : "").append(profile.find("name").string_or(""));
    const std::string_view unit = profile.find("unit").string_or("none");
    blaming(profile, [&] { threads.write(number++, unit == "none" ? "" : unit); });
  };
  file.parser.each_piece(file.root.at("profiles"), [&](const Json& profiles) {
    for (const Json& profile : profiles.items()) {
      read_thread(profile);
    }
  });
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

Format speedscope_format() { return json_format<read, kProfiles>("speedscope", recognises); }

}  // namespace coppice
