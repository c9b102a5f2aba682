#include "coppice/parallel/mpi.hpp"

#include <algorithm>
#include <numeric>

namespace coppice {
namespace {

/// MPI's errors end the job, so return codes need no checks.
class MpiTransport : public Transport {
 public:
  MpiTransport(MPI_Comm communicator, std::size_t piece_size) : piece_size_(piece_size) {
    MPI_Comm_dup(communicator, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  ~MpiTransport() override {
    int is_finalized = 0;
    MPI_Finalized(&is_finalized);
    if (is_finalized == 0) {
      MPI_Comm_free(&communicator_);
    }
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, std::string_view message) override {
    const std::uint64_t length = message.size();
    MPI_Send(&length, 1, MPI_UINT64_T, to, kTag, communicator_);
    start_sending(to, message);
    wait();
  }

  void receive_into(int from, const Room& room) override {
    std::uint64_t length = 0;
    MPI_Recv(&length, 1, MPI_UINT64_T, from, kTag, communicator_, MPI_STATUS_IGNORE);
    start_receiving(from, {static_cast<char*>(room(length)), length});
    wait();
  }

  std::vector<std::uint64_t> exchange(std::span<const std::string_view> messages,
                                      const Room& room) override {
    std::vector<std::uint64_t> sent(size_);
    std::vector<std::uint64_t> expected(size_);
    std::transform(messages.begin(), messages.end(), sent.begin(),
                   [](std::string_view message) { return message.size(); });
    MPI_Alltoall(sent.data(), sizeof sent[0], MPI_BYTE, expected.data(), sizeof sent[0], MPI_BYTE,
                 communicator_);
    auto* place = static_cast<char*>(room(std::reduce(expected.begin(), expected.end())));
    for (int rank = 0; rank < size_; place += expected[rank++]) {
      start_receiving(rank, {place, expected[rank]});
    }
    for (int rank = 0; rank < size_; ++rank) {
      start_sending(rank, messages[rank]);
    }
    wait();
    return expected;
  }

 private:
  static constexpr int kTag = 0;

  int piece_at(std::size_t offset, std::size_t length) const {
    return static_cast<int>(std::min(piece_size_, length - offset));
  }

  void start_sending(int to, std::string_view message) {
    for (std::size_t offset = 0; offset < message.size(); offset += piece_size_) {
      MPI_Isend(message.data() + offset, piece_at(offset, message.size()), MPI_CHAR, to, kTag,
                communicator_, &requests_.emplace_back());
    }
  }

  void start_receiving(int from, std::span<char> message) {
    for (std::size_t offset = 0; offset < message.size(); offset += piece_size_) {
      MPI_Irecv(message.data() + offset, piece_at(offset, message.size()), MPI_CHAR, from, kTag,
                communicator_, &requests_.emplace_back());
    }
  }

  void wait() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::size_t piece_size_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<MPI_Request> requests_;
};

}  // namespace

Communicator make_communicator(MPI_Comm communicator, std::size_t piece_size) {
  return Communicator(std::make_shared<MpiTransport>(communicator, piece_size));
}

}  // namespace coppice
