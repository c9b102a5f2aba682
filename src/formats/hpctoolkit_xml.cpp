// HPCToolkit's database up to 2022: experiment.xml, which begins with its own DTD, and a
// .metric-db file for each thread.

#include <fmt/core.h>

#include <unordered_map>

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

/// One of the tables of names. An attribute holds an id from it, or else the name itself.
class Names {
 public:
  explicit Names(pugi::xml_node table) {
    for (const pugi::xml_node entry : table) {
      const std::string_view id = entry.attribute("i").value();
      const std::optional<std::uint64_t> number = parse_natural(id);
      (number ? by_number_[*number] : by_word_[id]) = names_.size();
      names_.emplace_back(entry.attribute("n").value());
    }
  }

  std::string_view of(pugi::xml_attribute attribute) const {
    const std::string_view id = attribute.value();
    if (const std::optional<std::uint64_t> number = parse_natural(id)) {
      const std::uint32_t known = by_number_.find(*number);
      return known != kNone ? names_[known] : id;
    }
    const auto known = by_word_.find(id);
    return known != by_word_.end() ? names_[known->second] : id;
  }

 private:
  Buffer<std::string_view> names_;
  IdMap by_number_;
  std::unordered_map<std::string_view, std::uint32_t> by_word_;
};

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
    if (has_files) {
      read_totals(xml, profile);
    }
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
    for (Total& total : totals_) {
      for (const std::int64_t id : roots_) {
        const char* value = &values[((id - 1) * width + total.column) * sizeof(double)];
        total.of_files += load_number<double>(value, std::endian::big);
      }
    }
    contexts_.finish_thread(position);
  }

  /// hpcrun may measure only some of the ranks, so the XML's sums tell best if a file is missing.
  void refuse_missing_files(std::int64_t missing_ranks) const {
    constexpr double kRounding = 1e-5;  // The XML has six digits.
    constexpr std::string_view kAdvice =
        "a .metric-db file is missing, so means over ranks would be wrong; restore it, or remove "
        "them all to read the sums";
    for (const Total& total : totals_) {
      if (total.of_files < total.of_xml * (1 - kRounding)) {
        throw InputError(fmt::format("the threads have {:.6g} of the {:.6g} that {} sums up: {}",
                                     total.of_files, total.of_xml, kExperiment, kAdvice));
      }
    }
    if (totals_.empty() && missing_ranks > 0) {
      throw InputError(fmt::format("it lacks {}: {}", counted(missing_ranks, "rank"), kAdvice));
    }
  }

 private:
  /// What an element hands to its children.
  struct Place {
    std::uint32_t context = Contexts::kWhole;
    std::string_view file;
  };

  /// An inclusive metric, summed over the roots and the threads.
  struct Total {
    std::int64_t column;
    double of_xml = 0;
    double of_files = 0;
  };

  void read_totals(const XmlDocument& xml, pugi::xml_node profile) {
    constexpr std::string_view kInclusive = " (I)";
    const pugi::xml_node header = profile.child("SecHeader");
    std::map<std::string, std::int64_t, std::less<>> columns;  // By the name of their sum.
    for (const pugi::xml_node metric : header.child("MetricDBTable")) {
      if (std::string name = metric.attribute("n").value(); name.ends_with(kInclusive)) {
        columns[name.insert(name.size() - kInclusive.size(), ":Sum")] = xml.number(metric, "db-id");
      }
    }
    std::map<std::string_view, std::size_t> total_of;
    for (const pugi::xml_node metric : header.child("MetricTable")) {
      if (const auto known = columns.find(metric.attribute("n").value()); known != columns.end()) {
        total_of[metric.attribute("i").value()] = totals_.size();
        totals_.push_back({known->second});
        columns.erase(known);
      }
    }
    for (const pugi::xml_node root : profile.child("SecCallPathProfileData").children("PF")) {
      roots_.push_back(xml.number(root, "i"));
      for (const pugi::xml_node sum : root.children("M")) {
        if (const auto known = total_of.find(sum.attribute("n").value()); known != total_of.end()) {
          totals_[known->second].of_xml += parse_real(sum.attribute("v").value()).value_or(0);
        }
      }
    }
  }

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

  void read_tree(const XmlDocument& xml, pugi::xml_node profile, bool has_files) {
    const Names files(profile.child("SecHeader").child("FileTable"));
    const Names procedures(profile.child("SecHeader").child("ProcedureTable"));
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
        place.file = file_name(files.of(file));
      }
      Frame frame;
      if (kind == "PF" || kind == "Pr") {
        frame.name = procedures.of(element.attribute("n"));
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
  std::vector<std::int64_t> roots_;
  std::vector<Total> totals_;
};

void read(ProfileDraft& draft, std::string_view /*bytes*/, const Origin& origin) {
  const std::vector<std::string> names = folder_entries(std::string(origin.path));
  std::vector<MetricFile> files;
  for (const std::string& name : names) {
    if (name.ends_with(kMetricFile) && !name.starts_with('.')) {
      files.push_back({position_of(name), name});
    }
  }
  sort_by_position(files);
  const std::int64_t missing_ranks = note_ranks(draft, files);

  ProfileFolder folder(origin.path);
  Experiment experiment(draft);
  folder.read(kExperiment, [&](std::string_view text) {
    experiment.read_xml(XmlDocument(text), !files.empty());
  });
  for (const MetricFile& file : files) {
    folder.read(file.name,
                [&](std::string_view bytes) { experiment.read_values(bytes, file.position); });
  }
  experiment.refuse_missing_files(missing_ranks);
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
