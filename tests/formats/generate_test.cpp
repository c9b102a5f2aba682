#include "coppice/formats/generate.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "coppice/core/error.hpp"
#include "coppice/core/hash.hpp"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kTotal = "sum#inclusive#sum#time.duration";
const std::string kTotalOwn = "sum#scale#sum#time.duration.ns";
const std::string kAverageOwn = "avg#scale#sum#time.duration.ns";

/// A .cali file as a naive reader sees it, so that these tests do not lean on coppice's own.
struct Parsed {
  using Record = std::map<std::string, double>;
  using Fields = std::map<std::string, std::vector<std::string>>;

  std::map<std::string, std::vector<Record>> records;  // By path, as "/root/child".
  std::map<std::string, std::string> globals;

  explicit Parsed(const std::string& text) {
    std::map<std::string, Fields> nodes;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      Fields fields = split(line);
      if (fields.at("__rec")[0] == "node") {
        EXPECT_TRUE(nodes.emplace(fields.at("id")[0], fields).second) << line;
        continue;
      }
      std::string path;
      for (const std::string& reference : fields["ref"]) {
        for (Fields* node = &nodes.at(reference); node != nullptr;
             node = node->contains("parent") ? &nodes.at(node->at("parent")[0]) : nullptr) {
          const std::string& name = nodes.at(node->at("attr")[0]).at("data")[0];
          if (fields.at("__rec")[0] == "globals") {
            EXPECT_TRUE(globals.emplace(name, node->at("data")[0]).second) << name;
          } else if (name == "region") {
            path.insert(0, "/" + node->at("data")[0]);
          }
        }
      }
      if (!path.empty()) {
        Record& record = records[path].emplace_back();
        for (std::size_t at = 0; at < fields.at("attr").size(); ++at) {
          record[nodes.at(fields["attr"][at]).at("data")[0]] = std::stod(fields["data"].at(at));
        }
      }
    }
  }

  static Fields split(const std::string& line) {
    Fields fields;
    std::vector<std::string> words(1);
    for (std::size_t at = 0; at <= line.size(); ++at) {
      if (at == line.size() || line[at] == ',') {
        fields[words[0]].assign(words.begin() + 1, words.end());
        words.assign(1, "");
      } else if (line[at] == '=') {
        words.emplace_back();
      } else if (line[at] == '\\') {
        ++at;
        words.back() += line[at] == 'n' ? '\n' : line[at];
      } else {
        words.back() += line[at];
      }
    }
    return fields;
  }

  double value(const std::string& path, const std::string& metric) const {
    return records.at(path).at(0).at(metric);
  }
};

Parsed profile_of(const Recipe& recipe, std::uint64_t profile = 0) {
  return Parsed(Generator(recipe).text(profile));
}

TEST(Generate, BytesAreTheSameOnEveryPlatform) {
  const Recipe unusual{.seed = 7, .shape = "ranks", .nodes = 40, .metrics = 3, .sizes = {1000}};
  EXPECT_EQ(hash_bytes(Generator({}).text(5)), 18262402081812281385U);
  EXPECT_EQ(hash_bytes(Generator({.shape = "kernels"}).text(5)), 8717979742279052505U);
  EXPECT_EQ(hash_bytes(Generator(unusual).text(5)), 16667931631849180147U);
}

TEST(Generate, SeedChangesTimesButNotTheTree) {
  const Parsed first = profile_of({.seed = 1, .program = "solver", .nodes = 300});
  const Parsed second = profile_of({.seed = 2, .program = "solver", .nodes = 300});
  EXPECT_EQ(first.records.size(), 300U);
  for (const auto& [path, records] : first.records) {
    EXPECT_TRUE(second.records.contains(path)) << path;
  }
  EXPECT_NE(first.value("/flow_solver", kTotal), second.value("/flow_solver", kTotal));
}

TEST(Generate, ShapesHaveTheSizeOfRealProfiles) {
  EXPECT_NEAR(Generator({}).text(0).size(), 11'000, 1'500);
  EXPECT_NEAR(profile_of({}).globals.size(), 30, 3);
  EXPECT_NEAR(Generator({.shape = "kernels"}).text(0).size(), 41'000, 4'000);
  const Parsed kernels = profile_of({.shape = "kernels"});
  EXPECT_EQ(kernels.records.size(), 74U);
  EXPECT_EQ(kernels.records.at("/kernel_suite").at(0).size(), 22U);
}

TEST(Generate, InclusiveTimeIsTheSumOfExclusiveTimes) {
  const std::vector<std::array<std::string, 3>> shapes = {
      {"spot", kTotal, kTotalOwn},
      {"ranks", "iscale#sum#time.duration.ns", "sum#sum#time.duration"},
      {"kernels", "inclusive#sum#time.duration.ns", "sum#sum#time.duration.ns"}};
  for (const auto& [shape, inclusive, exclusive] : shapes) {
    for (std::uint32_t profile = 0; profile < 4; ++profile) {
      const Parsed parsed =
          profile_of({.shape = shape, .nodes = 1 + 20 * profile, .missing = 0.3}, profile);
      ASSERT_FALSE(parsed.records.empty());
      for (const auto& [path, records] : parsed.records) {
        double sum = 0;
        for (const auto& [other, others] : parsed.records) {
          sum += (other + "/").starts_with(path + "/") ? others.back().at(exclusive) : 0;
        }
        EXPECT_NEAR(records.back().at(inclusive), sum, 1e-9) << shape << path;
      }
    }
  }
}

TEST(Generate, SpotValuesAreThoseOfTheRanksReduced) {
  const Parsed spot = profile_of({.ranks = {5}});
  const Parsed ranks = profile_of({.shape = "ranks", .ranks = {5}});
  ASSERT_EQ(spot.records.size(), ranks.records.size());
  for (const auto& [path, records] : ranks.records) {
    std::multiset<double> times;
    double sum = 0;
    for (const auto& record : records) {
      EXPECT_EQ(record.at("mpi.rank"), times.size());
      sum += *times.insert(record.at("iscale#sum#time.duration.ns"));
    }
    ASSERT_EQ(times.size(), 5U);
    EXPECT_EQ(spot.value(path, "min#inclusive#sum#time.duration"), *times.begin());
    EXPECT_EQ(spot.value(path, "max#inclusive#sum#time.duration"), *times.rbegin());
    EXPECT_NEAR(spot.value(path, "avg#inclusive#sum#time.duration"), sum / 5, 1e-6);
    EXPECT_NEAR(spot.value(path, kTotal), sum, 1e-9);
  }
}

TEST(Generate, TimesFollowTheLawsOfTheMetadata) {
  const Recipe recipe{.program = "solver",
                      .ranks = {3, 12},
                      .sizes = {1'000'000, 3'000'000},
                      .metadata = {{"compiler", {"My CC", "my_cc", "clang"}}},
                      .slowdowns = {{"solve_pressure", 1.5, 12}},
                      .noise = 0};
  const auto ratio = [&](const std::string& region, std::uint64_t profile) {
    const std::string path = "/flow_solver/" + region;
    return profile_of(recipe, profile).value(path, kAverageOwn) /
           profile_of(recipe).value(path, kAverageOwn);
  };
  EXPECT_NEAR(ratio("time_step/compute_fluxes", 1), 0.25, 1e-4);
  EXPECT_NEAR(ratio("time_step/compute_fluxes", 2), 3, 1e-4);
  EXPECT_NEAR(ratio("time_step/solve_pressure/MPI_Allreduce", 1), std::log(12) / std::log(3), 1e-4);
  EXPECT_NEAR(ratio("setup/partition", 2), 3 * std::log(3e6) / std::log(1e6), 1e-4);
  EXPECT_NEAR(ratio("time_step/compute_fluxes", 4), 1, 1e-4);
  EXPECT_GT(std::abs(ratio("time_step/compute_fluxes", 8) - 1), 0.01);
  EXPECT_NEAR(ratio("time_step/compute_fluxes", 12), 1, 1e-4);
  EXPECT_NEAR(ratio("time_step/solve_pressure/multiply", 12), 1.5, 1e-4);

  const Parsed third = profile_of(recipe, 3);
  EXPECT_EQ(third.globals.at("jobsize"), "12");
  EXPECT_EQ(third.globals.at("problem_size"), "3000000");
  EXPECT_EQ(third.globals.at("launchdate"), "1704067380");
}

TEST(Generate, NoiseSpikesAndGapsComeAtTheStatedRates) {
  Recipe recipe{.program = "solver", .nodes = 1000, .ranks = {2}, .noise = 0};
  const Parsed exact = profile_of(recipe);
  recipe.noise = 0.05;
  recipe.spikes = 0.1;
  double squares = 0;
  int spikes = 0;
  for (const auto& [path, records] : profile_of(recipe).records) {
    const double error = records[0].at(kTotalOwn) / exact.value(path, kTotalOwn) - 1;
    spikes += error > 0.3 ? 1 : 0;
    squares += error > 0.3 ? 0 : error * error;
  }
  EXPECT_NEAR(spikes, 100, 30);
  EXPECT_NEAR(std::sqrt(squares / (1000 - spikes)), 0.05, 0.005);

  std::set<std::string> parents;
  for (const auto& [path, records] : exact.records) {
    parents.insert(path.substr(0, path.rfind('/')));
  }
  const std::size_t leaves = 1000 - (parents.size() - 1);
  recipe.missing = 0.25;
  EXPECT_NEAR(1000 - profile_of(recipe).records.size(), 0.25 * leaves, 40);
}

TEST(Generate, EachProfileHasAFewOfManyMetrics) {
  std::set<std::string> all;
  for (std::uint64_t profile = 0; profile < 30; ++profile) {
    const Parsed parsed =
        profile_of({.nodes = 1, .metrics = 1000, .metrics_per_profile = 3}, profile);
    Parsed::Record record = parsed.records.at("/parallel_sort").at(0);
    std::erase_if(record, [](const auto& entry) { return !entry.first.starts_with("sum#sum#c"); });
    EXPECT_EQ(record.size(), 3U);
    for (const auto& [name, value] : record) {
      all.insert(name);
    }
  }
  EXPECT_GT(all.size(), 70U);
}

TEST(Generate, MetadataKeepsItsText) {
  const std::string odd = " a,b=c\\n\n\"é\" ";
  const Parsed parsed = profile_of({.metadata = {{odd, {odd}}, {"empty", {""}}, {"id", {"007"}}}});
  EXPECT_EQ(parsed.globals.at(odd), odd);
  EXPECT_EQ(parsed.globals.at("empty"), "");
  EXPECT_EQ(parsed.globals.at("id"), "007");
}

TEST(Generate, RefusesWrongRecipes) {
  const std::vector<std::pair<Recipe, std::string>> cases = {
      {{.shape = "kernel"}, "'kernels'"},
      {{.program = "solve"}, "'solver'"},
      {{.nodes = 0}, "nodes"},
      {{.metrics = 2, .metrics_per_profile = 3}, "metrics per profile"},
      {{.ranks = {4, 0}}, "ranks"},
      {{.shape = "kernels", .ranks = {2}}, "one rank"},
      {{.nodes = 1000, .ranks = {1'000'000}}, "nodes times ranks"},
      {{.metadata = {{"jobsize", {"1"}}}}, "reserved"},
      {{.metadata = {{"a", {"1"}}, {"a", {"2"}}}}, "twice"},
      {{.metadata = {{"a", {}}}}, "at least one value"},
      {{.metadata = {{"a", {"\t"}}}}, "control character"},
      {{.slowdowns = {{"local_srot", 2}}}, "'local_sort'"},
      {{.noise = NAN}, "noise"}};
  for (const auto& wrong : cases) {
    EXPECT_THAT([&] { Generator{wrong.first}; },
                ThrowsMessage<UsageError>(HasSubstr(wrong.second)));
  }
}

class GenerateArchive : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  std::string content(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder / name).rdbuf();
    return text.str();
  }

  const fs::path folder = testing::TempDir() + "coppice-generate-" + std::to_string(getpid());
  const Generator generator{{.per_folder = 2}};
};

TEST_F(GenerateArchive, CanBeExtendedAndRepeated) {
  generate_archive(generator, {folder, 0, 3});
  EXPECT_EQ(generate_archive(generator, {folder, 3, 1}), generator.text(3).size());
  generate_archive(generator, {folder, 0, 5});
  EXPECT_EQ(content("0000/run-0000001.cali"), generator.text(1));
  EXPECT_EQ(content("0001/run-0000003.cali"), generator.text(3));
  EXPECT_EQ(content("0002/run-0000004.cali"), generator.text(4));
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder), {}), 3 + 5);
}

TEST_F(GenerateArchive, ReplacesOtherFilesOnlyOnRequestAndNeverThroughALink) {
  fs::create_directories(folder / "0001");
  std::ofstream(folder / "notes") << "mine";
  fs::create_symlink(folder / "notes", folder / "0001/run-0000002.cali");
  EXPECT_THAT(([&] {
                generate_archive(generator, {folder, 0, 3});
              }),
              ThrowsMessage<OutputError>(HasSubstr("run-0000002.cali exists")));
  EXPECT_FALSE(fs::exists(folder / "0000"));

  generate_archive(generator, {folder, 0, 3, true});
  EXPECT_EQ(content("0001/run-0000002.cali"), generator.text(2));
  EXPECT_EQ(content("notes"), "mine");
  EXPECT_THROW(generate_archive(generator, {folder / "notes", 0, 1, true}), OutputError);
  EXPECT_THROW(generate_archive(generator, {folder, kMaxGeneratedProfiles - 1, 2}), UsageError);
}

}  // namespace
}  // namespace coppice
