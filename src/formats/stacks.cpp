#include "formats/stacks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "coppice/core/error.hpp"
#include "coppice/model/inclusive.hpp"

namespace coppice {
namespace {

std::size_t common_prefix(std::string_view left, std::string_view right) {
  const std::size_t most = std::min(left.size(), right.size());
  std::size_t size = 0;
  while (size + 8 <= most && std::memcmp(&left[size], &right[size], 8) == 0) {
    size += 8;
  }
  while (size < most && left[size] == right[size]) {
    ++size;
  }
  return size;
}

}  // namespace

Row Stacks::add(Row parent, std::uint32_t frame) {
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
  const std::size_t shared = common_prefix(path, std::exchange(latest_, path));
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

void StackWeights::add(Row path, Number weight) {
  if (path >= sums_.size()) {
    sums_.resize(path + std::size_t{1}, Cell{0});
  }
  if (type_ == Type::integer) {
    std::int64_t sum = 0;
    if (weight.type == Type::integer &&
        !__builtin_add_overflow(sums_[path].integer(), weight.cell.integer(), &sum)) {
      sums_[path] = Cell::of_integer(sum);
      return;
    }
    for (Cell& cell : sums_) {
      cell = Cell::of_real(cell.as_real(Type::integer));
    }
    type_ = Type::real;
  }
  sums_[path] = Cell::of_real(sums_[path].real() + weight.real());
}

void StackWeights::write(ProfileDraft& draft, const Stacks& stacks, std::span<const NodeId> nodes,
                         const Position& position, std::string_view name,
                         std::string_view unit) && {
  sums_.resize(nodes.size(), Cell{0});
  const Column own(type_, std::move(sums_));
  const Column all = inclusive_of(own, stacks.parents());
  const MetricId exclusive = draft.metric(amount(name, unit, Scope::exclusive), own.type());
  const MetricId inclusive =
      draft.metric(amount(std::string(name) + " (inc)", unit, Scope::inclusive), all.type());
  for (Row path = 0; path < nodes.size(); ++path) {
    draft.add(nodes[path], position, exclusive, own.cells()[path]);
    if (const std::optional<Cell> sum = all.at(path)) {
      draft.add(nodes[path], position, inclusive, *sum);
    }
  }
}

}  // namespace coppice
