#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coppice/core/hash.hpp"
#include "coppice/core/ids.hpp"

namespace coppice {

/// What a profile declared a piece of text to be. A date is seconds since 1970, UTC.
enum class Kind : std::uint8_t { string, integer, natural, real, boolean, date, list };

/// "string", "int", "uint", "double", "bool", "date" or "list".
std::string_view name_of(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

inline bool is_number(Kind kind) {
  return kind == Kind::integer || kind == Kind::natural || kind == Kind::real || kind == Kind::date;
}

/// Distinct pairs of text and kind, numbered from 0 in the order of their arrival.
/// Adding an entry invalidates the views that `text` returned.
class Dictionary {
 public:
  Code intern(std::string_view text, Kind kind = Kind::string);
  /// kNone if there is no such entry.
  Code find(std::string_view text, Kind kind = Kind::string) const;
  /// Starts to load what `intern` will look at, which in a large dictionary takes longest.
  void prefetch(std::string_view text) const;

  std::size_t size() const { return kinds_.size(); }
  Kind kind(Code code) const { return kinds_[code]; }
  std::string_view text(Code code) const {
    return {characters_.data() + starts_[code], starts_[code + 1] - starts_[code]};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& starts_& kinds_;
    if constexpr (Archive::is_loading::value) {
      characters_.resize(starts_.back());
      archive.load_binary(characters_.data(), characters_.size());
      rebuild_index();
    } else {
      archive.save_binary(characters_.data(), characters_.size());
    }
  }

 private:
  Code find(std::uint64_t hash, std::string_view text, Kind kind) const;
  void rebuild_index();

  std::basic_string<char, std::char_traits<char>, BulkAllocator<char>> characters_;
  Buffer<std::uint64_t> starts_{0};
  std::vector<Kind> kinds_;
  HashIndex index_;
};

}  // namespace coppice
