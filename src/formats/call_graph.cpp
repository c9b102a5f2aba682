#include "formats/call_graph.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

#include "coppice/core/error.hpp"

namespace coppice {

namespace {

constexpr const char* kOverflow = "a cost is no number, or is beyond the limit of 64 bits";

}  // namespace

std::size_t CallGraph::Values::make_room(Id owner) {
  const std::size_t first = owner * columns_.size();
  if (first >= cells_.size()) {
    constexpr std::size_t kAhead = 64;
    cells_.resize(first + kAhead * columns_.size(), Cell{0});
    is_set_.resize(cells_.size(), 0);
  }
  return first;
}

void CallGraph::Values::add(Id owner, std::size_t column, Cell value) {
  const std::size_t at = make_room(owner) + column;
  is_set_[at] = 1;
  std::int64_t sum = 0;
  const bool is_real = columns_[column].second == Type::real;
  if (is_real ? !std::isfinite(cells_[at].real() + value.real())
              : __builtin_add_overflow(cells_[at].integer(), value.integer(), &sum)) {
    throw InputError(kOverflow);
  }
  cells_[at] = is_real ? Cell::of_real(cells_[at].real() + value.real()) : Cell::of_integer(sum);
}

void CallGraph::Values::add_counts(Id owner, std::span<const std::int64_t> counts) {
  const std::size_t first = make_room(owner);
  std::fill_n(is_set_.data() + first, counts.size(), 1);
  Cell* cell = cells_.data() + first;
  for (std::int64_t count : counts) {
    if (__builtin_add_overflow(cell->integer(), count, &count)) {
      throw InputError(kOverflow);
    }
    *cell++ = Cell::of_integer(count);
  }
}

double CallGraph::Values::at(Id owner, std::size_t column) const {
  const std::size_t at = owner * columns_.size() + column;
  return at < cells_.size() ? cells_[at].as_real(columns_[column].second) : 0;
}

bool CallGraph::Values::has_any(Id owner) const {
  const std::size_t first = owner * columns_.size();
  return first < cells_.size() &&
         std::any_of(&is_set_[first], &is_set_[first] + columns_.size(), std::identity());
}

void CallGraph::Values::write(Id owner, ProfileDraft& draft) const {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (const std::size_t at = owner * columns_.size() + column;
        at < cells_.size() && is_set_[at] != 0) {
      draft.add_to_row(columns_[column].first, cells_[at]);
    }
  }
}

CallGraph::Id CallGraph::add_function(std::string_view name) {
  starts_.push_back(names_.append(name).size());
  first_call_to_.push_back(kNone);
  return functions() - 1;
}

CallGraph::Id CallGraph::call(Id caller, Id callee) {
  Id& first = first_call_to_[callee];
  if (first == kNone) {
    first = calls_.size();
    calls_.push_back({caller, callee});
  }
  if (calls_[first].caller == caller) {
    return first;
  }
  const std::uint64_t hash = hash_with(hash_with(0, caller), callee);
  Id id = call_index_.find(hash, [&](Id known) {
    return calls_[known].caller == caller && calls_[known].callee == callee;
  });
  if (id == kNone) {
    id = calls_.size();
    calls_.push_back({caller, callee});
    call_index_.insert(hash, id);
  }
  return id;
}

/// Orders functions by the cost that no caller accounts for, which shows where a cycle was entered.
void CallGraph::sort_by_unexplained_cost(std::vector<Id>& some) const {
  std::vector<double> unexplained(functions());
  for (Id function = 0; function < functions(); ++function) {
    unexplained[function] = of_functions.at(function, 0);
  }
  for (Id id = 0; id < calls_.size(); ++id) {
    if (const auto [caller, callee] = calls_[id]; caller != callee) {
      unexplained[callee] -= of_calls.at(id, 0);
      unexplained[caller] += of_calls.at(id, 0);
    }
  }
  std::stable_sort(some.begin(), some.end(),
                   [&](Id left, Id right) { return unexplained[left] > unexplained[right]; });
}

std::vector<CallGraph::Id> CallGraph::choose_calls(const Outgoing& outgoing) const {
  std::vector<Id> callers(functions());
  for (const auto [caller, callee] : calls_) {
    callers[callee] += caller != callee ? 1 : 0;
  }
  std::vector<Id> chosen(functions(), kNone);
  std::vector<bool> is_placed(functions());
  std::vector<Id> certain;
  std::priority_queue<std::pair<double, Id>> heaviest;
  const auto place = [&](Id function, Id call) {
    if (is_placed[function]) {
      return;
    }
    is_placed[function] = true;
    chosen[function] = call;
    for (Id id = outgoing.first[function]; id != kNone; id = outgoing.next[id]) {
      if (callers[calls_[id].callee] == 1) {
        certain.push_back(id);
      } else if (!is_placed[calls_[id].callee]) {
        heaviest.emplace(of_calls.at(id, 0), id);
      }
    }
  };
  const auto grow = [&] {
    while (!certain.empty() || !heaviest.empty()) {
      const Id id = certain.empty() ? heaviest.top().second : certain.back();
      certain.empty() ? heaviest.pop() : certain.pop_back();
      place(calls_[id].callee, id);
    }
  };
  for (Id function = 0; function < functions(); ++function) {
    if (callers[function] == 0) {
      place(function, kNone);
    }
  }
  grow();
  std::vector<Id> unreached;
  for (Id function = 0; function < functions(); ++function) {
    if (!is_placed[function]) {
      unreached.push_back(function);
    }
  }
  if (!unreached.empty()) {
    sort_by_unexplained_cost(unreached);
  }
  for (const Id function : unreached) {
    place(function, kNone);
    grow();
  }
  return chosen;
}

void CallGraph::write(ProfileDraft& draft) const {
  Outgoing outgoing{std::vector<Id>(functions(), kNone), std::vector<Id>(calls_.size())};
  for (Id id = calls_.size(); id-- > 0;) {
    outgoing.next[id] = std::exchange(outgoing.first[calls_[id].caller], id);
  }
  const std::vector<Id> chosen = choose_calls(outgoing);

  // Going by ids, not down the tree, keeps to the order in which names and values lie in memory.
  const auto parent_of = [&](Id function) {
    return chosen[function] == kNone ? kNone : calls_[chosen[function]].caller;
  };
  std::vector<NodeId> nodes(functions(), kNone);
  std::vector<Id> waiting;
  for (Id function = 0; function < functions(); ++function) {
    Id above = function;
    for (; above != kNone && nodes[above] == kNone; above = parent_of(above)) {
      waiting.push_back(above);
    }
    for (NodeId node = above == kNone ? kNone : nodes[above]; !waiting.empty();
         waiting.pop_back()) {
      node = nodes[waiting.back()] = draft.node(node, {name(waiting.back())});
    }
    if (of_functions.has_any(function) ||
        (chosen[function] != kNone && of_calls.has_any(chosen[function]))) {
      draft.start_row(nodes[function], {});
    }
    of_functions.write(function, draft);
    if (chosen[function] != kNone) {
      of_calls.write(chosen[function], draft);
    }
  }
  for (Id id = 0; id < calls_.size(); ++id) {
    if (const auto [caller, callee] = calls_[id]; chosen[callee] != id && of_calls.has_any(id)) {
      draft.start_row(draft.node(nodes[caller], {name(callee), "call"}), {});
      of_calls.write(id, draft);
    }
  }
  draft.set_metadata(
      "coppice.tree",
      "derived from a call graph: each function once, with all its own cost, below "
      "the heaviest call that reaches it; its other calls are leaves of type 'call'");
}

}  // namespace coppice
