#include "coppice/parallel/communicator.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "coppice/core/error.hpp"

namespace coppice {
namespace {

/// How an error travels: a letter for its class, then its message.
Bytes describe(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return 'E' + Bytes(kOutOfMemory);
  }
  char letter = dynamic_cast<const Error*>(&error) != nullptr ? 'E' : 'L';
  letter = dynamic_cast<const UsageError*>(&error) != nullptr ? 'U' : letter;
  letter = dynamic_cast<const InputError*>(&error) != nullptr ? 'I' : letter;
  letter = dynamic_cast<const OutputError*>(&error) != nullptr ? 'O' : letter;
  return letter + Bytes(error.what());
}

[[noreturn]] void raise(const Bytes& description) {
  const std::string message = description.substr(1);
  switch (description[0]) {
    case 'U':
      throw UsageError(message);
    case 'I':
      throw InputError(message);
    case 'O':
      throw OutputError(message);
    case 'E':
      throw Error(message);
    default:
      throw std::logic_error(message);
  }
}

template <class T, class Operation>
void combine_all(const Communicator& ranks, std::span<T> values, const Operation& operation) {
  if (ranks.size() == 1 || values.empty()) {
    return;
  }
  const auto pack = [&] { return Bytes(bytes_of<T>(values)); };
  ranks.reduce(pack, [&](const Bytes& bytes) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      T other;
      std::memcpy(&other, bytes.data() + index * sizeof other, sizeof other);
      values[index] = operation(values[index], other);
    }
  });
  Bytes result = ranks.is_root() ? pack() : Bytes();
  ranks.broadcast(result);
  std::memcpy(values.data(), result.data(), values.size_bytes());
}

}  // namespace

Communicator::Communicator(std::shared_ptr<Transport> transport)
    : transport_(std::move(transport)), rank_(transport_->rank()), size_(transport_->size()) {}

void Communicator::together(const std::function<void()>& work) const {
  Bytes failure;
  try {
    work();
  } catch (const std::exception& error) {
    failure = describe(error);
  }
  reduce([&] { return failure; },
         [&](Bytes other) {
           if (failure.empty()) {
             failure = std::move(other);
           }
         });
  broadcast(failure);
  if (!failure.empty()) {
    raise(failure);
  }
}

void Communicator::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) {
      work();
    }
  });
}

void Communicator::broadcast(Bytes& bytes) const {
  // A rank's parent in the tree differs from it in its lowest set bit.
  int span =
      is_root() ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(size_))) : rank_ & -rank_;
  if (!is_root()) {
    bytes = transport_->receive(rank_ - span);
  }
  for (span /= 2; span > 0; span /= 2) {
    if (rank_ + span < size_) {
      transport_->send(rank_ + span, bytes);
    }
  }
}

void Communicator::reduce(const std::function<Bytes()>& pack,
                          const std::function<void(Bytes)>& absorb) const {
  for (int span = 1; span < size_; span *= 2) {
    if ((rank_ & span) != 0) {
      transport_->send(rank_ - span, pack());
      return;
    }
    if (rank_ + span < size_) {
      absorb(transport_->receive(rank_ + span));
    }
  }
}

void Communicator::sum(std::span<std::uint64_t> values) const {
  combine_all(*this, values, std::plus<>());
}

std::uint64_t Communicator::sum(std::uint64_t value) const {
  sum({&value, 1});
  return value;
}

void Communicator::bitwise_or(std::span<std::uint8_t> values) const {
  combine_all(*this, values, std::bit_or<>());
}

bool Communicator::any(bool value) const { return sum(value ? 1 : 0) > 0; }

std::vector<std::uint64_t> Communicator::all_gather(std::uint64_t value) const {
  std::vector<std::uint64_t> values(size_);
  values[rank_] = value;
  sum(values);
  return values;
}

}  // namespace coppice
