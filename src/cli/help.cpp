#include "cli/help.hpp"

#include <fmt/core.h>

#include "coppice/core/text.hpp"
#include "coppice/query/expression.hpp"
#include "coppice/stats/statistic.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

/// Breaks text into lines that each start at column `indent`; the first continues `start`.
std::string wrapped(std::string start, std::string_view text, std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  start.resize(std::max(start.size() + (start.empty() ? 0 : 1), indent), ' ');
  std::size_t column = start.size();
  for (bool is_first = true; !text.empty(); is_first = false) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!is_first && column + word.size() >= kWidth) {
      start.append("\n").append(column = indent, ' ');
    } else if (!is_first) {
      start += ' ';
      ++column;
    }
    start += word;
    column += word.size();
  }
  return start + "\n";
}

std::string entry(std::string_view name, std::string_view text, std::size_t indent = 20) {
  return wrapped(fmt::format("  {}", name), text, indent);
}

std::string example_of(const Op& op) {
  return fmt::format("[[step]]\nop = \"{}\"\n{}{}", op.name, op.example,
                     op.example.empty() ? "" : "\n");
}

std::string help_on(const Op& op) {
  std::string text = wrapped(fmt::format("{}:", op.name), op.summary, 0) + "\n" +
                     wrapped("", op.details, 0) + (op.options.empty() ? "" : "\nKeys:\n");
  for (const Option& option : op.options) {
    const bool is_plain = option.fallback.empty() || option.fallback == Option::kRequired;
    text += entry(option.name, is_plain
                                   ? fmt::format("{} {}", option.help, option.fallback)
                                   : fmt::format("{} (default: {})", option.help, option.fallback));
  }
  return text + "\nExample:\n" + example_of(op);
}

std::string as_markdown(std::string_view text) {
  std::string escaped;
  bool is_code = false;
  for (const char letter : text) {
    is_code = is_code != (letter == '`');
    const bool is_special =
        letter == '|' || (!is_code && (letter == '<' || letter == '\\' || letter == '*'));
    escaped.append(is_special ? "\\" : "") += letter;
  }
  return escaped;
}

std::string reference_of_ops() {
  std::string text =
      "# Steps\n\nEvery op of a [job file](jobs.md). This page is the output of `coppice help "
      "steps`.\n\n"
      "| Op | What it does | Changes |\n|---|---|---|\n";
  for (const Op& op : ops()) {
    text += fmt::format("| [`{0}`](#{0}) | {1} | {2} |\n", op.name, as_markdown(op.summary),
                        op.effect == Op::Effect::table ? "a table" : "the ensemble");
  }
  for (const Op& op : ops()) {
    text += fmt::format("\n## {}\n\n{}", op.name, wrapped("", as_markdown(op.details), 0));
    text += op.options.empty() ? "" : "\n| Key | Meaning | Default |\n|---|---|---|\n";
    for (const Option& option : op.options) {
      text += fmt::format("| `{}` | {} | {} |\n", option.name, as_markdown(option.help),
                          option.fallback);
    }
    text += "\n```toml\n" + example_of(op) + "```\n";
  }
  return text;
}

}  // namespace

std::string list_of_ops() {
  std::string text;
  for (const Op& op : ops()) {
    text += entry(op.name, op.summary);
  }
  return text;
}

std::string help_on(std::string_view topic) {
  std::string text;
  if (topic == "steps") {
    return reference_of_ops();
  }
  if (topic == "statistics") {
    for (const Statistic& statistic : named_statistics()) {
      text += entry(statistic.name, statistic.description);
    }
    return "Statistics:\n" + text + entry("pNN", "any percentile, such as p95 or p99.9");
  }
  if (topic == "expressions") {
    for (const FunctionHelp& function : expression_functions()) {
      text += entry(function.usage, function.description, 36);
    }
    return "Operators, loosest first: or; and; not; == != < <= > >= in [...], is null, =~ !~; + -; "
           "* / // %; **\nText is in quotes; a name with blanks is in "
           "`backquotes`.\n\nFunctions:\n" +
           text;
  }
  std::vector<std::string> topics{"steps", "statistics", "expressions"};
  for (const Op& op : ops()) {
    if (op.name == topic) {
      return help_on(op);
    }
    topics.emplace_back(op.name);
  }
  throw UsageError(unknown_name("topic", topic, topics));
}

}  // namespace coppice
