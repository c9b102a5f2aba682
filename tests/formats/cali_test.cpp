#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/formats/generate.hpp"
#include "coppice/io/file.hpp"
#include "formats/cali/reader.hpp"
#include "formats/decimal.hpp"

namespace coppice {
namespace {

/// Escapes, an old-style line feed, hidden and repeated values, two references, a time series.
const std::string kProfile = R"(__rec=node,id=40,attr=10,data=1,parent=5
__rec=node,id=41,attr=8,data=seconds,parent=40
__rec=node,id=42,attr=10,data=1,parent=1
__rec=node,id=43,attr=8,data=mpi.rank,parent=42
__rec=node,id=44,attr=10,data=129,parent=2
__rec=node,id=45,attr=8,data=secret,parent=44
__rec=node,id=12,attr=10,data=256,parent=3
__rec=node,id=13,attr=8,data=phase,parent=12
__rec=node,id=14,attr=10,data=512,parent=3
__rec=node,id=15,attr=8,data=machine,parent=14
__rec=node,id=16,attr=15,data=oak
__rec=ctx,attr=41,data=0.125000
__rec=node,id=160,attr=13,data=app
__rec=ctx,ref=160=16,attr=43=41=45,data=1=12.5=7
__rec=ctx,ref=160,attr=43=41=45,data=1=-2e1=7
__rec=node,id=161,attr=13,data=f<a\,b\=\\>\
x,parent=160
__rec=ctx,ref=161,attr=41,data=3
__rec=node,id=17,attr=8,data=spot.channel,parent=3
__rec=node,id=18,attr=17,data=timeseries
__rec=ctx,ref=160=18,attr=41,data=4
__rec=node,id=19,attr=8,data=size,parent=14
__rec=node,id=162,attr=19,data=64
__rec=globals,ref=16=162
)";

using Facts = std::multiset<std::string>;

/// What each profile of a part holds, in words that do not depend on any id.
std::vector<Facts> facts_of(const Ensemble& part) {
  std::vector<Facts> facts(part.profiles());
  for (const Section section : {kPerf, kUnattributed, kTimeseries}) {
    const Measurements& rows = part.sections[section];
    for (const MetricColumn& column : rows.metrics) {
      for (std::size_t index = 0; index < column.values.count(); ++index) {
        const Row row = column.values.row_of(index);
        const std::optional<Cell> rank = rows.axes[kRank].at(row);
        facts[rows.profile[row]].insert(
            fmt::format("{} {}{}: {}{} {}", kSectionNames[section], rows.tree.path(rows.node[row]),
                        rank ? fmt::format(" on {}", rank->integer()) : "", column.metric.name,
                        column.metric.unit, column.values.text_of(column.values.cells()[index])));
      }
    }
  }
  for (const auto& [field, values] : part.metadata.columns) {
    for (std::size_t index = 0; index < values.count(); ++index) {
      facts[values.row_of(index)].insert(field.name + " " + values.text_of(values.cells()[index]));
    }
  }
  return facts;
}

/// Reads files with one reader. A file gives its profiles' facts, or one that starts "rejected".
std::vector<Facts> read_all(const std::vector<std::string>& files) {
  EnsembleBuilder builder;
  const std::unique_ptr<Reader> reader = cali::make_reader(builder, {});
  std::vector<Facts> outcomes(files.size());
  std::vector<std::size_t> file_of;
  for (std::size_t index = 0; index < files.size(); ++index) {
    std::vector<char> padded(files[index].size() + FileReader::kPadding);
    std::copy(files[index].begin(), files[index].end(), padded.begin());
    try {
      reader->read({padded.data(), files[index].size()}, {});
    } catch (const InputError& error) {
      builder.roll_back(file_of.size());
      outcomes[index] = {fmt::format("rejected at {}: {}", error.line(), error.what())};
    }
    file_of.resize(builder.profiles(), index);
  }
  std::vector<Facts> profiles = facts_of(std::move(builder).take());
  for (std::size_t profile = 0; profile < profiles.size(); ++profile) {
    outcomes[file_of[profile]].merge(profiles[profile]);
  }
  return outcomes;
}

Facts read_alone(const std::string& file) { return read_all({file})[0]; }

bool is_rejected(const Facts& facts) {
  return facts.size() == 1 && facts.begin()->starts_with("rejected");
}

TEST(CaliReader, ReadsEveryKindOfLine) {
  EXPECT_EQ(read_alone(kProfile),
            (Facts{"unattributed : seconds 0.125", "perf app on 1: seconds -7.5",
                   "perf app > f<a,b=\\>\nx: seconds 3", "timeseries app: seconds 4", "machine oak",
                   "size 64"}));
}

TEST(CaliReader, RejectsEveryPrefixThatIsNotWhole) {
  // In the second, no node comes just before the globals record.
  std::string late = kProfile;
  late.insert(late.rfind("__rec=globals"), "__rec=ctx,ref=160=162,attr=41,data=1\n");
  for (const std::string& whole : {kProfile, late, Generator({.nodes = 3}).text(0)}) {
    std::vector<std::string> files{whole};
    for (std::size_t size = 1; size < whole.size(); ++size) {
      files.push_back(whole.substr(0, size));
    }
    const std::vector<Facts> outcomes = read_all(files);
    for (std::size_t size = 1; size < whole.size(); ++size) {
      ASSERT_TRUE(is_rejected(outcomes[size]) || outcomes[size] == outcomes[0]) << files[size];
    }
    EXPECT_FALSE(is_rejected(outcomes.back()));
  }
}

/// One edit of the kind that makes a line look like, or mean other than, one seen before.
std::string edited(std::string text, std::mt19937& dice) {
  const auto line_at = [&](std::size_t at) {
    const std::size_t start = text.rfind('\n', at) + 1;
    return std::pair(start, text.find('\n', start) + 1 - start);
  };
  const std::size_t at = dice() % (text.size() - 1);
  const auto [start, length] = line_at(at);
  const std::string line = text.substr(start, length);
  const std::size_t digit = text.find_first_of("0123456789", at);
  switch (dice() % 8) {
    case 0:
      return text.erase(start, length);
    case 1:
      return text.insert(line_at(dice() % (text.size() - 1)).first, line);
    case 2:
      return text.insert(at, 1, std::string_view(",=\\\n\r-.e\0", 9)[dice() % 9]);
    case 3:
      return text.insert(start + length - 1, dice() % 2 == 0 ? ",parent=160" : ",ref=160");
    case 4:
      return text + text;
    default:
      return digit == std::string::npos ? text
                                        : text.replace(digit, 1, std::to_string(dice() % 10));
  }
}

TEST(CaliReader, GivesTheSameWhateverItReadBefore) {
  std::mt19937 dice(2);
  const Generator generator({.shape = "ranks", .nodes = 4, .ranks = {2}});
  std::vector<std::string> files;
  for (std::uint64_t index = 0; index < 2000; ++index) {
    std::string file = index % 8 == 0 ? generator.text(index) : kProfile;
    for (auto edits = dice() % 3; edits > 0; --edits) {
      file = edited(file, dice);
    }
    files.push_back(file);
  }
  const std::vector<Facts> outcomes = read_all(files);
  for (std::size_t index = 0; index < files.size(); ++index) {
    ASSERT_EQ(outcomes[index], read_alone(files[index])) << files[index];
  }
  EXPECT_GT(std::count_if(outcomes.begin(), outcomes.end(), is_rejected), 200);
  EXPECT_GT(std::set(outcomes.begin(), outcomes.end()).size(), 500);
}

TEST(Decimal, AgreesWithTheGeneralParserOrDeclines) {
  std::mt19937_64 dice(3);
  const auto random_text = [&](std::size_t size, std::string_view letters) {
    std::string text(size, ' ');
    std::generate(text.begin(), text.end(), [&] { return letters[dice() % letters.size()]; });
    return text;
  };
  constexpr std::string_view kAny = "0123456789..=-e/:\n\xB0\xFF";
  int accepted = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    std::string text = random_text(dice() % 20, trial % 5 == 0 ? "09" : "0123456789");
    if (trial % 4 != 0) {
      text +=
          "." + random_text(trial % 4 == 1 ? dice() % 16 : 6, trial % 7 == 0 ? "0" : "0123456789");
    }
    if (trial % 9 == 0 && !text.empty()) {
      text[dice() % text.size()] = kAny[dice() % kAny.size()];
    }
    const std::string surrounded = random_text(8, kAny) + text + random_text(8, kAny);
    const char* const begin = surrounded.data() + 8;
    if (double real = 0; decimal::parse_unsigned_real(begin, begin + text.size(), real)) {
      ASSERT_EQ(real, parse_real(text)) << text;
      ++accepted;
    }
    if (std::uint64_t whole = 0; decimal::parse_digits(begin, begin + text.size(), whole)) {
      ASSERT_EQ(whole, parse_natural(text)) << text;
    }
  }
  EXPECT_GT(accepted, 40'000);
}

}  // namespace
}  // namespace coppice
