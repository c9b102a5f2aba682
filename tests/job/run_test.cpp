#include "coppice/job/run.hpp"

#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "coppice/core/log.hpp"
#include "coppice/formats/generate.hpp"
#include "coppice/store/text_table.hpp"
#include "fixtures.hpp"

namespace coppice {
namespace {

/// Three shapes of profile, a damaged one, a stray file and a link.
class WholeRun : public testing::Test {
 protected:
  WholeRun() {
    quieten_log();
    for (const std::string shape : {"spot", "ranks", "kernels"}) {
      generate_archive(Generator({.shape = shape, .nodes = 6}),
                       {.folder = folder / ("in/" + shape), .count = 5});
    }
    folder.write("in/spot/cut.cali", Generator({}).text(0).substr(0, 999));
    folder.write("in/notes.txt", "text");
    std::filesystem::create_directory_symlink(".", folder / "in/cycle");
  }

  Plan plan_for(const std::vector<std::string>& inputs, const std::string& output) const {
    Plan plan;
    for (const std::string& input : inputs) {
      plan.inputs.push_back({.text = input, .folder = folder / ""});
    }
    plan.steps.push_back(make_step("stats", "by = 'jobsize'"));
    plan.output = folder / output;
    return plan;
  }

  /// Runs, and gives each table as CSV.
  static std::map<std::string, std::string> tables_of(const Plan& plan, int size,
                                                      unsigned threads) {
    run_on_local_ranks(size, [&](const Communicator& ranks) { run(plan, Team(ranks, threads)); });
    const ResultFile result(plan.output);
    std::map<std::string, std::string> tables;
    for (const std::string& name : result.table_names()) {
      std::ostringstream out;
      print_table(out, result, name, {.format = TextFormat::csv});
      tables[name] = out.str();
    }
    return tables;
  }

  ScratchFolder folder;
};

TEST_F(WholeRun, CountsAlikeOnEveryRank) {
  run_on_local_ranks(3, [&](const Communicator& ranks) {
    const Outcome outcome = run(plan_for({"in"}, "r.h5"), Team(ranks));
    EXPECT_EQ(outcome.profiles, 15);
    EXPECT_EQ(outcome.rejected, 1);
    EXPECT_EQ(outcome.skipped, 1);
  });
}

TEST_F(WholeRun, GivesTheSameOnAnyTeam) {
  const auto alone = tables_of(plan_for({"in"}, "r.h5"), 1, 1);
  for (const int size : {2, 7, 20}) {
    EXPECT_EQ(tables_of(plan_for({"in"}, "r.h5"), size, 2), alone) << size;
  }
}

TEST_F(WholeRun, TakesAResultForItsProfiles) {
  const auto whole = tables_of(plan_for({"in"}, "whole.h5"), 1, 1);
  tables_of(plan_for({"in/{spot,ranks}/**/*.cali"}, "part.h5"), 2, 1);
  folder.write("list", "in/kernels\nin/ranks\n");
  EXPECT_EQ(tables_of(plan_for({"part.h5", "@list"}, "r.h5"), 1, 2), whole);
}

TEST_F(WholeRun, FailsOnEveryRankAndWritesNothing) {
  Plan plan = plan_for({"in"}, "r.h5");
  plan.reading.on_error = OnError::fail;
  run_on_local_ranks(
      4, [&](const Communicator& ranks) { EXPECT_THROW(run(plan, Team(ranks, 2)), InputError); });
  EXPECT_FALSE(std::filesystem::exists(plan.output));
}

}  // namespace
}  // namespace coppice
