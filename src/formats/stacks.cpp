#include "formats/stacks.hpp"

#include <fmt/core.h>

#include "coppice/core/error.hpp"
#include "coppice/model/inclusive.hpp"
#include "io/byte_marks.hpp"

namespace coppice {

Row Stacks::find_or_add(Row parent, std::uint32_t frame) {
  const std::uint64_t hash = hash_with(hash_with(0, parent), frame);
  Row path = index_.find(
      hash, [&](Row known) { return parents_[known] == parent && frames_[known] == frame; });
  if (path == kNone) {
    const std::uint32_t depth = parent == kNone ? 0 : depths_[parent] + 1;
    if (depth >= kMaxDepth) {
      throw InputError(fmt::format("a stack is deeper than the limit of {} frames", kMaxDepth));
    }
    path = static_cast<Row>(parents_.size());
    parents_.push_back(parent);
    frames_.push_back(frame);
    depths_.push_back(depth);
    index_.insert(hash, path);
  }
  return path;
}

Row Stacks::add(std::string_view path, std::string_view separator) {
  const std::size_t shared = common_length(path, std::exchange(latest_, path));
  while (!prefixes_.empty() && prefixes_.back().first > shared) {
    prefixes_.pop_back();
  }
  auto [start, top] = prefixes_.empty() ? std::pair(std::size_t{0}, kNone) : prefixes_.back();
  for (;;) {
    const std::size_t end =
        separator.size() == 1 ? path.find(separator[0], start) : path.find(separator, start);
    top = add(top, names_.intern(path.substr(start, end - start)));
    if (end == std::string_view::npos) {
      return top;
    }
    start = end + separator.size();
    prefixes_.emplace_back(start, top);
  }
}

std::vector<NodeId> Stacks::nodes(ProfileDraft& draft,
                                  const std::function<Frame(std::uint32_t)>& frame_of) const {
  std::vector<NodeId> nodes(parents_.size());
  for (Row path = 0; path < nodes.size(); ++path) {
    nodes[path] =
        draft.node(parent(path) == kNone ? kNone : nodes[parent(path)], frame_of(frame(path)));
  }
  return nodes;
}

std::vector<NodeId> Stacks::nodes(ProfileDraft& draft) const {
  return nodes(draft, [this](std::uint32_t frame) { return Frame{.name = name(frame)}; });
}

void StackWeights::add_slowly(Row path, Type type, Cell cell) {
  const Number weight{type, cell};
  if (path >= sums_.size()) {
    sums_.resize(2 * std::size_t{path} + 64, Cell{0});
  }
  if (type_ == Type::integer) {
    std::int64_t sum = 0;
    if (weight.type == Type::integer &&
        !__builtin_add_overflow(sums_[path].integer(), weight.cell.integer(), &sum)) {
      sums_[path] = Cell::of_integer(sum);
      return;
    }
    for (Cell& known : sums_) {
      known = Cell::of_real(known.as_real(Type::integer));
    }
    type_ = Type::real;
  }
  sums_[path] = Cell::of_real(sums_[path].real() + weight.real());
}

void StackWeights::write(ProfileDraft& draft, std::span<const Row> parents,
                         std::span<const NodeId> nodes, const Position& position,
                         std::string_view unit) {
  sums_.resize(nodes.size(), Cell{0});
  const Column own(std::exchange(type_, Type::integer), std::exchange(sums_, {}));
  const Column all = inclusive_of(own, parents);
  if (const std::tuple kind(unit, own.type(), all.type()); written_as_ != kind) {
    metrics_ = {draft.metric(amount(name_, unit, Scope::exclusive), own.type()),
                draft.metric(amount(name_ + " (inc)", unit, Scope::inclusive), all.type())};
    written_as_ = kind;
  }
  for (Row path = 0, sum = 0; path < nodes.size(); ++path) {
    draft.start_row(nodes[path], position);
    draft.add_to_row(metrics_[0], own.cells()[path]);
    if (sum < all.count() && all.row_of(sum) == path) {
      draft.add_to_row(metrics_[1], all.cells()[sum++]);
    }
  }
}

}  // namespace coppice
