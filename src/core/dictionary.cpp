#include "coppice/core/dictionary.hpp"

#include <array>

#include "coppice/core/enum_names.hpp"

namespace coppice {
namespace {

constexpr std::array<std::string_view, 7> kKindNames{"string", "int",  "uint", "double",
                                                     "bool",   "date", "list"};

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

std::optional<Kind> kind_named(std::string_view name) { return enum_named<Kind>(kKindNames, name); }

Code Dictionary::intern(std::string_view text, Kind kind) {
  const std::uint64_t hash = hash_bytes(text);
  Code code = find(hash, text, kind);
  if (code == kNone) {
    code = static_cast<Code>(size());
    characters_.append(text);
    starts_.push_back(characters_.size());
    kinds_.push_back(kind);
    index_.insert(hash, code);
  }
  return code;
}

Code Dictionary::find(std::string_view text, Kind kind) const {
  return find(hash_bytes(text), text, kind);
}

void Dictionary::prefetch(std::string_view text) const {
  constexpr std::size_t kMostCached = 2048;
  if (size() > kMostCached) {
    index_.prefetch(hash_bytes(text));
  }
}

Code Dictionary::find(std::uint64_t hash, std::string_view text, Kind kind) const {
  return index_.find(hash,
                     [&](Code code) { return kinds_[code] == kind && this->text(code) == text; });
}

void Dictionary::rebuild_index() {
  index_ = {};
  index_.reserve(size());
  for (Code code = 0; code < size(); ++code) {
    index_.insert(hash_bytes(text(code)), code);
  }
}

}  // namespace coppice
