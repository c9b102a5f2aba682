#pragma once

// What the readers of JSON formats share.

#include "coppice/core/error.hpp"
#include "coppice/formats/format.hpp"
#include "coppice/io/json.hpp"
#include "formats/sheet.hpp"

namespace coppice {

/// A document to be read. Its origin has the hash of the whole file.
struct JsonFile {
  const Json& root;
  ProfileDraft& draft;
  const Origin& origin;
  const ReadOptions& options;
  JsonParser& parser;
  std::size_t size;  ///< In bytes.

  void finish() const { draft.finish(origin, origin.hash); }
  /// Keeps the members of `object` that are neither null nor objects, but for the `others`.
  void set_metadata(const Json& object, std::initializer_list<std::string_view> others) const;
};

std::unique_ptr<Reader> make_json_reader(void (*read)(const JsonFile&), EnsembleBuilder& builder,
                                         const ReadOptions& options, const LongArrays& long_arrays);

inline constexpr LongArrays kNoLongArrays{};

template <void (*read)(const JsonFile&), const LongArrays& long_arrays = kNoLongArrays>
Format json_format(std::string_view name, bool (*recognises)(std::string_view head)) {
  return {.name = name,
          .recognises = recognises,
          .make_reader =
              [](EnsembleBuilder& builder, const ReadOptions& options) {
                return make_json_reader(read, builder, options, long_arrays);
              },
          .limit_in_gib = (kLongestJson + 1) >> 30U};
}

/// Gives the place of `value` to the errors of `work`, which must not ask anything of a Json.
template <class Work>
[[gnu::always_inline]] inline auto blaming(const Json& value, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

inline NodeId add_node(ProfileDraft& draft, NodeId parent, const Frame& frame, const Json& source) {
  return blaming(source, [&] { return draft.node(parent, frame); });
}

/// Values other than numbers are labels, and are passed over.
inline void put_if_number(Sheet& sheet, std::uint32_t column, const Json& value) {
  if (value.form() == Json::Form::number) {
    blaming(value, [&] { sheet.put(column, value.number()); });
  }
}

/// Calls `visit(entry, parent)`, which gives the entry's node, for `root` and all its `children`.
template <class Visit>
void walk_tree(const Json& root, const Visit& visit) {
  std::vector<std::pair<NodeId, JsonItems>> open;
  for (const Json* entry = &root; entry != nullptr;) {
    const NodeId node = visit(*entry, open.empty() ? kNone : open.back().first);
    open.emplace_back(node, entry->find("children").items());
    while (!open.empty() && (entry = open.back().second.next()) == nullptr) {
      open.pop_back();
    }
  }
}

}  // namespace coppice
