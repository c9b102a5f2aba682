#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <random>
#include <thread>

#include "coppice/core/error.hpp"
#include "coppice/parallel/launch.hpp"
#include "coppice/parallel/mpi.hpp"
#include "coppice/parallel/node_exchange.hpp"
#include "coppice/parallel/team.hpp"
#include "fixtures.hpp"
#include "parallel/overlap.hpp"

namespace coppice {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;
using Texts = std::vector<std::string>;

constexpr NodeId kNodes = 9;

/// A rank's rows, which every rank can work out. Some ranks have none.
struct Rows {
  explicit Rows(int rank) {
    std::mt19937 dice(rank);
    node.resize(rank % 3 == 1 ? 0 : dice() % 40);
    std::generate(node.begin(), node.end(), [&] { return dice() % kNodes; });
    std::sort(node.begin(), node.end());
    for (std::size_t row = 0; row < node.size(); row += 1 + dice() % 2) {
      text.put_text(row, std::to_string(rank) + "." + std::to_string(row));
    }
    text.resize(node.size());
  }

  std::vector<NodeId> node;
  Column text{Type::text};
};

void check_reductions(const Communicator& ranks) {
  const std::uint64_t size = ranks.size();
  EXPECT_EQ(ranks.sum(ranks.rank()), size * (size - 1) / 2);
  EXPECT_TRUE(ranks.any(ranks.rank() + 1 == ranks.size()));
  EXPECT_FALSE(ranks.any(false));

  Bytes letters(1, static_cast<char>('a' + ranks.rank()));
  ranks.reduce([&] { return letters; }, [&](const Bytes& higher) { letters += higher; });
  ranks.broadcast(letters);
  EXPECT_EQ(letters, std::string("abcdefghijklmnopqrstuvwxyz", size));
}

void check_rows(const Communicator& ranks) {
  Texts in_rank_order;
  std::multimap<NodeId, std::string> by_node;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const Rows rows(rank);
    const Texts texts = texts_of(rows.text);
    for (std::size_t row = 0; row < texts.size(); ++row) {
      in_rank_order.push_back(texts[row]);
      by_node.emplace(rows.node[row], texts[row]);
    }
  }
  const Rows own(ranks.rank());
  EXPECT_EQ(texts_of(ranks.all_gather(own.text)), in_rank_order);

  Column streamed(Type::text);
  ranks.stream(own.text, [&](const Column& piece) { append(streamed, piece); });
  EXPECT_EQ(texts_of(streamed), ranks.is_root() ? in_rank_order : Texts());

  const Column ids = Column::of_ids(Type::node, own.node);
  Column streamed_ids(Type::node);
  ranks.stream(ids, [&](const Column& piece) { append(streamed_ids, piece); });
  const Texts all_ids = texts_of(ranks.all_gather(ids));
  EXPECT_EQ(texts_of(streamed_ids), ranks.is_root() ? all_ids : Texts());

  const NodeExchange exchange(ranks, kNodes, own.node);
  EXPECT_EQ(texts_of(*exchange.move(borrow(ids))),
            texts_of(Column::of_ids(Type::node, exchange.nodes())));
  const Buffer<NodeId> nodes = exchange.nodes();
  Texts whole_nodes;
  for (const auto& [node, text] : by_node) {
    if (std::binary_search(nodes.begin(), nodes.end(), node)) {
      whole_nodes.push_back(text);
    }
  }
  EXPECT_EQ(texts_of(*exchange.move(borrow(own.text))), whole_nodes);
  EXPECT_EQ(ranks.sum(nodes.size()), by_node.size());
}

void check_failures(const Communicator& ranks) {
  const int first = ranks.size() / 2;
  const auto fail = [&] {
    if (ranks.rank() == first) {
      throw OutputError("the lowest");
    }
    if (ranks.rank() > first) {
      throw UsageError("a later one");
    }
  };
  EXPECT_THAT([&] { ranks.together(fail); }, ThrowsMessage<OutputError>(StrEq("the lowest")));
}

void check_collectives(const Communicator& ranks) {
  check_reductions(ranks);
  check_failures(ranks);
  check_rows(ranks);
}

TEST(LocalRanks, KeepTheContractAtEverySize) {
  check_collectives(Communicator());
  for (int size = 1; size <= 20; ++size) {
    run_on_local_ranks(size, check_collectives);
  }
}

TEST(LocalRanks, DoNotWaitForOneThatLeft) {
  const auto work = [](const Communicator& ranks) {
    if (ranks.is_root()) {
      throw InputError("gone");
    }
    ranks.sum(1);
  };
  EXPECT_THROW(run_on_local_ranks(5, work), InputError);
}

TEST(Mpi, KeepsTheContractWhenMessagesTravelInPieces) {
  const Launch launch;
  if (launch.world().size() == 1) {
    GTEST_SKIP() << "needs a launcher";
  }
  check_collectives(launch.world());
  for (const std::size_t piece_size : {1, 7, 8}) {
    check_collectives(make_communicator(MPI_COMM_WORLD, piece_size));
  }
}

TEST(Team, RunsEachItemOnceAndReportsTheLowestFailure) {
  const Team team({}, 4);
  std::vector<std::atomic<int>> runs(1000);
  team.for_each(runs.size(), [&](std::size_t item, unsigned worker) { runs[item] += worker < 4; });
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), 1000);

  const auto fail = [](std::size_t item, unsigned /*worker*/) {
    if (item >= 500) {
      throw InputError(std::to_string(item));
    }
  };
  EXPECT_THAT([&] { team.for_each(1000, fail); }, ThrowsMessage<InputError>(StrEq("500")));
}

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

TEST(Overlap, FetchesAheadOnlyWhileFetchesWaitAndUsesInOrder) {
  Overlap overlap(1);
  std::vector<std::size_t> held(overlap.lanes());
  const auto lanes_taken = [&](bool waits) {
    std::vector<std::size_t> used;
    unsigned highest = 0;
    overlap.run(
        100,
        [&](std::size_t item, unsigned lane) {
          if (waits) {
            nap();
          }
          held[lane] = item;
        },
        [&](std::size_t /*item*/, unsigned lane) {
          used.push_back(held[lane]);
          highest = std::max(highest, lane);
        });
    std::vector<std::size_t> in_order(100);
    std::iota(in_order.begin(), in_order.end(), 0);
    EXPECT_EQ(used, in_order);
    return highest + 1;
  };
  EXPECT_EQ(lanes_taken(true), overlap.lanes());
  lanes_taken(false);
  EXPECT_EQ(lanes_taken(false), 1);
}

TEST(Overlap, PassesOnTheFailureOfEitherTask) {
  const auto fail_late = [](std::size_t item, unsigned /*lane*/) {
    nap();
    if (item >= 50) {
      throw InputError(std::to_string(item));
    }
  };
  const auto wait = [](std::size_t /*item*/, unsigned /*lane*/) { nap(); };
  EXPECT_THAT([&] { Overlap(1).run(100, fail_late, wait); },
              ThrowsMessage<InputError>(StrEq("50")));
  EXPECT_THAT([&] { Overlap(1).run(100, wait, fail_late); },
              ThrowsMessage<InputError>(StrEq("50")));
}

}  // namespace
}  // namespace coppice
