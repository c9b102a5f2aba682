#include <gmock/gmock.h>

#include <array>
#include <random>
#include <sstream>

#include "coppice/coppice.hpp"
#include "coppice/formats/generate.hpp"
#include "fixtures.hpp"

namespace coppice {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 23> kSteps{{
    {"filter", "where = 'jobid % 3 > 0'"},
    {"set_metadata", "key = 'jobsize' \n expression = 'jobid % 2'"},
    {"set_metadata", "pattern = '/(?P<shape>[a-z]+)/run'"},
    {"attach_metadata", "on = 'jobsize'"},
    {"query", R"(match = 'MATCH (p)->("*") WHERE p."depth" > 0')"},
    {"query", "match = 'MATCH (p) WHERE p IS LEAF' \n squash = false"},
    {"filter_nodes", "where = 'depth != 1'"},
    {"filter_nodes", "top = 5 \n order = '`Total time_mean`'"},
    {"intersect", ""},
    {"rename_nodes", "pattern = '^(.).*' \n replacement = '\\1'"},
    {"reroot", "add = 'sort'"},
    {"reroot", "at = 'sort'"},
    {"flatten", ""},
    {"hot_path", ""},
    {"derive", "columns.x = 'depth + coalesce(rank, 1) + parent(depth)' \n scope = 'exclusive'"},
    {"select", "drop_metrics = 'Min time/rank'"},
    {"inclusive", ""},
    {"exclusive", ""},
    {"reduce_ranks", ""},
    {"stats", "by = 'jobsize'"},
    {"group", "by = 'jobsize' \n reduce = 'sum'"},
    {"join", "by = 'jobsize' \n reduce = 'max'"},
    {"pivot", "metadata = 'jobsize' \n fill = 0"},
}};

/// Every table as CSV, or the error on which all ranks agree.
std::string answer(const Plan& plan, int size) {
  std::ostringstream out;
  try {
    run_on_local_ranks(size, [&](const Communicator& ranks) {
      const std::optional<ResultFile> result = run(plan, Team(ranks, 2)).result;
      for (const std::string& name : result ? result->table_names() : std::vector<std::string>()) {
        print_table(out, *result, name, {.format = TextFormat::csv});
      }
    });
  } catch (const UsageError& error) {
    return std::string("error: ") + error.what();
  }
  return out.str();
}

TEST(Chains, GiveOneAnswerOnAnyNumberOfRanks) {
  quieten_log();
  const ScratchFolder folder;
  for (const std::string shape : {"spot", "ranks"}) {
    generate_archive(Generator({.shape = shape, .ranks = {2, 3}}),
                     {.folder = folder / ("in/" + shape), .count = 4});
  }
  const std::string sheet = folder.write("a.csv", "Title\njobsize;x\n0;1,5\n1;2\n2;\n3;4\n");
  std::mt19937 random(1);
  int finished = 0;
  for (int chain = 0; chain < 36; ++chain) {
    Plan plan{.inputs = {{folder / "in"}}};
    for (int length = 0; length < 4; ++length) {
      const auto [op, keys] = kSteps[random() % kSteps.size()];
      const bool needs_file = std::string_view(op) == "attach_metadata";
      plan.steps.push_back(make_step(op, (needs_file ? "file = '" + sheet + "'\n" : "") + keys));
    }
    const std::string alone = answer(plan, 1);
    finished += alone.starts_with("error: ") ? 0 : 1;
    ASSERT_EQ(answer(plan, 2 + chain % 9), alone) << describe(plan);
  }
  EXPECT_GE(finished, 24);
}

TEST(Chains, GoOnInMemory) {
  run_on_local_ranks(3, [](const Communicator& ranks) {
    Workspace workspace = load({.inputs = {{COPPICE_SOURCE_DIR "/data/scaling"}}}, Team(ranks));
    make_step("filter", "where = 'jobsize > 16'").run(workspace);
    make_step("stats", "metrics = 'Total time'").run(workspace);
    const Table stats = ranks.all_gather(workspace.find_table("stats")->table);
    EXPECT_THAT(texts_of(stats.at("Total time_count")),
                testing::ElementsAreArray(std::vector<std::string>(13, "6")));
  });
}

}  // namespace
}  // namespace coppice
