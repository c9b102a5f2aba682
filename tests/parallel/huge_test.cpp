// Needs about 10 GB of memory, so it runs only when asked for:
//   mpirun -n 2 build/bin/parallel_tests --gtest_also_run_disabled_tests --gtest_filter='*Huge*'

#include <gtest/gtest.h>

#include "coppice/parallel/launch.hpp"
#include "coppice/store/result_writer.hpp"
#include "fixtures.hpp"

namespace coppice {
namespace {

constexpr std::size_t kRows = (std::size_t{1} << 28U) + 1001;

Cell cell_in(std::size_t row) { return {row * 0x9E3779B97F4A7C15U}; }

bool has_all_cells(const Column& column) {
  const std::span<const Cell> cells = column.cells();
  bool is_right = cells.size() == kRows;
  for (std::size_t row = 0; is_right && row < kRows; ++row) {
    is_right = cells[row] == cell_in(row);
  }
  return is_right;
}

TEST(Huge, DISABLED_AColumnAboveTwoGibibytesTravelsAndIsStored) {
  const Launch launch;
  const Communicator& ranks = launch.world();
  ASSERT_EQ(ranks.size(), 2);
  Buffer<Cell> cells(ranks.is_root() ? kRows : 0);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    cells[row] = cell_in(row);
  }
  const std::vector<Row> to_second{0, 0, static_cast<Row>(cells.size())};
  Table table;
  table.add({.name = "huge"}, ranks.exchange(Column(Type::natural, std::move(cells)), to_second));
  EXPECT_EQ(has_all_cells(table.at("huge")), !ranks.is_root());

  const ScratchFolder folder;
  ResultWriter writer(ranks, folder / "r.h5");
  writer.write("table", table);
  writer.commit({});
  ranks.on_root([&] {
    EXPECT_TRUE(has_all_cells(ResultFile(folder / "r.h5").table("table").read().at("huge")));
  });

  table = ranks.gather(std::move(table));
  EXPECT_EQ(has_all_cells(table.at("huge")), ranks.is_root());
}

}  // namespace
}  // namespace coppice
