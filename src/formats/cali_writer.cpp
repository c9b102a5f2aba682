#include "formats/cali_writer.hpp"

#include <array>
#include <charconv>
#include <limits>
#include <utility>

namespace coppice {
namespace {

constexpr CaliWriter::Id kNameAttribute = 8;
constexpr CaliWriter::Id kPropertiesAttribute = 10;

void append_escaped(std::string& text, std::string_view value) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const char letter = value[at];
    const bool control = static_cast<unsigned char>(letter) < ' ';
    if (!control && letter != ',' && letter != '=' && letter != '\\') {
      continue;
    }
    text += value.substr(copied, at - copied);
    copied = at + 1;
    if (!control || letter == '\n') {
      text += '\\';
      text += control ? 'n' : letter;
    }
  }
  text += value.substr(copied);
}

}  // namespace

CaliWriter::Id CaliWriter::define(const Attribute& attribute) {
  Id parent = static_cast<Id>(attribute.type);
  parent = note(unit_attribute_, "attribute.unit", attribute.unit, parent);
  parent = note(alias_attribute_, "attribute.alias", attribute.alias, parent);
  parent = note(adiak_type_attribute_, "adiak.type", attribute.adiak_type, parent);
  const std::string properties = std::to_string(static_cast<int>(attribute.role));
  parent = description(kPropertiesAttribute, properties, parent);
  return add_node(kNameAttribute, attribute.name, parent);
}

CaliWriter::Id CaliWriter::add_node(Id attribute, std::string_view value, Id parent) {
  text_ += "__rec=node,id=";
  put(next_id_);
  text_ += ",attr=";
  put(attribute);
  text_ += ",data=";
  append_escaped(text_, value);
  if (parent != kNoParent) {
    text_ += ",parent=";
    put(parent);
  }
  text_ += '\n';
  return next_id_++;
}

void CaliWriter::add_record(std::span<const Id> nodes, std::span<const Entry> entries) {
  text_ += "__rec=ctx";
  put_references(nodes);
  if (!entries.empty()) {
    text_ += ",attr";
    for (const Entry& entry : entries) {
      text_ += '=';
      put(entry.attribute);
    }
    text_ += ",data";
    for (const Entry& entry : entries) {
      text_ += '=';
      std::visit([this](auto number) { put(number); }, entry.value);
    }
  }
  text_ += '\n';
}

std::string CaliWriter::finish(std::span<const Id> nodes) && {
  text_ += "__rec=globals";
  put_references(nodes);
  text_ += '\n';
  return std::move(text_);
}

CaliWriter::Id CaliWriter::description(Id attribute, std::string_view value, Id parent) {
  const auto [place, is_new] = descriptions_.try_emplace({parent, attribute, std::string(value)});
  if (is_new) {
    place->second = add_node(attribute, value, parent);
  }
  return place->second;
}

CaliWriter::Id CaliWriter::note(Id& attribute, std::string_view name, std::string_view value,
                                Id parent) {
  if (value.empty()) {
    return parent;
  }
  if (attribute == 0) {
    attribute = define({.name = name});
  }
  return description(attribute, value, parent);
}

void CaliWriter::put_references(std::span<const Id> nodes) {
  if (!nodes.empty()) {
    text_ += ",ref";
  }
  for (const Id node : nodes) {
    text_ += '=';
    put(node);
  }
}

void CaliWriter::put(std::uint64_t number) {
  std::array<char, 20> digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  text_.append(digits.data(), end - digits.data());
}

void CaliWriter::put(double number) {
  std::array<char, std::numeric_limits<double>::max_exponent10 + 10> digits;
  char* const limit = digits.data() + digits.size();
  const char* end = std::to_chars(digits.data(), limit, number, std::chars_format::fixed, 6).ptr;
  text_.append(digits.data(), end - digits.data());
}

}  // namespace coppice
