#pragma once

#include <string>
#include <string_view>

namespace coppice {

/// A report without what a terminal or a page has added: colour codes go, and no-break spaces
/// become blanks. The result may lie in `storage`; FileReader::kPadding zero bytes follow it.
std::string_view without_decoration(std::string_view text, std::string& storage);

}  // namespace coppice
