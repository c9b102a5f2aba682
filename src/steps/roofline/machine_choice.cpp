#include "steps/roofline/machine_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "coppice/core/text.hpp"
#include "coppice/ingest/input.hpp"
#include "coppice/io/file.hpp"
#include "coppice/steps/rows.hpp"
#include "steps/roofline/counted_work.hpp"
#include "steps/run_size.hpp"

namespace coppice {
namespace {

std::string profile_name(const Ensemble& ensemble, std::size_t profile) {
  return printable(display_name(origin_at(ensemble.origins, profile)));
}

}  // namespace

MachineChoice::MachineChoice(Options options) : options_(std::move(options)) {
  const Setting& given = options_.setting("machine");
  const bool has_key = !options_.text("key").empty();
  if (given.is_single() == has_key || given.form == Setting::Form::list ||
      (has_key && given.items.empty())) {
    options_.fail("machine",
                  "write machine = \"FILE\", or else key = \"KEY\" and machine.VALUE = \"FILE\" "
                  "for each value of that metadata key");
  }
  for (const Setting& file : has_key ? std::span(given.items) : std::span(&given, 1)) {
    machines_.push_back(options_.blaming_at(file, [&] { return read(file); }));
    if (has_key) {
      machines_.back().name = file.key;
    }
  }
  if (!options_.text("scale").empty()) {
    scale_ = expression_of(options_, "scale");
  }
}

Machine MachineChoice::read(const Setting& file) const {
  if (file.text.empty()) {
    throw UsageError("name a machine file; `coppice machine -o FILE` writes one");
  }
  const std::string path = options_.text("key").empty()
                               ? options_.path("machine")
                               : path_from(options_.path("folder"), file.text);
  try {
    Machine machine =
        parse_machine(read_text(path, kLongestMachineFile), options_.flag("specified"));
    if (machine.name.empty()) {
      machine.name = file_name(path).substr(0, file_name(path).rfind('.'));
    }
    return machine;
  } catch (const InputError& error) {
    throw UsageError(Rejection{path, error.line(), error.what()}.message());
  }
}

Buffer<std::uint32_t> MachineChoice::machines_by_key(const Workspace& workspace) const {
  const Ensemble& ensemble = workspace.ensemble;
  const std::string key = options_.text("key");
  const Column& values = *options_.blaming("key", [&] { return &metadata_named(ensemble, key); });
  std::vector<std::string> names;
  names.reserve(machines_.size());
  for (const Machine& machine : machines_) {
    names.push_back(machine.name);
  }
  Buffer<std::uint32_t> chosen(ensemble.profiles());
  workspace.ranks().together([&] {
    for (std::size_t profile = 0; profile < chosen.size(); ++profile) {
      const std::optional<Cell> value = values.at(profile);
      if (!value) {
        throw UsageError(
            fmt::format("{} has no key {} to tell its machine; set it or filter it out",
                        profile_name(ensemble, profile), in_quotes(key)));
      }
      const std::string_view text = values.dictionary().text(value->id());
      chosen[profile] = std::ranges::find(names, text) - names.begin();
      if (chosen[profile] == names.size()) {
        throw UsageError(profile_name(ensemble, profile) + ": " +
                         unknown_name("machine", text, names));
      }
    }
  });
  return chosen;
}

MachineUse MachineChoice::use(const Workspace& workspace) const {
  const Ensemble& ensemble = workspace.ensemble;
  const std::size_t count = ensemble.profiles();
  MachineUse use{
      options_.text("key").empty() ? Buffer<std::uint32_t>(count, 0) : machines_by_key(workspace),
      {},
      Mask(count)};
  if (scale_) {
    options_.blaming("scale", [&] {
      use.scale = ProfileNames(workspace).evaluate_numbers(*scale_).reals();
      workspace.ranks().together([&] {
        for (std::size_t profile = 0; profile < count; ++profile) {
          if (!(use.scale[profile] > 0) || std::isinf(use.scale[profile])) {
            throw UsageError("the scale is no positive number for " +
                             profile_name(ensemble, profile));
          }
        }
      });
    });
    return use;
  }
  const Buffer<double> ranks = ranks_of_runs(ensemble);
  use.scale = first_number(ensemble, {"numhosts"}, Buffer<double>(count, 0));
  for (std::size_t profile = 0; profile < count; ++profile) {
    if (const double sharing = machines_[use.machine[profile]].ranks; sharing > 0) {
      use.scale[profile] = std::ceil(ranks[profile] / sharing);
    } else if (use.scale[profile] == 0) {
      use.scale[profile] = 1;
      use.is_guess[profile] = ranks[profile] > 1 ? 1 : 0;
    }
  }
  return use;
}

Table MachineChoice::ceilings() const {
  Rows rows({{"machine", Type::text},
             {"kind", Type::text},
             {"level", Type::text},
             {"ceiling", Type::text},
             {"rate"},
             {"ridge"}});
  for (const Machine& machine : machines_) {
    for (const Precision precision : {kDouble, kSingle}) {
      for (const Ceiling& ceiling : machine.compute[precision]) {
        rows.add({machine.name, "compute", kPrecisionNames[precision], ceiling.name, ceiling.rate,
                  ceiling.rate / machine.memory.back().ceilings[0].rate});
      }
    }
    const double peak =
        machine.compute[machine.compute[kDouble].empty() ? kSingle : kDouble][0].rate;
    for (const MemoryLevel& level : machine.memory) {
      for (const Ceiling& ceiling : level.ceilings) {
        rows.add(
            {machine.name, "memory", level.name, ceiling.name, ceiling.rate, peak / ceiling.rate});
      }
    }
  }
  return rows.take();
}

}  // namespace coppice
