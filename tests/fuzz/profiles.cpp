#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "coppice/io/container.hpp"
#include "coppice/io/file.hpp"
#include "coppice/model/assemble.hpp"
#include "fixtures.hpp"
#include "fuzz/targets.hpp"

namespace coppice::fuzz {
namespace {

/// A tar's headers have checksums, which hardly any mutation survives; so it is packed afterwards.
std::string tar_of(std::span<const File> files) {
  constexpr std::size_t kBlock = 512;
  std::string tar;
  for (const File& file : files) {
    std::string header(kBlock, '\0');
    const auto put = [&](std::size_t at, std::string_view text) { text.copy(&header[at], kBlock); };
    put(0, file.name);
    put(124, fmt::format("{:011o}", file.content.size()));
    put(148, "        0");
    put(257, "ustar");
    put(263, "00");
    put(148, fmt::format("{:07o}", std::accumulate(header.begin(), header.end(), 0)));
    tar.append(header).append(file.content).append(-file.content.size() % kBlock, '\0');
  }
  return tar.append(2 * kBlock, '\0');
}

/// What one reader makes of some files, one after another.
Ensemble part_of(const Format& format, const ReadOptions& options, std::span<const File> files) {
  EnsembleBuilder builder;
  const std::unique_ptr<Reader> reader = format.make_reader(builder, options);
  for (const File& file : files) {
    const std::size_t before = builder.profiles();
    if (!accepts([&] { reader->read(Padded(file.content).view(), {.path = file.name}); })) {
      builder.roll_back(before);
    }
  }
  return std::move(builder).take();
}

Ensemble assembled(std::vector<Ensemble> parts) {
  Outline outline;
  std::size_t profiles = 0;
  for (const Ensemble& part : parts) {
    outline.add(part);
    profiles += part.profiles();
  }
  std::vector<Row> order(profiles);
  std::iota(order.begin(), order.end(), 0);
  return assemble(std::move(parts), order, outline);
}

std::string contents_of(const Ensemble& ensemble) {
  std::string text = fmt::format("{} profiles\n", ensemble.profiles());
  const auto add = [&](std::string_view name, const Column& column) {
    text += fmt::format("{}: {}\n", name, fmt::join(texts_of(column), " "));
  };
  for (const TableColumn& key : ensemble.metadata.columns) {
    add(key.field.name, key.values);
  }
  for (const Measurements& rows : ensemble.sections) {
    for (NodeId node = 0; node < rows.tree.size(); ++node) {
      const Frame frame = rows.tree.frame(node);
      text += fmt::format("{} {} {} {} {}\n", rows.tree.parent(node), frame.name, frame.type,
                          frame.module, frame.file);
    }
    text += fmt::format("{}\n{}\n", fmt::join(rows.node, " "), fmt::join(rows.profile, " "));
    for (const Column& axis : rows.axes) {
      add("axis", axis);
    }
    for (const MetricColumn& metric : rows.metrics) {
      add(metric.label, metric.values);
    }
  }
  return text;
}

/// Blanks at the start of each line make a small JSON document long enough to be parsed in pieces.
std::string stretched(std::string_view json) {
  constexpr std::size_t kAdded = 150'000;
  const std::size_t lines = std::count(json.begin(), json.end(), '\n') + 1;
  std::string text;
  for (const char letter : json) {
    text.append(1, letter).append(letter == '\n' ? kAdded / lines : 0, ' ');
  }
  return text;
}

bool is_json(const Format& format) {
  constexpr std::array kNames{"json-split", "hatchet-json", "thicket-json", "hatchet-literal",
                              "speedscope", "timemory",     "pyinstrument"};
  return std::find(kNames.begin(), kNames.end(), format.name) != kNames.end();
}

}  // namespace

void read_profiles(const Format& format, std::string_view input) {
  // The length chooses the options, so that an input stays a plain file.
  const ReadOptions options{.allow_no_globals = input.size() % 2 == 1,
                            .prefer_regions = input.size() % 3 == 1};
  std::vector<File> files = files_in(input);
  std::string tar;
  if (format.files_of_folder != nullptr) {
    std::string folder = write_files(files);
    folder.pop_back();
    if (format.files_of_folder(folder, folder_entries(folder)).empty()) {
      return;
    }
    files = {{folder, ""}};
  } else if (format.name == "cubex" && files.size() > 1) {
    tar = tar_of(std::span(files).subspan(1));
    files = {{"packed", tar}};
  }
  const Ensemble together = assembled({part_of(format, options, files)});
  if (files.size() == 1 && is_json(format) && input.size() % 8 == 0) {
    const std::string long_text = stretched(input);
    const File file{files[0].name, long_text};
    require(contents_of(assembled({part_of(format, options, {&file, 1})})) == contents_of(together),
            "blanks change nothing in JSON");
  } else if (files.size() > 1) {
    std::vector<Ensemble> parts;
    parts.reserve(files.size());
    for (const File& file : files) {
      parts.push_back(part_of(format, options, {&file, 1}));
    }
    const std::string apart = contents_of(assembled(std::move(parts)));
    const std::string in_turn = contents_of(together);
    require(in_turn == apart,
            "files are read alike in turn\n" + in_turn + "and each by itself\n" + apart);
  }
}

void detect_format(std::string_view input) {
  const Padded head(input);
  for (const Format& format : formats()) {
    if (format.recognises != nullptr) {
      format.recognises(head.view());
    }
  }
  is_compressed(input);
  is_plain_archive(input);
}

void unpack(std::string_view input) {
  const auto read_all = [](Container container) {
    while (container.next()) {
      Buffer<char> bytes;
      accepts([&] { container.read(bytes, kHeadSize); });
    }
  };
  accepts([&] { read_all(Container::of_bytes(input)); });
  read_all(Container::of_file(write_files({{"packed", input}}) + "packed"));
}

void run_on_files(std::string_view input) {
  Plan plan{.inputs = {{write_files(files_in(input)) + "*"}}};
  plan.add("stats");
  print_tables(*run(plan, Team({}, 1)).result);
}

}  // namespace coppice::fuzz
