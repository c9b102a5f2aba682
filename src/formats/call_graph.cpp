#include "formats/call_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

#include "coppice/core/error.hpp"

namespace coppice {

void CallGraph::Values::add(Id owner, std::size_t column, Cell value) {
  const std::size_t at = owner * columns_.size() + column;
  if (at >= cells_.size()) {
    cells_.resize((owner + std::size_t{1}) * columns_.size(), Cell{0});
    is_set_.resize(cells_.size());
  }
  is_set_[at] = true;
  std::int64_t sum = 0;
  const bool is_real = columns_[column].second == Type::real;
  if (is_real ? !std::isfinite(cells_[at].real() + value.real())
              : __builtin_add_overflow(cells_[at].integer(), value.integer(), &sum)) {
    throw InputError("a cost is no number, or is beyond the limit of 64 bits");
  }
  cells_[at] = is_real ? Cell::of_real(cells_[at].real() + value.real()) : Cell::of_integer(sum);
}

double CallGraph::Values::at(Id owner, std::size_t column) const {
  const std::size_t at = owner * columns_.size() + column;
  return at < cells_.size() ? cells_[at].as_real(columns_[column].second) : 0;
}

void CallGraph::Values::write(Id owner, NodeId node, ProfileDraft& draft) const {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (const std::size_t at = owner * columns_.size() + column;
        at < cells_.size() && is_set_[at]) {
      draft.add(node, {}, columns_[column].first, cells_[at]);
    }
  }
}

CallGraph::Id CallGraph::add_function(std::string_view name) {
  name_of_.push_back(names_.intern(name));
  return name_of_.size() - 1;
}

CallGraph::Id CallGraph::call(Id caller, Id callee) {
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

/// All functions: first those that no other calls, then by the cost that no caller accounts for,
/// which shows where a cycle was entered.
std::vector<CallGraph::Id> CallGraph::likely_roots() const {
  std::vector<std::pair<bool, double>> accounted(name_of_.size());
  for (Id function = 0; function < name_of_.size(); ++function) {
    accounted[function].second = -of_functions.at(function, 0);
  }
  for (Id id = 0; id < calls_.size(); ++id) {
    if (const auto [caller, callee] = calls_[id]; caller != callee) {
      accounted[callee] = {true, accounted[callee].second + of_calls.at(id, 0)};
      accounted[caller].second -= of_calls.at(id, 0);
    }
  }
  std::vector<Id> order(name_of_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto called = std::stable_partition(order.begin(), order.end(),
                                            [&](Id id) { return !accounted[id].first; });
  std::stable_sort(called, order.end(),
                   [&](Id left, Id right) { return accounted[left] < accounted[right]; });
  return order;
}

void CallGraph::write(ProfileDraft& draft) const {
  std::vector<Id> first_call(name_of_.size(), kNone);
  std::vector<Id> next_call(calls_.size());
  std::vector<bool> is_called(name_of_.size());
  for (Id id = 0; id < calls_.size(); ++id) {
    next_call[id] = std::exchange(first_call[calls_[id].caller], id);
    is_called[calls_[id].callee] =
        is_called[calls_[id].callee] || calls_[id].caller != calls_[id].callee;
  }

  std::vector<NodeId> nodes(name_of_.size(), kNone);
  std::priority_queue<std::pair<double, Id>> heaviest;
  const auto place = [&](Id function, NodeId parent) {
    nodes[function] = draft.node(parent, {names_.text(name_of_[function])});
    of_functions.write(function, nodes[function], draft);
    for (Id id = first_call[function]; id != kNone; id = next_call[id]) {
      heaviest.emplace(of_calls.at(id, 0), id);
    }
    return nodes[function];
  };
  const auto grow = [&] {
    while (!heaviest.empty()) {
      const Id id = heaviest.top().second;
      heaviest.pop();
      const auto [caller, callee] = calls_[id];
      const NodeId node = nodes[callee] == kNone
                              ? place(callee, nodes[caller])
                              : draft.node(nodes[caller], {names_.text(name_of_[callee]), "call"});
      of_calls.write(id, node, draft);
    }
  };
  for (const Id function : likely_roots()) {
    if (is_called[function]) {
      grow();
    }
    if (nodes[function] == kNone) {
      place(function, kNone);
    }
  }
  grow();
  draft.set_metadata(
      "coppice.tree",
      "derived from a call graph: each function once, with all its own cost, below "
      "the heaviest call that reaches it; its other calls are leaves of type 'call'");
}

}  // namespace coppice
