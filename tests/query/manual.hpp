#pragma once

#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "coppice/core/error.hpp"

namespace coppice {

/// The rows, without backquotes, of each two-column table with this header on a page of docs/.
inline std::vector<std::pair<std::string, std::string>> manual_rows(const std::string& page,
                                                                    const std::string& header) {
  std::ifstream file(COPPICE_SOURCE_DIR "/docs/" + page);
  std::vector<std::pair<std::string, std::string>> rows;
  bool is_inside = false;
  for (std::string line; std::getline(file, line);) {
    if (is_inside && line.starts_with("| ")) {
      std::erase(line, '`');
      const std::size_t middle = line.rfind(" | ");
      rows.emplace_back(line.substr(2, middle - 2),
                        line.substr(middle + 3, line.size() - middle - 5));
    }
    is_inside = line == header || (is_inside && !line.empty());
  }
  return rows;
}

/// The message of the UsageError that `work` throws.
template <class Work>
std::string refusal(const Work& work) {
  try {
    work();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "nothing was refused";
}

}  // namespace coppice
