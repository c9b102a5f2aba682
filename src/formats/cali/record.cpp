#include "formats/cali/record.hpp"

#include <fmt/core.h>

#include <charconv>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/file.hpp"

namespace coppice::cali {
namespace {

/// The offset of the line feed that ends the line. Before Caliper 2.11 a line feed in a value was
/// written as it is, after a backslash.
std::size_t line_end(std::string_view text) {
  for (std::size_t end = text.find('\n'); end != std::string_view::npos;
       end = text.find('\n', end + 1)) {
    const std::string_view line = text.substr(0, end > 0 && text[end - 1] == '\r' ? end - 1 : end);
    if ((line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 0) {
      return end;
    }
  }
  return text.size();
}

/// Parses `1=2=3` up to a comma or the end; returns its length.
template <class Take>
std::size_t parse_ids(std::string_view text, std::string_view key, const Take& take) {
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();; ++at) {
    std::uint64_t id = 0;
    const auto [stop, error] = std::from_chars(at, end, id);
    if (error != std::errc{} || (stop != end && *stop != '=' && *stop != ',')) {
      const std::string_view rest(at, end - at);
      damaged(fmt::format("{} in '{}' is not a node id",
                          in_quotes(rest.substr(0, rest.find_first_of("=,"))), key));
    }
    take(id);
    at = stop;
    if (at == end || *at == ',') {
      return at - text.data();
    }
  }
}

}  // namespace

void damaged(const std::string& cause) {
  throw InputError(cause + "; the file is damaged: restore it or repeat the run");
}

void Record::parse(std::string_view text) {
  const std::size_t end = line_end(text);
  has_line_end = end < text.size();
  length = has_line_end ? end + 1 : end;
  if (end > kMaxLineLength) {
    throw InputError(fmt::format("the line is longer than the limit of {} bytes", kMaxLineLength));
  }
  std::string_view line = without_byte_order_mark(text.substr(0, end));
  if (line.find('\0') != std::string_view::npos) {
    damaged("the line holds zero bytes, as after a crash or a full disk");
  }
  if (line.ends_with('\r')) {
    line.remove_suffix(1);
  }

  id = parent = std::nullopt;
  references.clear();
  attributes.clear();
  ends_.clear();
  data_.assign(kMargin, ' ');
  values_start = 0;

  const std::string_view head = line.substr(0, line.find(','));
  if (head == "__rec=node") {
    kind = RecordKind::node;
  } else if (head == "__rec=ctx") {
    kind = RecordKind::context;
  } else if (head == "__rec=globals") {
    kind = RecordKind::globals;
  } else if (trimmed(line).empty()) {
    kind = RecordKind::blank;
    return;
  } else if (line.starts_with("<<<<<<<")) {
    throw InputError("the file holds a merge conflict; resolve it, or restore the file");
  } else {
    damaged(fmt::format("{} is not a Caliper record", in_quotes(line)));
  }
  parse_fields(line.substr(head.size()), line.data() + head.size() - text.data());
  data_.append(kMargin, ' ');
  check_fields();
}

void Record::parse_fields(std::string_view fields, std::size_t offset) {
  const auto once = [](std::optional<std::uint64_t>& field) {
    return [&field](std::uint64_t value) {
      if (field) {
        damaged("a node has two ids or two parents");
      }
      field = value;
    };
  };
  const auto all = [](std::vector<std::uint64_t>& field) {
    return [&field](std::uint64_t value) { field.push_back(value); };
  };
  for (std::size_t at = 0; at < fields.size();) {
    const std::size_t equals = fields.find('=', ++at);
    const std::string_view key = fields.substr(at, equals - at);
    if (equals == std::string_view::npos) {
      damaged(fmt::format("the field {} has no value", in_quotes(key)));
    }
    at = equals + 1;
    const std::string_view rest = fields.substr(at);
    values_start = 0;
    if (key == "attr") {
      at += parse_ids(rest, key, all(attributes));
    } else if (key == "data" && ends_.empty()) {
      values_start = offset + at;
      at += parse_data(rest);
    } else if (key == "ref" && kind != RecordKind::node) {
      at += parse_ids(rest, key, all(references));
    } else if ((key == "id" || key == "parent") && kind == RecordKind::node) {
      at += parse_ids(rest, key, once(key == "id" ? id : parent));
    } else {
      damaged(fmt::format("the field {} does not belong here", in_quotes(key)));
    }
  }
}

std::size_t Record::parse_data(std::string_view text) {
  data_.resize(kMargin + text.size());
  char* const start = data_.data() + kMargin;
  char* out = start;
  std::size_t at = 0;
  for (; at < text.size() && text[at] != ','; ++at) {
    char letter = text[at];
    if (letter == '=') {
      ends_.push_back(static_cast<std::uint32_t>(out - start));
    } else if (letter == '\\') {
      at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
      if (at == text.size()) {
        damaged("the line ends in a lone backslash");
      }
      letter = text[at] == 'n' ? '\n' : text[at];
    }
    *out++ = letter;
  }
  ends_.push_back(static_cast<std::uint32_t>(out - start));
  data_.resize(kMargin + ends_.back());
  return at;
}

void Record::check_fields() const {
  if (kind == RecordKind::node) {
    if (!id || attributes.size() != 1 || ends_.size() > 1) {
      damaged("a node needs one id, one attribute and at most one value");
    }
  } else if (attributes.size() != ends_.size()) {
    damaged(fmt::format("the record has {} but {}", counted(attributes.size(), "attribute"),
                        counted(ends_.size(), "value")));
  } else if (kind == RecordKind::context && !ends_.empty() && values_start == 0) {
    damaged("the record has fields after its values");
  }
}

}  // namespace coppice::cali
