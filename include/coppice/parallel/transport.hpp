#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace coppice {

using Bytes = std::string;

/// Carries messages of any length between ranks. Those between two ranks arrive in order.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// May wait until the message is received.
  virtual void send(int to, std::string_view message) = 0;
  virtual Bytes receive(int from) = 0;
  /// Collective. Sends `messages[r]` to each rank r; returns what each sent here.
  virtual std::vector<Bytes> exchange(std::vector<Bytes> messages) = 0;
};

}  // namespace coppice
