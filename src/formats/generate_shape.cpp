#include "formats/generate_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "coppice/core/text.hpp"
#include "formats/cali_writer.hpp"
#include "formats/generate_dice.hpp"

namespace coppice::synthetic {
namespace {

using Id = CaliWriter::Id;
using Role = CaliWriter::Role;
using enum CaliWriter::Type;

constexpr double kMicroseconds = 1e6;
constexpr double kNanoseconds = 1e9;

double total(std::span<const double> times) {
  return std::accumulate(times.begin(), times.end(), 0.0);
}

/// What all shapes share: regions, counters and metadata. A shape defines its metrics and then
/// gives their values in the same order for each record.
class ProfileFile {
 public:
  ProfileFile(const Program& program, const Run& run)
      : program_(program), run_(run), nodes_(program.regions.size()) {
    for (const std::uint32_t counter : run.counters) {
      const std::string number = std::to_string(counter);
      define("sum#sum#counter." + number, "Counter " + number, natural);
    }
    region_attribute_ = writer_.define({"region", text, Role::region});
  }

  void define(std::string_view name, std::string_view alias, CaliWriter::Type type = real,
              Role role = Role::metric, std::string_view unit = "") {
    entries_.push_back({writer_.define({name, type, role, alias, unit})});
  }

  /// Something that all records say.
  void label_records(std::string_view name, std::string_view value) {
    labels_.push_back(writer_.add_node(writer_.define({name}), value));
  }

  /// Calls `write` for the time outside all regions (kNone), then for each region of the profile.
  template <class Write>
  void for_each_region(const Write& write) {
    references_ = labels_;
    write(kNone);
    references_.insert(references_.begin(), 0);
    for (NodeId node = 0; node < nodes_.size(); ++node) {
      if (run_.annotated[node]) {
        const Region& region = program_.regions[node];
        const Id parent = region.parent == kNone ? CaliWriter::kNoParent : nodes_[region.parent];
        references_[0] = nodes_[node] = writer_.add_node(region_attribute_, region.name, parent);
        write(node);
      }
    }
  }

  /// Counters count in proportion to `ticks`, at a rate of their own in each region.
  void begin_record(NodeId node, double ticks) {
    filled_ = 0;
    for (const std::uint32_t counter : run_.counters) {
      const double events = ticks * Dice{counter, node}.between(0.1, 10);
      put(static_cast<std::uint64_t>(std::min(events, 0x1p62)));
    }
  }

  /// The record is written with its last value.
  void put(std::variant<double, std::uint64_t> value) {
    entries_[filled_++].value = value;
    if (filled_ == entries_.size()) {
      writer_.add_record(references_, entries_);
    }
  }

  void add_global(std::string_view name, std::string_view value, CaliWriter::Type type = text,
                  std::string_view adiak_type = "") {
    const Id attribute = writer_.define({name, type, Role::global, "", "", adiak_type});
    globals_ = writer_.add_node(attribute, value, globals_);
  }

  /// Real files keep Caliper's own metadata and Adiak's in two chains.
  std::string finish(std::string_view channel) && {
    const std::string ranks = std::to_string(run_.ranks);
    const std::string size = std::to_string(run_.size);
    add_global("cali.caliper.version", "2.11.0");
    add_global("cali.channel", channel);
    add_global("mpi.world.size", ranks, integer);
    const Id caliper_globals = std::exchange(globals_, CaliWriter::kNoParent);

    add_global("application", program_.name, text, "string");
    add_global("launchdate", std::to_string(run_.launch_date), natural, "date");
    add_global("cmdline", "[./" + program_.name + ",--size=" + size + "]", text, "set of string");
    add_global("libraries", program_.libraries, text, "set of path");
    add_global("jobid", std::to_string(run_.job), integer, "long");
    add_global("jobsize", ranks, integer, "int");
    add_global("problem_size", size, integer, "long");
    for (const auto& [key, value] : run_.settings) {
      const bool integers = std::ranges::all_of(key->values, [](const std::string& each) {
        const auto number = parse_integer(each);
        return number && std::to_string(*number) == each;
      });
      add_global(key->name, value, integers ? integer : text, integers ? "long" : "string");
    }
    return std::move(writer_).finish(std::array{caliper_globals, globals_});
  }

 private:
  const Program& program_;
  const Run& run_;
  CaliWriter writer_;
  Id region_attribute_ = 0;
  Id globals_ = CaliWriter::kNoParent;
  std::vector<Id> nodes_;
  std::vector<Id> labels_;
  std::vector<Id> references_;
  std::vector<CaliWriter::Entry> entries_;
  std::size_t filled_ = 0;
};

/// Each rank's ticks in a region, or outside all of them.
class Times {
 public:
  Times(const Run& run, double ticks_per_second) : run_(run), outside_(run.ranks) {
    Dice dice{run.job};
    for (double& ticks : outside_) {
      ticks = std::round(dice.between(0.0003, 0.0004) * ticks_per_second);
    }
  }

  std::span<const double> inclusive(NodeId node) const { return of(run_.inclusive, node); }
  std::span<const double> exclusive(NodeId node) const { return of(run_.exclusive, node); }

 private:
  std::span<const double> of(std::span<const double> times, NodeId node) const {
    return node == kNone ? outside_ : times.subspan(std::size_t{node} * run_.ranks, run_.ranks);
  }

  const Run& run_;
  std::vector<double> outside_;
};

std::string write_spot(const Program& program, const Run& run) {
  ProfileFile file(program, run);
  std::string metrics;
  const auto define_reductions = [&](const std::string& quantity, const std::string& suffix) {
    using Names = std::pair<std::string, std::string>;
    for (const auto& [reduction, alias] :
         {Names("min#", "Min time/rank"), Names("max#", "Max time/rank"),
          Names("avg#", "Avg time/rank"), Names("sum#", "Total time")}) {
      file.define(reduction + quantity, alias + suffix, real, Role::metric, "sec");
      metrics.append(reduction).append(quantity).append(",");
    }
    file.define("avg.sum#" + quantity, "", real, Role::hidden);
    file.define("avg.count#" + quantity, "", natural, Role::hidden);
  };
  define_reductions("inclusive#sum#time.duration", "");
  define_reductions("scale#sum#time.duration.ns", " (exc)");
  file.define("min#min#aggregate.slot", "Node order", natural);
  file.label_records("spot.channel", "regionprofile");

  const Times times(run, kMicroseconds);
  file.for_each_region([&](NodeId node) {
    file.begin_record(node, total(times.exclusive(node)));
    for (const std::span<const double> ticks : {times.inclusive(node), times.exclusive(node)}) {
      const auto [least, most] = std::ranges::minmax(ticks);
      const double sum = total(ticks);
      for (const double value : {least, most, sum / run.ranks, sum, sum}) {
        file.put(value / kMicroseconds);
      }
      file.put(std::uint64_t{run.ranks});
    }
    file.put(node == kNone ? 0 : std::uint64_t{node} + 1);
  });

  file.add_global("spot.metrics", metrics + "min#min#aggregate.slot");
  file.add_global("spot.timeseries.metrics", "");
  file.add_global("spot.format.version", "2", integer);
  file.add_global("spot.options", "node.order,time.exclusive");
  file.add_global("spot.channels", "regionprofile");
  return std::move(file).finish("spot");
}

std::string write_ranks(const Program& program, const Run& run) {
  ProfileFile file(program, run);
  file.define("mpi.rank", "", integer, Role::key);
  file.define("sum#sum#time.duration", "time", real, Role::metric, "sec");
  file.define("iscale#sum#time.duration.ns", "time (inc)", real, Role::metric, "sec");

  const Times times(run, kMicroseconds);
  file.for_each_region([&](NodeId node) {
    for (std::uint64_t rank = 0; rank < run.ranks; ++rank) {
      file.begin_record(node, times.exclusive(node)[rank]);
      file.put(rank);
      file.put(times.exclusive(node)[rank] / kMicroseconds);
      file.put(times.inclusive(node)[rank] / kMicroseconds);
    }
  });
  return std::move(file).finish("hatchet-region-profile");
}

/// A kernel's problem size, repetitions, and iterations, launches, bytes and flops in each.
std::array<double, 6> work_counts(NodeId node, double size) {
  Dice kernel{node};
  const auto from_one_to = [&](std::uint64_t most) { return double(1 + kernel.below(most)); };
  const double launches = from_one_to(3);
  return {size,     50 * from_one_to(20),      size * launches,
          launches, 8 * size * from_one_to(8), size * from_one_to(24)};
}

/// Top-down shares of the processor's slots: those of the first level add up to 1, and so do the
/// next two pairs; the rest divide the backend's share. Each kernel has a character of its own.
std::array<double, 14> top_down_shares(NodeId node, std::uint64_t job) {
  Dice kernel{node, 0};
  Dice jitter{node, job};
  const auto part_of = [&](double whole, double most) {
    const double typical = kernel.between(0.02, most);
    return whole * typical * jitter.between(0.97, 1.03);
  };
  const double backend = part_of(1, 0.9);
  const double frontend = part_of(1 - backend, 0.3);
  const double speculation = part_of(1 - backend, 0.1);
  const double retiring = 1 - backend - frontend - speculation;
  const double mispredict = part_of(1, 0.95);
  const double latency = part_of(1, 0.95);
  const double memory = part_of(backend, 0.95);
  const double external = part_of(memory, 0.4);
  const double level1 = part_of(memory, 0.3);
  const double level2 = part_of(memory, 0.2);
  const double level3 = memory - external - level1 - level2;
  return {retiring,    frontend, backend,          speculation, mispredict, 1 - mispredict, latency,
          1 - latency, memory,   backend - memory, external,    level1,     level2,         level3};
}

std::string write_kernels(const Program& program, const Run& run) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 22> kMetrics = {{
      {"inclusive#sum#time.duration.ns", "time"},
      {"sum#sum#time.duration.ns", "time (exc)"},
      {"any#ProblemSize", "ProblemSize"},
      {"any#Reps", "Reps"},
      {"any#Iterations/Rep", "Iterations/Rep"},
      {"any#Kernels/Rep", "Kernels/Rep"},
      {"any#Bytes/Rep", "Bytes/Rep"},
      {"any#Flops/Rep", "Flops/Rep"},
      {"any#topdown.retiring", "Retiring"},
      {"any#topdown.frontend_bound", "Frontend bound"},
      {"any#topdown.backend_bound", "Backend bound"},
      {"any#topdown.bad_speculation", "Bad speculation"},
      {"any#topdown.branch_mispredict", "Branch mispredict"},
      {"any#topdown.machine_clears", "Machine clears"},
      {"any#topdown.frontend_latency", "Frontend latency"},
      {"any#topdown.frontend_bandwidth", "Frontend bandwidth"},
      {"any#topdown.memory_bound", "Memory bound"},
      {"any#topdown.core_bound", "Core bound"},
      {"any#topdown.ext_mem_bound", "External Memory"},
      {"any#topdown.l1_bound", "L1 bound"},
      {"any#topdown.l2_bound", "L2 bound"},
      {"any#topdown.l3_bound", "L3 bound"},
  }};
  ProfileFile file(program, run);
  for (const auto& [name, alias] : kMetrics) {
    file.define(name, alias);
  }

  const Times times(run, kNanoseconds);
  file.for_each_region([&](NodeId node) {
    file.begin_record(node, times.exclusive(node)[0]);
    file.put(times.inclusive(node)[0]);
    file.put(times.exclusive(node)[0]);
    for (const double count : work_counts(node, double(run.size))) {
      file.put(count);
    }
    for (const double share : top_down_shares(node, run.job)) {
      file.put(share);
    }
  });
  return std::move(file).finish("topdown");
}

constexpr std::array<Shape, 3> kShapes = {{{"spot", kMicroseconds, false, write_spot},
                                           {"ranks", kMicroseconds, false, write_ranks},
                                           {"kernels", kNanoseconds, true, write_kernels}}};

}  // namespace

const Shape& shape_named(std::string_view name) { return entry_named(kShapes, "shape", name); }

bool is_reserved_key(std::string_view name) {
  static constexpr std::array kNames = {"application", "launchdate", "cmdline",      "libraries",
                                        "jobid",       "jobsize",    "problem_size", "region"};
  static constexpr std::array kPrefixes = {"cali.", "adiak.", "attribute.", "spot.", "mpi."};
  return std::ranges::find(kNames, name) != kNames.end() ||
         name.find('#') != std::string_view::npos ||
         std::ranges::any_of(kPrefixes, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace coppice::synthetic
