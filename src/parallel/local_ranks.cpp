#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "coppice/parallel/communicator.hpp"

namespace coppice {
namespace {

struct Post {
  explicit Post(std::size_t ranks) : boxes(ranks * ranks), has_left(ranks) {}

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::deque<Bytes>> boxes;  // One for each sender and receiver.
  std::vector<bool> has_left;
};

class LocalTransport : public Transport {
 public:
  LocalTransport(Post& post, int rank) : post_(post), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(post_.has_left.size()); }

  void send(int to, std::string_view message) override {
    const std::lock_guard lock(post_.mutex);
    post_.boxes[rank_ * size() + to].emplace_back(message);
    post_.changed.notify_all();
  }

  void receive_into(int from, const Room& room) override {
    std::unique_lock lock(post_.mutex);
    std::deque<Bytes>& box = post_.boxes[from * size() + rank_];
    post_.changed.wait(lock, [&] { return !box.empty() || post_.has_left[from]; });
    if (box.empty()) {
      throw std::logic_error("rank " + std::to_string(from) + " left a collective call");
    }
    const Bytes message = std::move(box.front());
    box.pop_front();
    message.copy(static_cast<char*>(room(message.size())), message.size());
  }

  std::vector<std::uint64_t> exchange(std::span<const std::string_view> messages,
                                      const Room& room) override {
    for (int rank = 0; rank < size(); ++rank) {
      send(rank, messages[rank]);
    }
    Bytes arrived;
    std::vector<std::uint64_t> lengths(size());
    for (int rank = 0; rank < size(); ++rank) {
      const Bytes message = receive(rank);
      lengths[rank] = message.size();
      arrived += message;
    }
    arrived.copy(static_cast<char*>(room(arrived.size())), arrived.size());
    return lengths;
  }

 private:
  Post& post_;
  int rank_;
};

}  // namespace

void run_on_local_ranks(int ranks, const std::function<void(const Communicator&)>& work) {
  Post post(ranks);
  std::vector<std::exception_ptr> failures(ranks);
  std::vector<std::thread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        work(Communicator(std::make_shared<LocalTransport>(post, rank)));
      } catch (...) {
        failures[rank] = std::current_exception();
      }
      const std::lock_guard lock(post.mutex);
      post.has_left[rank] = true;
      post.changed.notify_all();
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace coppice
