#pragma once

// What the fuzzer feeds. A target may throw coppice::Error; anything else that ends it is a fault.

#include <string>
#include <string_view>
#include <vector>

#include "coppice/coppice.hpp"

namespace coppice::fuzz {

void read_profiles(const Format& format, std::string_view input);
void detect_format(std::string_view input);
void unpack(std::string_view input);
void run_on_files(std::string_view input);

void read_csv(std::string_view input);
void read_json(std::string_view input);
void read_date(std::string_view input);
void read_list(std::string_view input);
void read_machine(std::string_view input);
void evaluate_expression(std::string_view input);
void match_query(std::string_view input);
void check_job(std::string_view input);
void run_job(std::string_view input);
void diagnose_by_rules(std::string_view input);

void read_damaged_result(std::string_view input);

/// An input holds several files if each but the first follows a line `@@@ NAME`.
struct File {
  std::string name;
  std::string_view content;
};
/// Names are made harmless, and the first is "first".
std::vector<File> files_in(std::string_view input);
/// Makes these the only files of a scratch folder, and gives its path with a slash at the end.
std::string write_files(const std::vector<File>& files);

/// Bytes and the padding that readers expect, in a block whose ends the sanitizer guards.
class Padded {
 public:
  explicit Padded(std::string_view bytes);
  std::string_view view() const;

 private:
  std::vector<char> block_;
};

/// A few small profiles, with ranks, a time series, gaps and metadata of every kind.
const Plan& sample_plan();
void print_tables(const ResultFile& result);

/// Ends the program unless a property holds.
void require(bool holds, std::string_view property);

/// Whether `work` ran without being refused.
template <class Work>
bool accepts(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace coppice::fuzz
