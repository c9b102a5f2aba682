#pragma once

// Tells whose time a node's own time is: the user's, or a runtime library's.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/model/call_tree.hpp"
#include "coppice/steps/options.hpp"

namespace coppice {

enum Activity : std::uint8_t { kUser, kWaiting, kOverhead, kUnknown };
inline constexpr std::array<std::string_view, 4> kActivityNames{"user", "waiting", "overhead",
                                                                "unknown"};

struct Rule {
  std::string family;
  Activity activity = kUser;
  std::string advice;
  /// Its time goes to the family of a runtime that calls it.
  bool serves_caller = false;
  std::vector<std::string> functions;  ///< Patterns in which `*` is any text; likewise `modules`.
  std::vector<std::string> modules;

  bool is_runtime() const { return activity == kWaiting || activity == kOverhead; }
};

/// What a node's own time is spent on.
struct Attribution {
  const Rule* rule;  ///< Gives the family and the advice.
  Activity activity;
  NodeId caller;  ///< The nearest node of the user's at or above it; kNone if there is none.
};

class Rules {
 public:
  /// Those of the option `rules`, and then the built-in ones. Throws UsageError.
  explicit Rules(const Options& options);

  /// For each node. They last as long as the rules.
  std::vector<Attribution> attribute(const CallTree& tree) const;

 private:
  const Rule& rule_for(const Frame& decorated) const;

  std::array<std::vector<Rule>, 2> sets_;
  Rule user_{.family = "user"};
  Rule unknown_{.family = "unknown", .activity = kUnknown};
};

/// As TOML.
std::string_view built_in_rules();

/// Whether a profiler has given an address for want of a symbol.
bool is_address(std::string_view name);

}  // namespace coppice
