#include "coppice/parallel/communicator.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "coppice/core/error.hpp"
#include "coppice/parallel/serialize.hpp"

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

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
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

/// Values of a fixed size travel as they lie, without being packed.
template <class T>
Buffer<T> exchange_values(const Communicator& ranks, std::span<const T> values,
                          std::span<const Row> cuts) {
  if (ranks.size() == 1) {
    return {values.begin() + cuts[0], values.begin() + cuts[1]};
  }
  std::vector<std::string_view> messages(ranks.size());
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    messages[rank] = bytes_of(values.subspan(cuts[rank], cuts[rank + 1] - cuts[rank]));
  }
  Buffer<T> arrived;
  ranks.transport().exchange(messages, room_in(arrived));
  return arrived;
}

/// Whether its cells alone say all.
bool is_plain(const Column& column) { return column.is_full() && column.type() != Type::text; }

void send_pieces(Transport& transport, const Column& column) {
  // Slicing text costs a pass over the dictionary, so its pieces are longer.
  const std::size_t piece = std::size_t{1} << (column.type() == Type::text ? 20U : 16U);
  transport.send(0, is_plain(column) ? name_of(column.type()) : "");
  for (std::size_t first = 0; first < column.size(); first += piece) {
    const std::size_t last = std::min(first + piece, column.size());
    if (is_plain(column)) {
      transport.send(0, bytes_of(column.cells_in(first, last)));
    } else {
      transport.send(0, pack(slice(column, first, last)));
    }
  }
  transport.send(0, "");
}

void receive_pieces(Transport& transport, int from,
                    const std::function<void(const Column&)>& take) {
  if (const std::optional<Type> plain = type_named(transport.receive(from))) {
    for (Buffer<Cell> cells; transport.receive_into(from, room_in(cells)), !cells.empty();) {
      take(Column(*plain, std::exchange(cells, {})));
    }
    return;
  }
  for (Bytes piece; !(piece = transport.receive(from)).empty();) {
    take(unpack<Column>(piece));
  }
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

Column Communicator::all_gather(Column column) const {
  all_reduce(*this, column, [](Column& lower, const Column& higher) { append(lower, higher); });
  return column;
}

Table Communicator::all_gather(Table table) const {
  table = gather(std::move(table));
  coppice::broadcast(*this, table);
  return table;
}

Table Communicator::gather(Table table) const {
  coppice::reduce(*this, table, [](Table& lower, const Table& higher) { append(lower, higher); });
  return is_root() ? std::move(table) : coppice::gather(table, {});
}

Buffer<std::uint32_t> Communicator::exchange(std::span<const std::uint32_t> ids,
                                             std::span<const Row> cuts) const {
  return exchange_values(*this, ids, cuts);
}

Column Communicator::exchange(const Column& column, std::span<const Row> cuts) const {
  if (!any(!is_plain(column))) {
    return {column.type(), exchange_values(*this, column.cells(), cuts)};
  }
  std::vector<Bytes> messages(size_);
  for (int rank = 0; rank < size_; ++rank) {
    if (rank != rank_ && cuts[rank] < cuts[rank + 1]) {
      messages[rank] = pack(slice(column, cuts[rank], cuts[rank + 1]));
    }
  }
  Buffer<char> bytes;
  const std::vector<std::uint64_t> lengths =
      size_ == 1
          ? std::vector<std::uint64_t>{0}
          : transport_->exchange(std::vector<std::string_view>(messages.begin(), messages.end()),
                                 room_in(bytes));
  messages.clear();
  Column arrived(column.type());
  arrived.reserve(column.cells_in(cuts[rank_], cuts[rank_ + 1]).size() +
                  bytes.size() / sizeof(Cell));
  const char* next = bytes.data();
  for (int rank = 0; rank < size_; next += lengths[rank++]) {
    if (rank == rank_) {
      append(arrived, column, cuts[rank], cuts[rank + 1]);
    } else if (lengths[rank] > 0) {
      append(arrived, unpack<Column>({next, lengths[rank]}));
    }
  }
  return arrived;
}

void Communicator::stream(const Column& column,
                          const std::function<void(const Column&)>& take) const {
  if (!is_root()) {
    // Waiting to be asked keeps the pieces of a thousand ranks from piling up on rank 0.
    transport_->receive(0);
    send_pieces(*transport_, column);
    return;
  }
  for (int rank = 0; rank < size_; ++rank) {
    if (rank + 1 < size_) {
      transport_->send(rank + 1, "");
    }
    if (rank == 0) {
      take(column);
    } else {
      receive_pieces(*transport_, rank, take);
    }
  }
}

}  // namespace coppice
