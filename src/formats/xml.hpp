#pragma once

#include <cstdint>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

/// A parsed document; no entity of a DTD is expanded. Every error is an InputError with its line.
class XmlDocument {
 public:
  /// The text must last as long as `fail` and `number` are used.
  explicit XmlDocument(std::string_view text);

  /// The outermost element, which must have this name.
  pugi::xml_node root(const char* name) const;
  /// The whole number in an attribute or, failing that, a child element.
  std::int64_t number(pugi::xml_node element, const char* name) const;
  [[noreturn]] void fail(pugi::xml_node element, const std::string& problem) const;

 private:
  [[noreturn]] void fail_at(std::ptrdiff_t offset, const std::string& problem) const;

  std::string_view text_;
  pugi::xml_document document_;
};

/// Visits what is below `top` in preorder. `visit(element, state)` gets the state of the parent,
/// may change it for the children, and says whether to visit those.
template <class State, class Visit>
void walk_elements(pugi::xml_node top, State state, const Visit& visit) {
  std::vector<std::pair<pugi::xml_node, State>> pending{{top.first_child(), state}};
  while (!pending.empty()) {
    auto [element, own] = pending.back();
    if (!element) {
      pending.pop_back();
      continue;
    }
    pending.back().first = element.next_sibling();
    if (visit(element, own)) {
      pending.emplace_back(element.first_child(), own);
    }
  }
}

inline bool is_named(pugi::xml_node element, std::string_view name) {
  return element.name() == name;
}

}  // namespace coppice
