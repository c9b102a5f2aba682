// HPCToolkit's database up to 2022: experiment.xml, which begins with its own DTD, and a
// .metric-db file for each thread.

#include "coppice/core/text.hpp"
#include "formats/byte_view.hpp"
#include "formats/hpctoolkit_contexts.hpp"
#include "formats/parallel_run.hpp"
#include "formats/plain_reader.hpp"
#include "formats/profile_folder.hpp"
#include "formats/xml.hpp"

namespace coppice {
namespace {

using hpctoolkit::Contexts;

constexpr const char* kExperiment = "experiment.xml";
constexpr std::string_view kMetricFile = ".metric-db";

struct MetricFile {
  Position position;
  std::string name;
};

/// From a name that ends in `-RANK-THREAD-HOST-PID-N.metric-db`.
Position position_of(std::string_view name) {
  std::array<std::optional<std::int64_t>, 5> fields;  // From the last.
  std::string_view rest = name.substr(0, name.size() - kMetricFile.size());
  for (std::optional<std::int64_t>& field : fields) {
    const std::size_t dash = rest.rfind('-');
    if (dash != std::string_view::npos) {
      field = parse_integer(rest.substr(dash + 1));
      rest = rest.substr(0, dash);
    }
  }
  if (!fields[4] || !fields[3]) {
    throw InputError(in_quotes(name) + " does not tell its rank and thread; restore its name");
  }
  return {{*fields[4], *fields[3], Position::kAbsent}};
}

class Experiment {
 public:
  explicit Experiment(ProfileDraft& draft) : draft_(draft), contexts_(draft) {}

  /// Without metric files, the values are the sums over all threads that the XML holds.
  void read_xml(const XmlDocument& xml, bool has_files) {
    const pugi::xml_node root = xml.root("HPCToolkitExperiment");
    const pugi::xml_node profile = root.child("SecCallPathProfile");
    const pugi::xml_node header = profile.child("SecHeader");
    draft_.set_metadata("title", root.child("Header").attribute("n").value());
    for (const pugi::xml_node metric : header.child(has_files ? "MetricDBTable" : "MetricTable")) {
      add_metric(xml, metric, has_files);
    }
    if (series_of_.empty() || !profile.child("SecCallPathProfileData")) {
      throw InputError(
          "it has no call paths with summed metrics; run hpcprof with --metric-db yes");
    }
    read_tree(xml, profile, has_files);
    contexts_.finish_thread({});
  }

  void read_values(std::string_view bytes, const Position& position) {
    constexpr std::size_t kHeaderSize = 32;
    const ByteView file(bytes, std::endian::big);
    if (!bytes.starts_with("HPCPROF-metricdb") || file.items(23, 1) != "b") {
      ByteView::fail(0, "HPCToolkit's header is missing");
    }
    const std::uint64_t rows = file.at<std::uint32_t>(24);
    const std::int64_t width = file.at<std::uint32_t>(28);
    const std::string_view values = file.items(kHeaderSize, rows, width * sizeof(double));
    if (std::cmp_greater(last_id_, rows) || kHeaderSize + values.size() != file.size()) {
      ByteView::fail(24, "the number of nodes does not suit experiment.xml or the file's size");
    }
    for (const auto& [column, series] : series_of_) {
      if (column < 0 || column >= width) {
        ByteView::fail(28, "the number of metrics does not suit experiment.xml");
      }
      for (const auto& [id, context] : rows_) {
        const char* value = &values[((id - 1) * width + column) * sizeof(double)];
        contexts_.put(context, series, load_number<double>(value, std::endian::big));
      }
    }
    contexts_.finish_thread(position);
  }

 private:
  using Names = std::unordered_map<std::string_view, std::string_view>;
  /// What an element hands to its children.
  struct Place {
    std::uint32_t context = Contexts::kWhole;
    std::string_view file;
  };

  /// Names are like `CPUTIME (usec) (I)` or, in the XML's own table, `CPUTIME (usec):Sum (I)`.
  void add_metric(const XmlDocument& xml, pugi::xml_node metric, bool has_files) {
    const std::string_view type = metric.attribute("t").value();
    std::string_view name = metric.attribute("n").value();
    name.remove_suffix(name.ends_with(" (I)") || name.ends_with(" (E)") ? 4 : 0);
    const bool is_sum = name.ends_with(":Sum");
    name.remove_suffix(is_sum ? 4 : 0);
    const bool is_measured = std::string_view(metric.attribute("v").as_string("raw")) == "raw";
    if (has_files || is_sum || is_measured) {
      series_of_[xml.number(metric, has_files ? "db-id" : "i")] =
          contexts_.add_series(name, type == "inclusive" ? "" : "E");
    }
  }

  static Names names_in(pugi::xml_node table) {
    Names names;
    for (const pugi::xml_node entry : table) {
      names[entry.attribute("i").value()] = entry.attribute("n").value();
    }
    return names;
  }

  /// An attribute holds an id from a table, or else the name itself.
  static std::string_view name_of(const Names& names, pugi::xml_attribute attribute) {
    const auto known = names.find(attribute.value());
    return known != names.end() ? known->second : attribute.value();
  }

  void read_tree(const XmlDocument& xml, pugi::xml_node profile, bool has_files) {
    const Names files = names_in(profile.child("SecHeader").child("FileTable"));
    const Names procedures = names_in(profile.child("SecHeader").child("ProcedureTable"));
    std::string name;
    const auto visit = [&](pugi::xml_node element, Place& place) {
      const std::string_view kind = element.name();
      if (kind == "M" && !has_files) {
        read_sum(xml, element, place.context);
      }
      if (kind == "M" ||
          kind == "C") {  // A call site is no node: its callees hang from its parent.
        return kind == "C";
      }
      if (const pugi::xml_attribute file = element.attribute("f")) {
        place.file = file_name(name_of(files, file));
      }
      Frame frame;
      if (kind == "PF" || kind == "Pr") {
        frame.name = name_of(procedures, element.attribute("n"));
        frame.name = frame.name.empty() ? "<inline>" : frame.name;
      } else if (kind == "L" || kind == "S") {
        name.assign(kind == "L" ? "loop " : "").append(place.file).append(":");
        frame = {name.append(element.attribute("l").value()), kind == "L" ? "loop" : "line"};
      } else {
        xml.fail(element, "the call tree holds " + in_quotes(kind) + ", which is no known element");
      }
      place.context = contexts_.add(place.context, frame);
      if (has_files) {
        rows_.emplace_back(xml.number(element, "i"), place.context);
        last_id_ = std::max(last_id_, rows_.back().first);
        if (rows_.back().first < 1) {
          xml.fail(element, "a node's id is below 1");
        }
      }
      return true;
    };
    walk_elements(profile.child("SecCallPathProfileData"), Place{}, visit);
    if (std::ssize(rows_) > last_id_) {
      xml.fail(profile, "nodes share an id");
    }
  }

  void read_sum(const XmlDocument& xml, pugi::xml_node element, std::uint32_t context) {
    const auto series = series_of_.find(xml.number(element, "n"));
    const std::optional<double> value = parse_real(element.attribute("v").value());
    if (!value) {
      xml.fail(element, "a value is no number");
    }
    if (series != series_of_.end() && !is_named(element.parent(), "C")) {
      contexts_.put(context, series->second, *value);
    }
  }

  ProfileDraft& draft_;
  Contexts contexts_;
  std::map<std::int64_t, std::uint32_t> series_of_;
  std::vector<std::pair<std::int64_t, std::uint32_t>> rows_;  // Each node's id and context.
  std::int64_t last_id_ = 0;
};

void read(ProfileDraft& draft, std::string_view /*bytes*/, const Origin& origin) {
  std::vector<std::string> names = folder_entries(std::string(origin.path));
  std::sort(names.begin(), names.end());
  std::vector<MetricFile> files;
  for (const std::string& name : names) {
    if (name.ends_with(kMetricFile) && !name.starts_with('.')) {
      files.push_back({position_of(name), name});
    }
  }
  sort_by_position(files);
  note_ranks(draft, files);

  ProfileFolder folder(origin.path);
  Experiment experiment(draft);
  folder.read(kExperiment, [&](std::string_view text) {
    experiment.read_xml(XmlDocument(text), !files.empty());
  });
  for (const MetricFile& file : files) {
    folder.read(file.name,
                [&](std::string_view bytes) { experiment.read_values(bytes, file.position); });
  }
  draft.finish(origin, folder.hash());
}

std::vector<std::string> files_of_folder(const std::string& path,
                                         const std::vector<std::string>& names) {
  std::vector<std::string> files;
  if (std::binary_search(names.begin(), names.end(), kExperiment)) {
    std::copy_if(names.begin(), names.end(), std::back_inserter(files),
                 [](const std::string& name) { return name.ends_with(kMetricFile); });
    if (!files.empty() || ProfileFolder(path).has_mark(kExperiment, "HPCToolkitExperiment")) {
      files.emplace_back(kExperiment);
    }
  }
  return files;
}

}  // namespace

Format hpctoolkit_xml_format() {
  return {"hpctoolkit-xml", "", nullptr, plain_reader<read>, files_of_folder};
}

}  // namespace coppice
