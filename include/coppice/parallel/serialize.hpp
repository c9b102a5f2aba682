#pragma once

// Collectives on any type that Boost.Serialization can archive. Slow to compile: prefer the
// members of Communicator where they serve.

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/set.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>
#include <utility>

#include "coppice/parallel/communicator.hpp"

namespace boost::serialization {

template <>
struct is_bitwise_serializable<coppice::Cell> : mpl::true_ {};
template <>
struct is_bitwise_serializable<coppice::Kind> : mpl::true_ {};
template <>
struct is_bitwise_serializable<std::array<coppice::Code, 4>> : mpl::true_ {};

/// Spares a type that travels by the million the look-up of its class, which costs more than its
/// fields.
template <class T>
  requires T::kIsNumerous
struct implementation_level_impl<const T> : mpl::int_<object_serializable> {};

}  // namespace boost::serialization

namespace coppice {

inline constexpr unsigned kArchiveFlags = boost::archive::no_header | boost::archive::no_codecvt;

template <class T>
Bytes pack(const T& value) {
  std::stringbuf buffer(std::ios::out);
  boost::archive::binary_oarchive(buffer, kArchiveFlags) << value;
  return std::move(buffer).str();
}

template <class T>
T unpack(std::string_view bytes) {
  struct View : std::streambuf {
    View(char* start, std::size_t size) { setg(start, start, start + size); }
  } buffer(const_cast<char*>(bytes.data()), bytes.size());  // It is only read.
  T value;
  boost::archive::binary_iarchive(buffer, kArchiveFlags) >> value;
  return value;
}

/// Gives every rank the value of rank 0.
template <class T>
void broadcast(const Communicator& ranks, T& value) {
  if (ranks.size() > 1) {
    Bytes bytes = ranks.is_root() ? pack(value) : Bytes();
    ranks.broadcast(bytes);
    if (!ranks.is_root()) {
      value = unpack<T>(bytes);
    }
  }
}

/// Leaves on rank 0 the result of `merge(lower, higher)` over all ranks' values.
template <class T, class Merge>
void reduce(const Communicator& ranks, T& value, const Merge& merge) {
  ranks.reduce([&] { return pack(value); },
               [&](Bytes bytes) {
                 T other = unpack<T>(std::exchange(bytes, {}));
                 merge(value, std::move(other));
               });
}

template <class T, class Merge>
void all_reduce(const Communicator& ranks, T& value, const Merge& merge) {
  reduce(ranks, value, merge);
  broadcast(ranks, value);
}

/// Moves the items of `tail` to the end of `items`.
template <class T>
void extend(std::vector<T>& items, std::vector<T> tail) {
  if (items.empty()) {
    items = std::move(tail);
  } else {
    items.insert(items.end(), std::make_move_iterator(tail.begin()),
                 std::make_move_iterator(tail.end()));
  }
}

/// Moves all ranks' items to rank 0, in the order of ranks and batches. Unlike in a reduction, each
/// travels only once.
template <class T>
std::vector<T> collect(const Communicator& ranks, std::vector<std::vector<T>> batches) {
  std::uint64_t count = 0;
  for (const std::vector<T>& batch : batches) {
    count += batch.size();
  }
  count = ranks.sum(count);
  if (!ranks.is_root()) {
    const Bytes bytes = pack(std::exchange(batches, {}));
    ranks.transport().receive(0);
    ranks.transport().send(0, bytes);
    return {};
  }
  std::vector<T> items;
  items.reserve(count);
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank > 0) {
      ranks.transport().send(rank, "");
      batches = unpack<std::vector<std::vector<T>>>(ranks.transport().receive(rank));
    }
    for (std::vector<T>& batch : batches) {
      std::move(batch.begin(), batch.end(), std::back_inserter(items));
      batch = std::vector<T>();
    }
  }
  return items;
}

/// Deals out the items of rank 0: rank r gets those in [cuts[r], cuts[r + 1]).
template <class T>
std::vector<T> scatter(const Communicator& ranks, std::vector<T> items,
                       const std::vector<std::size_t>& cuts) {
  if (!ranks.is_root()) {
    return unpack<std::vector<T>>(ranks.transport().receive(0));
  }
  for (int rank = 1; rank < ranks.size(); ++rank) {
    const std::vector<T> share(std::make_move_iterator(items.data() + cuts[rank]),
                               std::make_move_iterator(items.data() + cuts[rank + 1]));
    ranks.transport().send(rank, pack(share));
  }
  if (ranks.size() > 1) {
    items.resize(cuts[1]);
    items.shrink_to_fit();
  }
  return items;
}

}  // namespace coppice
