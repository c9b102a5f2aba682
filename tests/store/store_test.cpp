#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <sstream>

#include "coppice/store/result_writer.hpp"
#include "coppice/store/text_table.hpp"
#include "fixtures.hpp"

namespace coppice {
namespace {

using testing::ElementsAre;

/// Columns of every type, with a value in all, half, few and none of the rows.
Table random_table(std::size_t rows) {
  std::mt19937_64 dice(rows);
  Table table{.rows = rows};
  for (const Type type : {Type::real, Type::integer, Type::natural, Type::boolean, Type::text}) {
    for (const std::uint64_t percent : {100, 50, 1, 0}) {
      Column column(type, rows);
      for (std::size_t row = 0; row < rows; ++row) {
        const std::uint64_t bits = dice() % 50 == 0 ? ~std::uint64_t{0} : dice();
        if (dice() % 100 >= percent) {
          continue;
        }
        if (type == Type::text) {
          column.put_text(row, std::string(bits % 50 == 0 ? 2000 : bits % 20, 'x'));
        } else if (type == Type::real) {
          column.put_real(row, Cell{bits}.real());
        } else {
          column.put(row, {type == Type::boolean ? bits % 2 : bits});
        }
      }
      table.add({.name = "_" + std::string(name_of(type)) + "/" + std::to_string(percent)}, column);
    }
  }
  return table;
}

void write_in_shares(const std::string& path, const Table& table, int size, bool compress) {
  run_on_local_ranks(size, [&](const Communicator& ranks) {
    Table share;
    for (const auto& [field, values] : table.columns) {
      share.add(field, slice(values, table.rows * ranks.rank() / size,
                             table.rows * (ranks.rank() + 1) / size));
    }
    ResultWriter writer(ranks, path, compress);
    writer.write("table", share);
    writer.commit(std::vector<Fact>{{"note", "text"}});
  });
}

bool same_values(const Column& left, const Column& right) {
  bool is_same = left.size() == right.size() && left.count() == right.count();
  for (std::size_t index = 0; is_same && index < left.count(); ++index) {
    const Cell one = left.cells()[index];
    const Cell other = right.cells()[index];
    is_same =
        left.row_of(index) == right.row_of(index) &&
        (left.type() == Type::text ? left.text_of(one) == right.text_of(other) : one == other);
  }
  return is_same;
}

TEST(Result, GivesBackEveryValueOfAnyRange) {
  const ScratchFolder folder;
  for (const std::size_t rows : {0, 2, 16385}) {
    const Table table = random_table(rows);
    for (const auto& [ranks, compress] : {std::pair(1, false), std::pair(3, true)}) {
      write_in_shares(folder / "r.h5", table, ranks, compress);
      const ResultFile result(folder / "r.h5");
      EXPECT_THAT(result.table_names(), ElementsAre("table"));
      EXPECT_EQ(result.provenance("note"), "text");
      for (const std::size_t first : {std::size_t{0}, rows * 9 / 10}) {
        const Table read = result.table("table").read(first, rows);
        for (const auto& [field, values] : table.columns) {
          EXPECT_TRUE(same_values(read.at(field.name), slice(values, first, rows))) << field.name;
        }
      }
    }
  }
}

TEST(Result, KeepsSparseColumnsWhateverTheGapsBetweenTheirValues) {
  Table table;
  for (const Type type : {Type::real, Type::integer, Type::boolean, Type::profile}) {
    Column column(type);
    std::mt19937_64 dice(1);
    for (std::size_t gap = 0; gap < 1400; gap += gap < 560 ? 1 : 7) {
      const std::uint64_t bits = dice() >> (type == Type::profile ? 33U : 2U);
      column.put(column.size() + gap, {type == Type::boolean ? bits % 2 : bits});
    }
    table.add({.name = std::string(name_of(type))}, column);
  }
  ResultWriter writer({}, "");
  writer.write("table", table);
  const Table read = writer.commit({}).value().table("table").read();
  for (const auto& [field, values] : table.columns) {
    EXPECT_TRUE(same_values(read.at(field.name), values)) << field.name;
  }
}

TEST(Result, StaysAsItWasUntilTheNewOneIsCommitted) {
  const ScratchFolder folder;
  write_in_shares(folder / "r.h5", random_table(2), 1, false);
  ResultWriter({}, folder / "r.h5").write("table", random_table(5));
  EXPECT_EQ(ResultFile(folder / "r.h5").table("table").rows, 2);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 1);
}

TEST(Result, RefusesOtherFilesOnEveryRank) {
  const ScratchFolder folder;
  const std::string notes = folder.write("notes", "text");
  EXPECT_THROW(ResultFile{notes}, NotAResult);
  run_on_local_ranks(3, [&](const Communicator& ranks) {
    EXPECT_THROW(ResultWriter(ranks, notes), OutputError);
    EXPECT_THROW(ResultWriter(ranks, folder / "missing/r.h5"), OutputError);
  });
}

TEST(TextTable, EscapesForEachFormat) {
  Column text(Type::text);
  text.push_text("=a,\"\xFF\"\n");
  text.push_text("007", Kind::integer);
  Table table;
  table.add({.name = "text"}, text);
  table.add({.name = "real"}, Column::of_reals(std::vector<double>{-HUGE_VAL, NAN}));
  ResultWriter writer({}, "");
  writer.write("table", table);
  const ResultFile result = writer.commit({}).value();
  const auto printed = [&](TextFormat format) {
    std::ostringstream out;
    print_table(out, result, "table", {.format = format});
    return out.str();
  };
  EXPECT_EQ(printed(TextFormat::csv), "text,real\n\"'=a,\"\"\\xff\"\"\n\",-inf\n007,\n");
  EXPECT_EQ(printed(TextFormat::json), R"([
{"text":"=a,\"\\xff\"\n","real":"-Infinity"},
{"text":7,"real":null}
]
)");
}

}  // namespace
}  // namespace coppice
