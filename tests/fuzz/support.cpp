#include <algorithm>
#include <cctype>
#include <iostream>
#include <sstream>

#include "coppice/io/file.hpp"
#include "fixtures.hpp"
#include "fuzz/targets.hpp"

namespace coppice::fuzz {

std::vector<File> files_in(std::string_view input) {
  constexpr std::string_view kMark = "\n@@@ ";
  constexpr std::size_t kMostFiles = 16;
  constexpr std::size_t kLongestName = 80;
  std::vector<File> files{{"first", input}};
  for (std::size_t at = 0;
       files.size() < kMostFiles && (at = input.find(kMark)) != std::string_view::npos;) {
    files.back().content = input.substr(0, at);
    input.remove_prefix(at + kMark.size());
    const std::size_t end = std::min(input.find('\n'), input.size());
    std::string name = " ";
    for (const unsigned char letter : input.substr(0, std::min(end, kLongestName))) {
      const bool is_inner = (letter == '.' || letter == '/') && std::isalnum(name.back()) != 0;
      name +=
          std::isalnum(letter) != 0 || letter == '-' || is_inner ? static_cast<char>(letter) : '_';
    }
    input.remove_prefix(std::min(end + 1, input.size()));
    files.push_back({name.substr(1), input});
  }
  return files;
}

std::string write_files(const std::vector<File>& files) {
  static const ScratchFolder scratch;
  std::string folder = scratch / "files/";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  for (const File& file : files) {
    std::error_code clash;  // Of a file with a folder; it is then left out.
    std::filesystem::create_directories(folder_of(folder + file.name), clash);
    std::ofstream(folder + file.name, std::ios::binary) << file.content;
  }
  return folder;
}

Padded::Padded(std::string_view bytes) : block_(bytes.size() + FileReader::kPadding) {
  std::copy(bytes.begin(), bytes.end(), block_.begin());
}

std::string_view Padded::view() const {
  return {block_.data(), block_.size() - FileReader::kPadding};
}

const Plan& sample_plan() {
  static const Plan plan = [] {
    const char* folder = std::getenv("COPPICE_FUZZ_SAMPLE");
    require(folder != nullptr, "COPPICE_FUZZ_SAMPLE names the sample, as scripts/fuzz has it");
    Plan sample{.inputs = {{folder}}};
    sample.add("stats", "functions = ['count', 'median']\nmetrics = 'Total time'");
    return sample;
  }();
  return plan;
}

void print_tables(const ResultFile& result) {
  std::ostringstream out;
  for (const std::string& name : result.table_names()) {
    const auto format = static_cast<TextFormat>(out.view().size() % 3);
    accepts([&] { print_table(out, result, name, {.format = format}); });
  }
}

void require(bool holds, std::string_view property) {
  if (!holds) {
    std::cerr << "This does not hold: " << property << '\n';
    std::abort();
  }
}

}  // namespace coppice::fuzz
