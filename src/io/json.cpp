#include "coppice/io/json.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "coppice/core/error.hpp"
#include "coppice/io/file.hpp"
#include "io/byte_marks.hpp"
#include "io/json_cuts.hpp"
#include "io/json_text.hpp"

namespace coppice {
namespace {

namespace dom = simdjson::dom;
using Handle = std::array<std::uintptr_t, 2>;

static_assert(FileReader::kPadding >= simdjson::SIMDJSON_PADDING);

/// What `Json::fail` throws. Only the parser knows the text, and so the place.
struct Mismatch : InputError {
  Mismatch(const std::string& cause, Handle value) : InputError(cause), element(value) {}
  Handle element;
};

std::pair<std::string, Kind> scalar_text(const Json& value) {
  switch (value.form()) {
    case Json::Form::string:
      return {std::string(value.string()), Kind::string};
    case Json::Form::boolean:
      return {value.boolean() ? "true" : "false", Kind::boolean};
    case Json::Form::number: {
      const auto [type, cell] = value.number();
      const Kind whole = type == Type::integer ? Kind::integer : Kind::natural;
      return {Column(type).text_of(cell), type == Type::real ? Kind::real : whole};
    }
    default:
      return {value ? "..." : "null", Kind::string};
  }
}

}  // namespace

void Json::load(Handle element) {
  element_ = element;
  const auto value = std::bit_cast<dom::element>(element);
  form_ = Form::number;
  switch (value.type()) {
    case dom::element_type::INT64:
      number_ = {Type::integer, Cell::of_integer(value.get_int64().value_unsafe())};
      break;
    case dom::element_type::UINT64:
      number_ = {Type::natural, {value.get_uint64().value_unsafe()}};
      break;
    case dom::element_type::DOUBLE:
      number_ = Number::of_real(value.get_double().value_unsafe());
      break;
    case dom::element_type::STRING:
      string_ = value.get_string().value_unsafe();
      if (string_.size() == 2 && string_[0] == '\0' && (string_[1] == '+' || string_[1] == '-')) {
        number_ = Number::of_real(string_[1] == '-' ? -HUGE_VAL : HUGE_VAL);
      } else {
        form_ = Form::string;
      }
      break;
    case dom::element_type::BOOL:
      form_ = Form::boolean;
      number_.cell.bits = value.get_bool().value_unsafe() ? 1 : 0;
      break;
    case dom::element_type::ARRAY:
      form_ = Form::array;
      break;
    case dom::element_type::OBJECT:
      form_ = Form::object;
      break;
    default:
      form_ = Form::null;
  }
}

std::pair<std::string, Kind> Json::text() const {
  if (form_ != Form::array) {
    return scalar_text(*this);
  }
  std::string list = "[";
  for (const Json& item : items()) {
    list.append(list.size() > 1 ? "," : "").append(scalar_text(item).first);
  }
  return {list + "]", Kind::list};
}

void Json::indices(std::size_t count, std::string_view things,
                   std::vector<std::uint32_t>& into) const {
  into.clear();
  if (*this) {
    require(Form::array);
    const dom::array array = std::bit_cast<dom::element>(element_).get_array().value_unsafe();
    for (const dom::element item : array) {
      if (!item.is_int64() || item.get_uint64().error() != simdjson::SUCCESS ||
          item.get_uint64().value_unsafe() >= count) {
        Json wrong;
        wrong.load(std::bit_cast<Handle>(item));
        wrong.index(count, things);
      }
      into.push_back(static_cast<std::uint32_t>(item.get_int64().value_unsafe()));
    }
  }
}

[[gnu::flatten]] Json Json::find(std::string_view key) const {
  require(Form::object);
  Json found;
  const dom::object object = std::bit_cast<dom::element>(element_).get_object().value_unsafe();
  for (auto member = object.begin(), end = object.end(); member != end; ++member) {
    if (is_same_text(member.key(), key)) {
      found.load(std::bit_cast<Handle>(member.value()));
      return found;
    }
  }
  found.element_ = element_;  // To blame, should it be needed.
  return found;
}

Json Json::at(std::string_view key) const {
  const Json found = find(key);
  if (!found) {
    fail(fmt::format("an object lacks its {}; the file is damaged", in_quotes(key)));
  }
  return found;
}

JsonItems Json::items() const {
  JsonItems items;
  if (*this) {
    require(Form::array);
    const dom::array array = std::bit_cast<dom::element>(element_).get_array().value_unsafe();
    items.at_ = std::bit_cast<Handle>(array.begin());
    items.end_ = std::bit_cast<Handle>(array.end());
  }
  return items;
}

JsonItems Json::members() const {
  JsonItems items;
  if (*this) {
    require(Form::object);
    const dom::object object = std::bit_cast<dom::element>(element_).get_object().value_unsafe();
    items.at_ = std::bit_cast<Handle>(object.begin());
    items.end_ = std::bit_cast<Handle>(object.end());
    items.is_object_ = true;
  }
  return items;
}

void Json::fail(const std::string& cause) const { throw Mismatch(cause, element_); }

void Json::fail_as(Form wanted) const {
  constexpr std::array kNames{"nothing",  "true or false", "a number",
                              "a string", "an array",      "an object"};
  fail(fmt::format("there is {} where {} belongs; the file is damaged",
                   kNames.at(static_cast<std::size_t>(form_)),
                   kNames.at(static_cast<std::size_t>(wanted))));
}

void Json::fail_as_index(std::size_t count, std::string_view things) const {
  fail(fmt::format("{} is not one of the {} {}; the file is damaged", text().first, count, things));
}

[[gnu::flatten]] const Json* JsonItems::next() {
  if (at_[0] == end_[0] && at_[1] == end_[1]) {
    return nullptr;
  }
  if (is_object_) {
    auto at = std::bit_cast<dom::object::iterator>(at_);
    value_.key_ = at.key();
    value_.load(std::bit_cast<Handle>(at.value()));
    at_ = std::bit_cast<Handle>(++at);
  } else {
    auto at = std::bit_cast<dom::array::iterator>(at_);
    value_.load(std::bit_cast<Handle>(*at));
    at_ = std::bit_cast<Handle>(++at);
  }
  return &value_;
}

struct JsonParser::State {
  dom::parser parser;
  Buffer<char> copy;  // Of text that the file does not have in one stretch.

  void append(std::string_view text) {
    const std::size_t size = copy.size();
    copy.resize(size + text.size());
    std::memcpy(copy.data() + size, text.data(), text.size());
  }
  std::string_view padded_copy() {
    copy.resize(copy.size() + FileReader::kPadding, '\0');
    return {copy.data(), copy.size() - FileReader::kPadding};
  }

  /// False if the text is no JSON.
  bool parse(std::string_view text, dom::element& root) {
    simdjson::error_code error = simdjson::SUCCESS;
    if (parser.capacity() < text.size() || parser.max_depth() <= kMaxJsonDepth) {
      constexpr std::size_t kLeast = std::size_t{1} << 16U;
      error = parser.allocate(std::clamp(text.size(), kLeast, kLongestJson), kMaxJsonDepth + 1);
    }
    if (error == simdjson::SUCCESS) {
      error = parser.parse(text.data(), text.size(), false).get(root);
    }
    if (error == simdjson::MEMALLOC) {
      throw std::bad_alloc();
    }
    return error == simdjson::SUCCESS;
  }
};

JsonParser::JsonParser() : whole_(std::make_unique<State>()), piece_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

void JsonParser::parse(State& state, std::string_view json,
                       const std::function<void(const Json&)>& use,
                       const std::function<std::size_t(std::size_t)>& place_of) {
  dom::element element;
  if (!state.parse(without_byte_order_mark(json), element)) {
    std::string standard = with_stand_ins(without_byte_order_mark(json));
    const std::size_t size = standard.size();
    standard.resize(size + FileReader::kPadding);
    if (!state.parse({standard.data(), size}, element)) {
      check_json_syntax(text_, [&](std::string_view token) {
        return state.parser.parse(token.data(), token.size()).error() == simdjson::SUCCESS;
      });
      throw InputError("it is not valid JSON; the file is damaged");
    }
  }
  Json root;
  root.load(std::bit_cast<Handle>(element));
  try {
    use(root);
  } catch (const Mismatch& mismatch) {
    std::size_t words_before = 0;
    std::vector<JsonItems> open;
    const Json* value = &root;
    while (value != nullptr && value->element_ != mismatch.element) {
      if (value->form() == Json::Form::array || value->form() == Json::Form::object) {
        open.push_back(value->form() == Json::Form::array ? value->items() : value->members());
      }
      for (value = nullptr; !open.empty() && (value = open.back().next()) == nullptr;) {
        open.pop_back();
      }
      words_before += value != nullptr && value->key().data() != nullptr ? 2 : 1;
    }
    if (value == nullptr) {
      throw;  // It lies outside this piece.
    }
    const std::size_t place = place_of(nth_json_word(json, words_before).data() - json.data());
    fail_in_json(text_, text_.substr(place), mismatch.what());
  }
}

void JsonParser::read(std::string_view text, const std::function<void(const Json&)>& use,
                      const LongArrays& long_arrays) {
  if (text.size() > kLongestJson) {
    throw InputError("it is larger than the limit of 4 GiB for JSON");
  }
  text_ = text;
  cuts_ = cuts_of(text, long_arrays);
  // The memory of a large document is not worth keeping.
  constexpr std::size_t kLargestKept = std::size_t{16} << 20U;
  State passing;
  State& state = text.size() > kLargestKept ? passing : *whole_;
  if (cuts_.empty()) {
    parse(state, text, use, std::identity());
    return;
  }
  // A string of a zero byte and a number stands in for each long array.
  const auto mark_of = [](std::size_t array) { return fmt::format(R"("\u0000{}")", array); };
  state.copy.clear();
  state.copy.reserve(text.size() + FileReader::kPadding);
  std::size_t copied = 0;
  for (std::size_t array = 0; array < cuts_.size(); ++array) {
    state.append(text.substr(copied, cuts_[array].front() - copied));
    state.append(mark_of(array));
    copied = cuts_[array].back() + 1;
  }
  state.append(text.substr(copied));
  parse(state, state.padded_copy(), use, [&](std::size_t place) {
    for (std::size_t array = 0; array < cuts_.size() && cuts_[array].front() < place; ++array) {
      place += cuts_[array].back() + 1 - cuts_[array].front() - mark_of(array).size();
    }
    return place;
  });
}

void JsonParser::each_piece(const Json& array, const std::function<void(const Json&)>& use) {
  const bool is_mark = array.form() == Json::Form::string && array.string().starts_with('\0');
  const auto number = is_mark ? parse_natural(array.string().substr(1)) : std::nullopt;
  if (!number || *number >= cuts_.size()) {
    use(array);
    return;
  }
  const Cuts& cuts = cuts_[*number];
  for (std::size_t piece = 0; piece + 1 < cuts.size(); ++piece) {
    piece_->copy.clear();
    piece_->append(text_.substr(cuts[piece], cuts[piece + 1] + 1 - cuts[piece]));
    piece_->copy.front() = '[';
    piece_->copy.back() = piece + 2 < cuts.size() ? ']' : piece_->copy.back();
    parse(*piece_, piece_->padded_copy(), use,
          [&](std::size_t place) { return cuts[piece] + place; });
  }
}

}  // namespace coppice
