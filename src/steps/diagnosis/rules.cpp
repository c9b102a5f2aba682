#include "steps/diagnosis/rules.hpp"

#include <algorithm>
#include <map>

#include "coppice/core/text.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/io/file.hpp"

namespace coppice {
namespace {

constexpr auto kNowhere = std::string_view::npos;

constexpr std::array<Option, 6> kRuleKeys{{
    {"family", Option::Form::text, Option::kRequired, "the name of the library or runtime"},
    {"class", Option::Form::text, Option::kRequired, "user, waiting, overhead or unknown"},
    {"functions", Option::Form::texts, "", "patterns of function names"},
    {"modules", Option::Form::texts, "", "patterns of module names"},
    {"advice", Option::Form::text, "", "what to try"},
    {"serves_caller", Option::Form::flag, "false", "count it for a runtime that calls it"},
}};

bool matches(std::string_view pattern, std::string_view text) {
  std::size_t star = pattern.find('*');
  if (star == kNowhere || !text.starts_with(pattern.substr(0, star))) {
    return pattern == text;
  }
  text.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != kNowhere;
       pattern.remove_prefix(star + 1)) {
    const std::size_t at = text.find(pattern.substr(0, star));
    if (at == kNowhere) {
      return false;
    }
    text.remove_prefix(at + star);
  }
  return text.ends_with(pattern);
}

/// Without arguments, which may name a runtime's types in a user's function, and without what
/// compilers, linkers and profiling interfaces add.
std::string plain_function(std::string_view name) {
  std::string plain;
  std::size_t depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    depth += at > 0 && (name[at] == '<' || name[at] == '(') ? 1 : 0;
    if (depth == 0) {
      plain += name[at];
    } else if (name[at] == '>' || name[at] == ')') {
      --depth;
    }
  }
  std::string_view rest = trimmed(plain);
  if (rest.starts_with("_INTERNAL") && rest.find("::") != kNowhere) {
    rest.remove_prefix(rest.find("::") + 2);
  }
  for (const std::string_view prefix : {"__GI_", "__libc_", "___", "__"}) {
    const bool is_alias = !prefix.ends_with("__") || matches("__*pthread_*", rest) ||
                          rest == "__sched_yield" || rest == "__poll";
    rest.remove_prefix(is_alias && rest.starts_with(prefix) ? prefix.size() : 0);
  }
  rest.remove_prefix(rest.starts_with("PMPI_") || rest.starts_with("pmpi_") ? 1 : 0);
  for (const std::string_view suffix :
       {"@plt", "@@", "@GLIBC", ".isra.", ".constprop.", ".part."}) {
    rest = rest.substr(0, rest.find(suffix));
  }
  return std::string(rest);
}

/// The frame without what profilers write into its name: TAU's `[SAMPLE] f [{file} {line}]`, and
/// HPCToolkit's `f [libc.so.6]` and `libc.so.6@0x4f4b3`.
Frame undecorated(Frame frame) {
  std::string_view& name = frame.name;
  for (const std::string_view mark : {"[SAMPLE] ", "[CONTEXT] "}) {
    name = name.starts_with(mark) ? trimmed(name.substr(mark.size())) : name;
  }
  std::string_view module;
  const std::size_t bracket = name.ends_with(']') ? name.rfind(" [") : kNowhere;
  if (bracket != kNowhere && (name[bracket + 2] == '{' || name.find(".so", bracket) != kNowhere)) {
    module = name[bracket + 2] == '{' ? "" : name.substr(bracket + 2, name.size() - bracket - 3);
    name = name.substr(0, bracket);
  } else if (frame.type == "instruction") {
    module = name.substr(0, name.find('@'));
  }
  frame.module = frame.module.empty() ? module : frame.module;
  return frame;
}

/// `/lib/libc-2.29.so` and `libc.so.6` are `libc`.
std::string plain_module(std::string_view module) {
  std::string name = lowered(module.substr(module.find_last_of("/\\") + 1));
  for (const std::string_view ending : {".so", ".dll", ".dylib"}) {
    name = name.substr(0, name.find(ending));
  }
  const std::size_t version = name.find_last_not_of("0123456789.");
  return version != kNowhere && name[version] == '-' ? name.substr(0, version) : name;
}

std::vector<Rule> rules_in(const Setting& list, const std::string& file) {
  std::vector<Rule> rules;
  for (const Setting& table : list.items) {
    const Options keys(kRuleKeys, table, file);
    Rule rule{
        keys.text("family"),
        static_cast<Activity>(keys.choice("class", {"user", "waiting", "overhead", "unknown"})),
        keys.text("advice"), keys.flag("serves_caller")};
    if (!keys.has("functions") && !keys.has("modules")) {
      keys.fail("", "a rule needs 'functions' or 'modules'");
    }
    rule.functions = keys.texts("functions");
    for (const std::string& module : keys.texts("modules")) {
      rule.modules.push_back(plain_module(module));
    }
    rules.push_back(std::move(rule));
  }
  return rules;
}

std::vector<Rule> rules_of_document(std::string_view text, const std::string& file) {
  constexpr std::array<Option, 1> kKeys{
      {{"rule", Option::Form::any, Option::kRequired, "a [[rule]] for each kind of time"}}};
  const Options document(kKeys, parse_toml(text), file);
  const Setting& list = document.setting("rule");
  if (list.form != Setting::Form::list) {
    document.fail("rule", "begin each rule with [[rule]]");
  }
  return rules_in(list, file);
}

}  // namespace

bool is_address(std::string_view name) {
  return name.starts_with("func@0x") || name.starts_with("0x");
}

Rules::Rules(const Options& options) {
  sets_[1] = rules_of_document(built_in_rules(), "");
  if (!options.text("rules").empty()) {
    const std::string path = options.path("rules");
    try {
      sets_[0] = rules_of_document(read_text(path, std::size_t{1} << 20U), path);
    } catch (const InputError& error) {
      options.fail("rules", Rejection{path, error.line(), error.what()}.message());
    }
  }
}

const Rule& Rules::rule_for(const Frame& decorated) const {
  const Frame frame = undecorated(decorated);
  const std::string function = plain_function(frame.name);
  const std::string module = plain_module(frame.module);
  for (const std::vector<Rule>& rules : sets_) {
    for (const auto patterns : {&Rule::functions, &Rule::modules}) {
      const auto is_match = [&](const std::string& pattern) {
        return patterns == &Rule::functions
                   ? matches(pattern, function) || pattern == decorated.name
                   : !module.empty() && matches(pattern, module);
      };
      for (const Rule& rule : rules) {
        if (std::any_of((rule.*patterns).begin(), (rule.*patterns).end(), is_match)) {
          return rule;
        }
      }
    }
  }
  // A package or a thread holds everyone's time.
  return frame.type == "group" || (module.empty() && is_address(function)) ? unknown_ : user_;
}

std::vector<Attribution> Rules::attribute(const CallTree& tree) const {
  std::vector<Attribution> attributions;
  std::map<Frame, const Rule*> known;
  for (NodeId node = 0; node < tree.size(); ++node) {
    const Frame frame = tree.frame(node);
    const Rule*& rule = known[frame];
    rule = rule == nullptr ? &rule_for(frame) : rule;
    Attribution own{rule, rule->activity, kNone};
    if (const NodeId parent = tree.parent(node); parent != kNone) {
      const Attribution& above = attributions[parent];
      own.caller = above.caller;
      const bool is_part =
          frame.type == "line" || frame.type == "loop" || frame.type == "instruction";
      if (is_part &&
          (frame.type != "instruction" || !rule->is_runtime() || above.rule->is_runtime())) {
        attributions.push_back(
            Attribution(above));  // A part of a function is that function's time.
        continue;
      }
      const bool is_nameless = frame.name.starts_with("<unknown procedure>");
      if ((rule->serves_caller || is_nameless) && above.rule->is_runtime()) {
        own.activity = own.activity == kWaiting ? kWaiting : above.activity;
        own.rule = above.rule;
      }
    }
    // VTune's root stands for no function.
    const bool is_total = tree.parent(node) == kNone && frame.name == "Total";
    own.caller =
        own.activity == kUser && rule->family != "library" && !is_total ? node : own.caller;
    attributions.push_back(own);
  }
  return attributions;
}

}  // namespace coppice
