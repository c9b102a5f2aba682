#include "steps/diagnosis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "coppice/core/text.hpp"

namespace coppice {
namespace {

/// Two significant digits, or tenths if that is more.
std::string rounded(double value) {
  const int decimals = value >= 1 ? 1 : value >= 0.1 ? 2 : value >= 0.01 ? 3 : 4;
  return value < 0.001 ? fmt::format("{:.2g}", value) : fmt::format("{:.{}f}", value, decimals);
}

std::string amount_of(double value, std::string_view unit) {
  if (unit != "sec") {
    return rounded(value).append(unit.empty() ? "" : " ").append(unit);
  }
  return value > 0 && value < 0.1 ? rounded(value * 1e3) + " ms" : rounded(value) + " s";
}

class Writer {
 public:
  Writer(Rows& rows, const Evidence& evidence, const Thresholds& thresholds)
      : rows_(rows), seen_(evidence), thresholds_(thresholds), total_(evidence.total()) {}

  void write() {
    if (!(total_ > 0)) {
      add("no_time", NAN, "The profile has no time to divide.",
          "Record CPU time by function, or name a metric that it has.");
      return;
    }
    const std::size_t before = rows_.table().rows;
    runtime();
    hidden_code();
    small_tasks();
    imbalance();
    vtune_split();
    if (rows_.table().rows == before) {
      const double user = seen_.by_activity[kUser];
      add("user_code", user, fmt::format("{} of {} is in your own code.", share(user), name()),
          "Tune its hottest functions; `coppice tree` shows them.");
    }
  }

 private:
  void runtime() {
    if (!matters(seen_.runtime())) {
      return;
    }
    std::vector<std::pair<double, std::string_view>> families;
    const TimeSpent* greatest = nullptr;
    for (const TimeSpent& part : seen_.spent) {
      if (part.activity == kWaiting || part.activity == kOverhead) {
        if (families.empty() || families.back().second != part.rule->family) {
          families.emplace_back(0, part.rule->family);
        }
        families.back().first += part.time;
        greatest = greatest == nullptr || part.time > greatest->time ? &part : greatest;
      }
    }
    if (greatest == nullptr) {
      return;
    }
    std::sort(families.rbegin(), families.rend());
    std::string listed;
    for (const auto& [spent, family] : families) {
      listed += fmt::format("{}{} {}", listed.empty() ? "" : ", ", family, share(spent));
    }
    const std::string caller =
        seen_.caller.name.empty()
            ? ""
            : fmt::format(" Calls from {} account for {}.", in_quotes(seen_.caller.name),
                          time(seen_.caller.amount));
    add("runtime", seen_.runtime(),
        fmt::format("{} of {} is in runtime libraries ({}): {} of waiting and {} of overhead, out "
                    "of {}.{}",
                    share(seen_.runtime()), name(), listed, time(seen_.by_activity[kWaiting]),
                    time(seen_.by_activity[kOverhead]), time(total_), caller),
        greatest->rule->advice);
  }

  void hidden_code() {
    const double unknown = seen_.by_activity[kUnknown];
    const double user = seen_.by_activity[kUser];
    if (matters(unknown)) {
      add("unknown", unknown,
          fmt::format(
              "At most {} can be your own code: {}, and {} ({}) has no function.",
              time(seen_.user_at_most()),
              user > 0 ? time(user) + " is in your functions" : "none of your functions is listed",
              time(unknown), share(unknown)),
          "List all functions (a VTune summary has five; use -report hotspots), and build with "
          "-g.");
    }
    if (matters(seen_.nameless)) {
      add("no_symbols", seen_.nameless,
          fmt::format("{} of {} is in your own code at addresses without a name.",
                      share(seen_.nameless), name()),
          "Build with -g, do not strip the program, and profile it again.");
    }
  }

  void small_tasks() {
    const double threads = std::isnan(seen_.threads) ? 1 : seen_.threads;
    // VTune's split covers the functions that a summary leaves out.
    const double lost = std::fmax(seen_.runtime(), seen_.vtune_spin + seen_.vtune_overhead);
    if (seen_.mean_task() < thresholds_.least_task * threads && matters(lost)) {
      add("small_tasks", lost,
          fmt::format(
              "Tasks of {} are too small for {}: {} ran {:.0f} times in {}.",
              amount_of(seen_.mean_task(), "sec"),
              std::isnan(seen_.threads) ? "the runtime" : counted(std::llround(threads), "thread"),
              in_quotes(seen_.task.name), seen_.task_count, amount_of(seen_.task.amount, "sec")),
          "Run a larger problem, fuse parallel loops, or use fewer threads.");
    }
  }

  void imbalance() {
    const double lost = seen_.imbalance() * total_;
    if (!matters(lost)) {
      return;
    }
    std::string sentence;
    if (!std::isnan(seen_.vtune_imbalance)) {
      sentence = fmt::format("Threads spin for {} ({}) while others work or the code is serial.",
                             time(lost), share(lost));
    } else if (seen_.lanes > 1) {
      sentence = fmt::format(
          "The busiest of {:.0f} ranks or threads works for {}, and the average one for {}.",
          seen_.lanes, time(seen_.busiest_lane), time(seen_.user_at_most() / seen_.lanes));
    } else {
      sentence = fmt::format(
          "In {} the slowest rank takes {} longer than the average one, which is "
          "{} of the run.",
          in_quotes(seen_.uneven.name), time(lost), share(lost));
    }
    add("imbalance", lost, sentence, "Spread the work more evenly, and shorten the serial parts.");
  }

  void vtune_split() {
    if (matters(seen_.vtune_contention)) {
      add("contention", seen_.vtune_contention,
          fmt::format("Threads spin on locks for {} ({}).", time(seen_.vtune_contention),
                      share(seen_.vtune_contention)),
          "Hold locks for less time, or give each thread data of its own.");
    }
    if (const double excess = seen_.vtune_effective - seen_.user_at_most(); matters(excess)) {
      add("not_effective", excess,
          fmt::format(
              "VTune counts {} as effective, but at least {} of that is in runtime libraries.",
              time(seen_.vtune_effective), time(excess)),
          "Do not take effective time for the time of your own code.");
    }
  }

  bool matters(double amount) const { return amount > 0 && amount >= thresholds_.share * total_; }
  std::string time(double amount) const { return amount_of(amount, seen_.unit); }
  std::string share(double amount) const { return fmt::format("{:.1f}%", 100 * amount / total_); }
  std::string_view name() const {
    return seen_.metric == "CPU Time" ? "CPU time" : seen_.unit == "sec" ? "the time" : "the total";
  }

  void add(std::string_view finding, double amount, const std::string& sentence,
           std::string_view advice) {
    rows_.add({seen_.profile, finding, amount / total_, sentence, advice});
  }

  Rows& rows_;
  const Evidence& seen_;
  const Thresholds& thresholds_;
  double total_;
};

}  // namespace

double Evidence::imbalance() const {
  if (!std::isnan(vtune_imbalance)) {
    return total() > 0 ? vtune_imbalance / total() : NAN;
  }
  if (lanes > 1) {
    return busiest_lane > 0 ? std::max(0.0, 1 - user_at_most() / lanes / busiest_lane) : NAN;
  }
  return uneven.name.empty() || total() <= 0 ? NAN : uneven.amount / total();
}

std::vector<Heading> finding_headings() {
  return {{"profile", Type::profile},
          {"finding", Type::text},
          {"share"},
          {"sentence", Type::text},
          {"advice", Type::text}};
}

void add_findings(Rows& rows, const Evidence& evidence, const Thresholds& thresholds) {
  Writer(rows, evidence, thresholds).write();
}

}  // namespace coppice
