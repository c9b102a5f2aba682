#include <fmt/core.h>

#include <map>

#include "coppice/core/log.hpp"
#include "coppice/core/text.hpp"
#include "coppice/steps/edit.hpp"
#include "coppice/steps/names.hpp"
#include "coppice/steps/op.hpp"
#include "query/regex.hpp"

namespace coppice {
namespace {

Work from_expression(const Options& options) {
  return [options, expression = expression_of(options, "expression")](Workspace& workspace) {
    const Column values =
        options.blaming("expression", [&] { return ProfileNames(workspace).evaluate(expression); });
    set_metadata(workspace, options.text("key"), values);
  };
}

/// Each old text, and what it becomes.
using ValueMap = std::map<std::string, std::pair<std::string, Kind>, std::less<>>;

ValueMap value_map(const Setting& table) {
  ValueMap map;
  const auto add = [&](const std::string& from, const std::pair<std::string, Kind>& to) {
    if (map.try_emplace(from, to).first->second != to) {
      throw UsageError(fmt::format("the map gives {} two new values", in_quotes(from)));
    }
  };
  for (const Setting& entry : table.items) {
    if (entry.form == Setting::Form::table) {
      throw UsageError(
          fmt::format("the value of {} is a table; put an old value with a dot in quotes",
                      in_quotes(entry.key)));
    }
    if (entry.is_single()) {
      add(entry.key, metadata_of(entry));
    }
    for (const Setting& old : entry.items) {
      add(metadata_of(old).first, metadata_of(Setting::of_text("", entry.key)));
    }
  }
  return map;
}

Work from_map(const Options& options) {
  const ValueMap map = options.blaming("map", [&] { return value_map(options.setting("map")); });
  return [options, map](Workspace& workspace) {
    const char* source_option = options.has("from") ? "from" : "key";
    const Column source = options.blaming(source_option, [&] {
      return metadata_named(workspace.ensemble, options.text(source_option));
    });
    const Dictionary& old = source.dictionary();
    Column values(Type::text, source.size());
    std::vector<Code> new_code(old.size(), kNone);
    bool is_used = false;
    for (std::size_t index = 0; index < source.count(); ++index) {
      const Code code = source.cells()[index].id();
      if (new_code[code] == kNone) {
        const auto found = map.find(old.text(code));
        is_used |= found != map.end();
        new_code[code] = found != map.end()
                             ? values.intern(found->second.first, found->second.second)
                             : values.intern(old.text(code), old.kind(code));
      }
      values.put(source.row_of(index), {new_code[code]});
    }
    if (!workspace.ranks().any(is_used) && workspace.ranks().is_root()) {
      log_warning(fmt::format("no value of {} is in the map of set_metadata",
                              in_quotes(options.text(source_option))));
    }
    set_metadata(workspace, options.text("key"), values);
  };
}

/// Text from a path stays text, unless a whole number would be written just so.
Kind kind_of_capture(std::string_view text) {
  const std::optional<std::int64_t> number = parse_integer(text);
  return number && std::to_string(*number) == text ? Kind::integer : Kind::string;
}

Work from_path(const Options& options) {
  const query::Regex pattern =
      options.blaming("pattern", [&] { return query::Regex(options.text("pattern")); });
  std::vector<std::pair<std::size_t, std::string>> keys;
  for (std::size_t group = 1; group <= pattern.group_count(); ++group) {
    if (!pattern.group_name(group).empty()) {
      keys.emplace_back(group, pattern.group_name(group));
    }
  }
  if (options.has("key") && pattern.group_count() == 1) {
    keys = {{1, options.text("key")}};
  } else if (keys.empty() || options.has("key")) {
    options.fail("pattern",
                 "give either a 'key' and one group, (...), or named groups, (?P<key>...)");
  }
  return [options, pattern, keys](Workspace& workspace) {
    std::vector<Column> columns(keys.size(), Column(Type::text, workspace.ensemble.profiles()));
    std::uint64_t matches = 0;
    for (std::size_t profile = 0; profile < workspace.ensemble.profiles(); ++profile) {
      const std::string path = display_name(origin_at(workspace.ensemble.origins, profile));
      const auto captures = pattern.last_captures(path);
      matches += captures.empty() ? 0 : 1;
      for (std::size_t index = 0; index < keys.size() && !captures.empty(); ++index) {
        if (const std::optional<std::string_view>& text = captures[keys[index].first]) {
          columns[index].put_text(profile, *text, kind_of_capture(*text));
        }
      }
    }
    if (workspace.ranks().sum(matches) == 0) {
      options.fail(
          "pattern",
          "the pattern matches no profile's path; `coppice table --name profiles` shows them");
    }
    for (std::size_t index = 0; index < keys.size(); ++index) {
      overlay_metadata(workspace, keys[index].second, columns[index]);
    }
  };
}

Work prepare(const Options& options) {
  if (options.one_of({"expression", "map", "pattern"}) == "pattern" && !options.has("from")) {
    return from_path(options);
  }
  if (options.has("from") && !options.has("map")) {
    options.fail("from", "'from' goes only with 'map'");
  }
  if (!options.has("key")) {
    options.fail("", "the key 'key' is missing: the metadata key to set");
  }
  return options.has("map") ? from_map(options) : from_expression(options);
}

}  // namespace

Op set_metadata_op() {
  return {
      .name = "set_metadata",
      .summary = "set a metadata key from an expression, a map of values or the file's path",
      .effect = Op::Effect::ensemble,
      .options =
          {{"key", Option::Form::text, "", "the key to add or replace"},
           {"expression", Option::Form::text, "", "its value, with the names that `filter` knows"},
           {"map", Option::Form::table, "",
            "old = new, or new = [old, ...]; other values stay as they are"},
           {"from", Option::Form::text, "", "the key whose values are mapped, if not 'key' itself"},
           {"pattern", Option::Form::text, "",
            "a regex on the file's path, with one group for 'key' or named groups, (?P<key>...)"}},
      .details =
          "Give one of 'expression', 'map' and 'pattern'. A pattern is sought in the absolute "
          "path, and its last match counts; profiles that it does not match keep what they have.",
      .example = R"(key = "algorithm"
map = { merge_sort = ["Merge Sort", "mergesort"], sample_sort = ["Sample Sort", "samplesort"] })",
      .prepare = prepare,
  };
}

}  // namespace coppice
