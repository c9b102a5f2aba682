// pprof's profile.proto, once unpacked.

#include <fmt/core.h>

#include <utility>

#include "coppice/core/hash.hpp"
#include "formats/byte_view.hpp"
#include "formats/id_map.hpp"
#include "formats/plain_reader.hpp"
#include "formats/stacks.hpp"

namespace coppice {
namespace {

constexpr std::size_t kMostSampleTypes = 64;
constexpr std::size_t kMostInlinedFrames = 1000;
constexpr std::size_t kMostNodes = 20'000'000;

/// The fields of a protocol buffer message, one after another.
class Message {
 public:
  /// `bytes` is part of the file that starts at `file`.
  Message(std::string_view bytes, const char* file)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()), file_(file) {}

  bool next() {
    if (at_ == end_) {
      return false;
    }
    const std::uint64_t tag = varint();
    field = tag >> 3U;
    wire_ = tag & 7U;
    if (field == 0 || (wire_ > kDelimited && wire_ != kFixed32)) {
      fail("there is no protocol buffer field");
    }
    value_ = wire_ == kFixed64 ? 8 : wire_ == kFixed32 ? 4 : varint();
    if (wire_ != kVarint && value_ > static_cast<std::uint64_t>(end_ - at_)) {
      fail("a field reaches beyond the end");
    }
    at_ += wire_ == kVarint ? 0 : value_;
    return true;
  }

  bool is_number() const { return wire_ == kVarint; }
  std::uint64_t number() const {
    expect(kVarint);
    return value_;
  }
  std::string_view bytes() const {
    expect(kDelimited);
    return {at_ - value_, value_};
  }
  Message message() const { return {bytes(), file_}; }
  /// For a repeated number, packed or not.
  void append_to(std::vector<std::uint64_t>& numbers) const {
    if (is_number()) {
      numbers.push_back(value_);
      return;
    }
    for (Message packed = message(); packed.at_ != packed.end_;) {
      numbers.push_back(packed.varint());
    }
  }
  /// The first fields of a message, by their number; 0 for those that are absent or no number.
  std::array<std::uint64_t, 7> numbers() const {
    std::array<std::uint64_t, 7> values{};
    for (Message rest = *this; rest.next();) {
      if (rest.field < values.size() && rest.is_number()) {
        values[rest.field] = rest.value_;
      }
    }
    return values;
  }

  [[noreturn]] void fail(std::string_view problem) const { ByteView::fail(at_ - file_, problem); }

  std::uint64_t field = 0;

 private:
  static constexpr unsigned kVarint = 0;
  static constexpr unsigned kFixed64 = 1;
  static constexpr unsigned kDelimited = 2;
  static constexpr unsigned kFixed32 = 5;

  void expect(unsigned wire) const {
    if (wire_ != wire) {
      fail("a field has the wrong type");
    }
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(*at_++);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) {
        return value;
      }
    }
    fail("a number does not end");
  }

  const char* at_;
  const char* end_;
  const char* file_;
  unsigned wire_ = kVarint;
  std::uint64_t value_ = 0;
};

/// The fields of the message Profile.
enum Part : std::uint8_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTime = 9,
  kDuration = 10,
  kPeriodType = 11,
  kPeriod = 12,
};

class Profile {
 public:
  Profile(ProfileDraft& draft, std::string_view bytes)
      : draft_(draft), whole_(bytes, bytes.data()) {}

  /// A file may hold its parts in any order, so each kind is read after those that it refers to.
  void read() {
    each(kString, [&](const Message& part) { strings_.push_back(part.bytes()); });
    each(kSampleType, [&](const Message& part) { read_sample_type(part.message()); });
    if (metrics_.empty() || strings_.empty() || !strings_[0].empty()) {
      whole_.fail("the sample types or the strings are missing");
    }
    name_of_string_.resize(strings_.size(), kNone);
    each(kFunction, [&](const Message& part) { read_function(part.message()); });
    each(kLocation, [&](const Message& part) { read_location(part.message()); });
    each(kSample, [&](const Message& part) { read_sample(part.message()); });
    read_metadata();
    add_rows();
  }

 private:
  template <class Visit>
  void each(Part kind, const Visit& visit) const {
    for (Message part = whole_; part.next();) {
      if (part.field == kind) {
        visit(part);
      }
    }
  }

  std::string_view text(std::uint64_t index, const Message& user) const {
    if (index >= strings_.size()) {
      user.fail("a string is used that the file lacks");
    }
    return strings_[index];
  }

  void read_sample_type(const Message& type) {
    if (metrics_.size() == kMostSampleTypes) {
      throw InputError(fmt::format("it has more than the limit of {} metrics", kMostSampleTypes));
    }
    const std::string name(text(type.numbers()[1], type));
    const std::string_view unit = text(type.numbers()[2], type);
    if (name.empty()) {
      type.fail("a sample type has no name");
    }
    metrics_.push_back(
        {draft_.metric(amount(name, unit, Scope::exclusive), Type::integer),
         draft_.metric(amount(name + " (inc)", unit, Scope::inclusive), Type::integer)});
  }

  void read_function(const Message& function) {
    const auto fields = function.numbers();
    const std::uint64_t index = text(fields[2], function).empty() ? fields[3] : fields[2];
    const std::string_view name = text(index, function);
    if (name_of_string_[index] == kNone && !name.empty()) {
      name_of_string_[index] = names_.intern(name);
    }
    functions_[fields[1]] = static_cast<std::uint32_t>(index);
  }

  void read_location(Message location) {
    const auto fields = location.numbers();
    const auto address = [&] { return names_.intern(fmt::format("{:#x}", fields[3])); };
    const std::size_t first = frames_.size();
    while (location.next()) {
      if (location.field == 4) {
        const std::uint64_t id = location.message().numbers()[1];
        const std::uint32_t string = functions_.find(id);
        if (string == kNone && id != 0) {
          location.fail("a function is used that the file lacks");
        }
        const bool has_name = string != kNone && name_of_string_[string] != kNone;
        frames_.push_back(has_name ? name_of_string_[string] : address());
      }
    }
    if (frames_.size() - first > kMostInlinedFrames) {
      throw InputError(
          fmt::format("a location has more than the limit of {} frames", kMostInlinedFrames));
    }
    if (frames_.size() == first) {
      frames_.push_back(address());
    }
    locations_[fields[1]] = starts_.size() - 1;
    starts_.push_back(frames_.size());
  }

  /// Where the sums of a path start. Those of the empty stack, kNone, come first.
  std::size_t sums_of(Row path) const { return Row{path + 1} * metrics_.size(); }

  /// A stack, like the frames of one location, starts with the leaf.
  void read_sample(Message sample) {
    stack_.clear();
    values_.clear();
    while (sample.next()) {
      if (sample.field <= 2) {
        sample.append_to(sample.field == 1 ? stack_ : values_);
      }
    }
    if (values_.size() != metrics_.size()) {
      sample.fail("a sample does not have one value for each sample type");
    }
    Row path = kNone;
    std::reverse(stack_.begin(), stack_.end());
    for (const std::uint64_t id : stack_) {
      const std::uint32_t location = locations_.find(id);
      if (location == kNone) {
        sample.fail("a location is used that the file lacks");
      }
      for (std::size_t frame = starts_[location + 1]; frame > starts_[location]; --frame) {
        path = stacks_.add(path, frames_[frame - 1]);
      }
      if (stacks_.parents().size() > kMostNodes) {
        throw InputError(fmt::format("it has more than the limit of {} call paths", kMostNodes));
      }
    }
    has_empty_stack_ = has_empty_stack_ || path == kNone;
    sums_.resize(sums_of(stacks_.parents().size()));
    for (std::size_t type = 0; type < values_.size(); ++type) {
      add_to(sums_[sums_of(path) + type], static_cast<std::int64_t>(values_[type]));
    }
  }

  static void add_to(std::int64_t& sum, std::int64_t value) {
    if (__builtin_add_overflow(sum, value, &sum)) {
      throw InputError("its values add up to more than the limit of 64 bits");
    }
  }

  void read_metadata() {
    constexpr std::int64_t kNanoseconds = 1'000'000'000;
    bool has_program = false;
    for (Message part = whole_; part.next();) {
      const auto number = part.is_number() ? static_cast<std::int64_t>(part.number()) : 0;
      if (part.field == kMapping && !std::exchange(has_program, true)) {
        draft_.set_metadata("executable", text(part.message().numbers()[5], part));
      } else if (part.field == kPeriodType) {
        draft_.set_metadata("period.type", text(part.message().numbers()[1], part));
        draft_.set_metadata("period.unit", text(part.message().numbers()[2], part));
      } else if (part.field == kTime && number > 0) {
        draft_.set_metadata("launchdate", std::to_string(number / kNanoseconds), Kind::date);
      } else if (part.field == kDuration || part.field == kPeriod) {
        draft_.set_metadata(part.field == kPeriod ? "period" : "duration.ns",
                            std::to_string(number), Kind::integer);
      }
    }
  }

  void add_rows() {
    const std::vector<NodeId> nodes =
        stacks_.nodes(draft_, [&](Code name) { return Frame{names_.text(name)}; });
    std::vector<std::int64_t> inclusive = sums_;
    for (Row path = nodes.size(); path-- > 0;) {
      for (std::size_t type = 0; type < metrics_.size(); ++type) {
        const std::size_t at = sums_of(path) + type;
        draft_.add(nodes[path], {}, metrics_[type][0], Cell::of_integer(sums_[at]));
        draft_.add(nodes[path], {}, metrics_[type][1], Cell::of_integer(inclusive[at]));
        add_to(inclusive[sums_of(stacks_.parent(path)) + type], inclusive[at]);
      }
    }
    for (std::size_t type = 0; type < metrics_.size() && has_empty_stack_; ++type) {
      draft_.add(kNone, {}, metrics_[type][0], Cell::of_integer(sums_[type]));
    }
  }

  ProfileDraft& draft_;
  Message whole_;
  std::vector<std::string_view> strings_;
  std::vector<std::array<MetricId, 2>> metrics_;  // Exclusive and inclusive.
  Dictionary names_;
  std::vector<Code> name_of_string_;
  IdMap functions_;  // Gives the string of a function's name.
  std::vector<Code> frames_;
  IdMap locations_;
  std::vector<std::size_t> starts_{0};  // Of each location's `frames_`.
  Stacks stacks_;
  std::vector<std::int64_t> sums_;  // For each path and metric.
  std::vector<std::uint64_t> stack_;
  std::vector<std::uint64_t> values_;
  bool has_empty_stack_ = false;
};

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  Profile(draft, bytes).read();
  draft.finish(origin, hash_bytes(bytes));
}

/// There is no magic number. The fields must be of Profile's types, and one a sample type.
bool recognises(std::string_view head) {
  constexpr std::size_t kEnoughFields = 3;
  constexpr std::uint64_t kLastField = 15;
  bool has_sample_type = false;
  std::size_t fields = 0;
  try {
    for (Message part(head, head.data()); fields < kEnoughFields || !has_sample_type; ++fields) {
      if (!part.next() || part.field > kLastField ||
          (part.is_number() && (part.field <= kString || part.field == kPeriodType))) {
        return false;
      }
      if (part.field == kSampleType) {
        if (!part.bytes().starts_with('\x08') || part.bytes().size() > 16) {
          return false;
        }
        has_sample_type = part.message().numbers()[1] > 0;
      }
    }
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace

Format pprof_format() { return {"pprof", ".pprof", recognises, plain_reader<read>}; }

}  // namespace coppice
