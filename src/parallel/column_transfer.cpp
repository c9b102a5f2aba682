// The members of Communicator that move columns and tables.

#include <algorithm>

#include "coppice/parallel/serialize.hpp"

namespace coppice {
namespace {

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
