#include "coppice/job/plan.hpp"

#include "coppice/io/file.hpp"

namespace coppice {

std::string describe(const Plan& plan) {
  constexpr std::size_t kMostPaths = 20;
  std::vector<std::string> paths;
  for (const Input& input :
       std::span(plan.inputs).first(std::min(plan.inputs.size(), kMostPaths))) {
    paths.push_back(path_from(input.folder, input.text));
  }
  std::string text = "[[input]]\npaths = " + toml_of(Setting::of_texts("", paths)) + "\n";
  for (const Step& step : plan.steps) {
    text += "\n[[step]]\nop = \"" + step.op + "\"\n" + step.options.given();
  }
  return text + "\n[output]\npath = " + toml_of(Setting::of_text("", plan.output)) + "\n";
}

}  // namespace coppice
