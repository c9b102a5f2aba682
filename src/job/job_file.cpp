#include "coppice/job/job_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"
#include "coppice/steps/edit.hpp"

namespace coppice {
namespace {

using Form = Option::Form;

constexpr std::size_t kLongestJob = std::size_t{16} << 20U;
constexpr std::size_t kMostSteps = 1000;

constexpr std::array<Option, 5> kSections{{{"set", Form::table, "", ""},
                                           {"input", Form::any, "", ""},
                                           {"read", Form::table, "", ""},
                                           {"step", Form::any, "", ""},
                                           {"output", Form::table, "", ""}}};
constexpr std::array<Option, 2> kInputKeys{
    {{"paths", Form::texts, Option::kRequired, "files, folders, globs, @LIST or results"},
     {"metadata", Form::table, "", ""}}};
constexpr std::array<Option, 4> kReadKeys{{{"on_error", Form::text, "report", ""},
                                           {"format", Form::text, "", ""},
                                           {"allow_no_globals", Form::flag, "false", ""},
                                           {"prefer_regions", Form::flag, "false", ""}}};
constexpr std::array<Option, 2> kOutputKeys{
    {{"path", Form::text, "", ""}, {"compress", Form::flag, "false", ""}}};

/// Fills `${name}` into texts that are parsed already, so that a value stays a value.
class Filler {
 public:
  Filler(const Options& job, const Variables& given) : job_(job), given_(given), values_(given) {
    for (const Setting& fallback : job.setting("set").items) {
      job.blaming_at(fallback, [&] {
        metadata_of(fallback);
        values_.try_emplace(fallback.key, filled(fallback.text));
      });
      used_.insert(fallback.key);
    }
  }

  void fill(Setting& setting) {
    job_.blaming_at(setting, [&] {
      setting.key = filled(setting.key);
      setting.text = filled(setting.text);
    });
    for (Setting& item : setting.items) {
      fill(item);
    }
  }

  void check_all_used() const {
    for (const auto& [name, value] : given_) {
      if (!used_.contains(name)) {
        throw UsageError("--set: " +
                         unknown_name("variable of this job,", name,
                                      std::vector<std::string>(used_.begin(), used_.end())));
      }
    }
  }

 private:
  std::string filled(std::string_view text) {
    std::string result;
    for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
      if (start > 0 && text[start - 1] == '$') {
        result.append(text.substr(0, start)) += '{';
        text.remove_prefix(start + 2);
        continue;
      }
      const std::size_t end = text.find('}', start);
      if (end == std::string_view::npos) {
        throw UsageError("a '${' has no '}'; write $${ for the two characters themselves");
      }
      const std::string name(trimmed(text.substr(start + 2, end - start - 2)));
      const auto value = values_.find(name);
      if (value == values_.end()) {
        throw UsageError(
            fmt::format("${{{0}}} has no value; pass --set {0}=VALUE, or give it one under [set]",
                        printable(name)));
      }
      used_.insert(name);
      if (inserted_ += value->second.size(); inserted_ > kLongestJob) {
        throw UsageError(fmt::format("the values filled in are longer than the limit of {} MiB",
                                     kLongestJob >> 20U));
      }
      result.append(text.substr(0, start)).append(value->second);
      text.remove_prefix(end + 1);
    }
    return result.append(text);
  }

  const Options& job_;
  const Variables& given_;
  Variables values_;
  std::set<std::string> used_;
  std::size_t inserted_ = 0;  // In bytes. Each variable can double the one before.
};

/// The tables under `[[name]]`, or the one under `[name]`.
std::span<const Setting> tables_of(const Options& job, const char* name) {
  const Setting& setting = job.setting(name);
  const std::span<const Setting> tables =
      setting.form == Setting::Form::list ? std::span(setting.items) : std::span(&setting, 1);
  if (std::any_of(tables.begin(), tables.end(),
                  [](const Setting& table) { return table.form != Setting::Form::table; })) {
    job.fail(name, fmt::format("write each {0} as a table, under its own line [[{0}]]", name));
  }
  return tables;
}

void add_input(Plan& plan, const Options& input, const std::string& file) {
  const auto group = static_cast<std::uint32_t>(plan.labels.size());
  for (const std::string& path : input.texts("paths")) {
    if (path.empty()) {
      input.fail("paths", "a path is empty");
    }
    plan.inputs.push_back({path, std::string(folder_of(file)), group});
  }
  plan.labels.push_back(input.setting("metadata").items);
  for (const Setting& label : plan.labels.back()) {
    input.blaming_at(label, [&] {
      if (label.form == Setting::Form::table) {
        throw UsageError("a key with a dot needs quotes, as in \"mpi.world.size\" = 4");
      }
      metadata_of(label);
    });
  }
}

Setting parse_job_text(std::string_view text, const std::string& file) {
  try {
    return parse_toml(text);
  } catch (const InputError& error) {
    std::string_view line = text;
    for (std::uint64_t number = 1; number < error.line(); ++number) {
      line.remove_prefix(std::min(line.find('\n'), line.size() - 1) + 1);
    }
    line = line.substr(0, line.find_first_of("\r\n"));
    constexpr std::size_t kLongestShown = 200;
    throw UsageError(fmt::format("{}:{}: {}\n  {}", printable(file), error.line(),
                                 printable(error.what()),
                                 printable(line.substr(0, kLongestShown))));
  }
}

}  // namespace

Plan parse_job(std::string_view text, const std::string& file, const Variables& variables) {
  Setting document = parse_job_text(text, file);
  const Options unfilled(kSections, document, file);
  Filler filler(unfilled, variables);
  filler.fill(document);
  filler.check_all_used();
  const Options job(kSections, document, file);

  Plan plan;
  for (const Setting& input : tables_of(job, "input")) {
    add_input(plan, Options(kInputKeys, input, file), file);
  }
  const auto section = [&](const char* name) {
    return job.has(name) ? job.setting(name) : Setting();
  };
  const Options read(kReadKeys, section("read"), file);
  plan.reading.on_error = static_cast<OnError>(read.choice("on_error", {"report", "skip", "fail"}));
  plan.reading.read = {read.flag("allow_no_globals"), read.flag("prefer_regions")};
  if (read.has("format")) {
    const std::vector<std::string> known = format_names();
    plan.reading.read.format = read.text("format");
    if (std::find(known.begin(), known.end(), read.text("format")) == known.end()) {
      read.fail("format", unknown_name("format", read.text("format"), known));
    }
  }
  if (tables_of(job, "step").size() > kMostSteps) {
    job.fail("step", fmt::format("it has more than the limit of {} steps", kMostSteps));
  }
  for (const Setting& step : tables_of(job, "step")) {
    plan.add(make_step(step, file));
  }
  if (std::none_of(plan.steps.begin(), plan.steps.end(),
                   [](const Step& step) { return step.table() == "stats"; })) {
    plan.add(make_step("stats", ""));
  }
  const Options output(kOutputKeys, section("output"), file);
  plan.output = output.path("path");
  plan.compress = output.flag("compress");
  return plan;
}

Plan read_job(const Communicator& ranks, const std::string& file, const Variables& variables) {
  Bytes text;
  ranks.on_root([&] {
    try {
      text = read_text(file, kLongestJob);
    } catch (const InputError& error) {
      throw UsageError(fmt::format("the job file {}: {}", printable(file), error.what()));
    }
  });
  ranks.broadcast(text);
  return parse_job(text, file, variables);
}

}  // namespace coppice
