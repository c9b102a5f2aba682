// The roofline.json of the Empirical Roofline Toolkit.

#include "coppice/io/file.hpp"
#include "coppice/io/json.hpp"
#include "machine/machine_files.hpp"

namespace coppice {
namespace {

/// `data` is a list of [name, rate].
std::vector<Ceiling> ceilings_of(const Json& part) {
  std::vector<Ceiling> ceilings;
  for (const Json& pair : part.at("data").items()) {
    std::vector<Json> items;
    for (const Json& item : pair.items()) {
      items.push_back(item);
    }
    if (items.size() != 2 || !(items[1].real() > 0)) {
      pair.fail("a ceiling is a name and a positive number");
    }
    ceilings.push_back(make_ceiling(items[0].string(), items[1].text().first, 0));
  }
  return ceilings;
}

/// That of ceilings whose names say none. The metadata has no fixed shape.
Precision usual_precision(Json value) {
  for (const std::string_view key : {"empirical", "metadata", "CONFIG", "ERT_PRECISION"}) {
    value = value.form() == Json::Form::object ? value.find(key) : Json();
  }
  return value && value.text().first == "[FP32]" ? kSingle : kDouble;
}

}  // namespace

Machine parse_ert_machine(std::string_view text, bool specified) {
  const std::string padded = std::string(text) + std::string(FileReader::kPadding, '\0');
  Machine machine;
  JsonParser().read({padded.data(), text.size()}, [&](const Json& root) {
    const Json figures = root.at(specified ? "spec" : "empirical");
    for (const Ceiling& ceiling : ceilings_of(figures.at("gflops"))) {
      add_by_name(machine, ceiling, usual_precision(root));
    }
    for (const Ceiling& ceiling : ceilings_of(figures.at("gbytes"))) {
      machine.memory.push_back({ceiling.name, {ceiling}});
    }
  });
  return machine;
}

}  // namespace coppice
