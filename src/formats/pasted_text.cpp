#include "formats/pasted_text.hpp"

#include "coppice/io/file.hpp"

namespace coppice {

std::string_view without_decoration(std::string_view text, std::string& storage) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  constexpr std::string_view kControl = "\x1B[";
  constexpr auto kNowhere = std::string_view::npos;
  if (text.find(kNoBreak) == kNowhere && text.find(kControl) == kNowhere) {
    return text;
  }
  storage.clear();
  while (!text.empty()) {
    const std::size_t end = text.starts_with(kControl)
                                ? text.find_first_not_of("0123456789;", kControl.size())
                                : kNowhere;
    if (end != kNowhere && (text[end] == 'm' || text[end] == 'K')) {
      text.remove_prefix(end + 1);
    } else {
      const bool is_blank = text.starts_with(kNoBreak);
      storage += is_blank ? ' ' : text[0];
      text.remove_prefix(is_blank ? kNoBreak.size() : 1);
    }
  }
  storage.append(FileReader::kPadding, '\0');
  return {storage.data(), storage.size() - FileReader::kPadding};
}

}  // namespace coppice
