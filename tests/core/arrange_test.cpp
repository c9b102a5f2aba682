#include "coppice/core/arrange.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace coppice {
namespace {

using Values = std::vector<std::optional<std::string>>;

Values values_of(const Column& column) {
  Values values(column.size());
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (const auto cell = column.at(row)) {
      values[row] = column.text_of(*cell);
    }
  }
  return values;
}

/// Full, nearly full or sparse; text or integers.
Column random_column(std::mt19937& random, Type type) {
  const std::size_t size = random() % 200;
  const unsigned percent = std::array{100U, 90U, 30U, 2U}.at(random() % 4);
  Column column(type, size);
  for (std::size_t row = 0; row < size; ++row) {
    if (random() % 100 < percent) {
      const std::uint64_t value = random() % 9;
      column.put(row, {type == Type::text ? column.intern(std::to_string(value)) : value});
    }
  }
  return column;
}

class Arrange : public testing::TestWithParam<Type> {};
INSTANTIATE_TEST_SUITE_P(, Arrange, testing::Values(Type::integer, Type::text));

TEST_P(Arrange, PlacesPiecesLikeAPlainArray) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::array columns{random_column(random, GetParam()), random_column(random, GetParam())};
    Values all = values_of(columns[0]);
    for (const auto& value : values_of(columns[1])) {
      all.push_back(value);
    }
    Buffer<Row> order = identity_order(all.size());
    std::shuffle(order.begin(), order.end(), random);
    order.resize(trial % 2 == 0 ? order.size() : order.size() / 2);
    const Placement placement = Placement::from_order(order, all.size());
    const std::span<const Row> destination = placement.destination;
    const std::array pieces{Piece{columns.data(), destination},
                            Piece{&columns[1], destination.subspan(columns[0].size())}};

    Values expected;
    for (const Row row : order) {
      expected.push_back(all[row]);
    }
    EXPECT_EQ(values_of(place(GetParam(), pieces, order.size())), expected);

    Column joined = columns[0];
    append(joined, columns[1]);
    EXPECT_EQ(values_of(gather(joined, order)), expected);
    EXPECT_EQ(values_of(place(joined, placement)), expected);
  }
}

TEST_P(Arrange, CuttingAndAppendingRestoresAColumn) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Column column = random_column(random, GetParam());
    const std::size_t cut = random() % (column.size() + 1);
    Column head = column;
    head.resize(cut);
    append(head, slice(column, cut, column.size()));
    EXPECT_EQ(values_of(head), values_of(column));
  }
}

TEST(SortRows, IsStableForSmallAndLargeKeys) {
  std::mt19937 random(3);
  for (const std::uint32_t spread : {1U, 1'000'000U}) {
    std::vector<std::uint32_t> keys(500);
    std::generate(keys.begin(), keys.end(), [&] { return random() % 20 * spread; });
    Buffer<Row> order = identity_order(keys.size());
    Buffer<Row> expected = order;
    std::stable_sort(expected.begin(), expected.end(),
                     [&](Row left, Row right) { return keys[left] < keys[right]; });
    sort_rows(order, keys);
    EXPECT_EQ(order, expected);
  }
}

TEST(Column, ACopyDoesNotSeeLaterText) {
  Column first(Type::text);
  first.push_text("a");
  Column second = first;
  second.push_text("b");
  EXPECT_EQ(first.dictionary().size(), 1U);
  EXPECT_EQ(values_of(second), (Values{"a", "b"}));
}

}  // namespace
}  // namespace coppice
