#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

using Bytes = std::string;

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Gives the place for so many bytes that are about to arrive.
using Room = std::function<void*(std::size_t bytes)>;

/// The Room that resizes a string or a vector.
template <class Container>
Room room_in(Container& container) {
  return [&container](std::size_t bytes) -> void* {
    container.resize(bytes / sizeof(container[0]));
    return container.data();
  };
}

/// Carries messages of any length between ranks. Those between two ranks arrive in order.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// May wait until the message is received.
  virtual void send(int to, std::string_view message) = 0;
  virtual void receive_into(int from, const Room& room) = 0;
  /// Collective. Sends `messages[r]` to each rank r. What arrives lies in one room, in rank order;
  /// returns the length of each message there.
  virtual std::vector<std::uint64_t> exchange(std::span<const std::string_view> messages,
                                              const Room& room) = 0;

  Bytes receive(int from) {
    Bytes message;
    receive_into(from, room_in(message));
    return message;
  }
};

}  // namespace coppice
