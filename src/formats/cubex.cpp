// Score-P's and Scalasca's Cube 4 files: a tar archive of anchor.xml, and an index and a data file
// for each metric.

#include <zlib.h>

#include <charconv>
#include <unordered_map>

#include "coppice/core/hash.hpp"
#include "coppice/core/text.hpp"
#include "coppice/io/container.hpp"
#include "formats/byte_view.hpp"
#include "formats/parallel_run.hpp"
#include "formats/plain_reader.hpp"
#include "formats/profile_folder.hpp"
#include "formats/xml.hpp"

namespace coppice {
namespace {

constexpr std::size_t kTarBlock = 512;
constexpr std::uint64_t kMostInOnePlane = 100'000'000;
constexpr std::uint64_t kMostValues = 2'000'000'000;

using Members = std::map<std::string, std::string_view, std::less<>>;

std::string_view member_name(std::string_view header) {
  return header.substr(0, std::min<std::size_t>(header.find('\0'), 100));
}

/// Walks the headers itself, as libarchive refuses the wrong checksums that Cube 4.8 wrote.
Members members_of(const ByteView& tar) {
  Members members;
  for (std::uint64_t at = 0;;) {
    const std::string_view header = tar.items(at, kTarBlock);
    if (header.find_first_not_of('\0') == std::string_view::npos) {
      return members;
    }
    const std::string_view digits = trimmed(header.substr(124, 12));
    std::uint64_t size = 0;
    if (header[124] == '\x80') {  // From 8 GiB on the size is binary.
      size = load_number<std::uint64_t>(&header[128], std::endian::big);
    } else if (!is_plain_archive(header) ||
               std::from_chars(digits.begin(), digits.end(), size, 8).ec != std::errc{}) {
      ByteView::fail(at, "there is no tar header");
    }
    members[std::string(member_name(header))] = tar.items(at + kTarBlock, size);
    at += kTarBlock + (size + kTarBlock - 1) / kTarBlock * kTarBlock;
  }
}

template <class Number>
Cell load_cell(const char* bytes, std::endian order) {
  const auto number = load_number<Number>(bytes, order);
  if constexpr (std::is_floating_point_v<Number>) {
    return Cell::of_real(number);
  } else {
    return Cell::of_integer(static_cast<std::int64_t>(number));
  }
}

struct DataType {
  std::string_view names;  // Each between commas.
  Type type;
  std::size_t width;
  Cell (*load)(const char*, std::endian);
  Combine combine = Combine::sum;
};

template <class Number>
constexpr DataType data_type(std::string_view names, Combine combine = Combine::sum) {
  const Type whole = std::is_signed_v<Number> ? Type::integer : Type::natural;
  return {names, std::is_floating_point_v<Number> ? Type::real : whole, sizeof(Number),
          load_cell<Number>, combine};
}

constexpr std::array kDataTypes{
    data_type<double>(",DOUBLE,FLOAT,"),
    data_type<double>(",MINDOUBLE,", Combine::min),
    data_type<double>(",MAXDOUBLE,", Combine::max),
    data_type<std::uint64_t>(",UINT64,UNSIGNED INTEGER,"),
    data_type<std::int64_t>(",INT64,INTEGER,SIGNED INTEGER,"),
    data_type<std::uint32_t>(",UINT32,UNSIGNED INT,"),
    data_type<std::int32_t>(",INT32,INT,SIGNED INT,"),
    data_type<std::uint16_t>(",UINT16,UNSIGNED SHORT INT,"),
    data_type<std::int16_t>(",INT16,SHORT INT,SIGNED SHORT INT,"),
    data_type<std::uint8_t>(",UINT8,CHAR,"),
    data_type<std::int8_t>(",INT8,"),
};

/// One metric's values: for some of the call nodes a row, with a value for each location.
struct Series {
  const DataType* type;
  MetricId stored = kNone;
  MetricId exclusive = kNone;  // If the stored values are inclusive.
  std::endian order = std::endian::little;
  std::vector<const char*> rows;  // By call node; null stands for zeros.
  std::vector<char> unpacked;

  Cell at(std::size_t node, std::size_t location) const {
    return rows[node] == nullptr ? Cell{0} : type->load(rows[node] + location * type->width, order);
  }
};

/// The `size` bytes of values in a data file.
std::string_view values_of(std::string_view bytes, std::uint64_t size, Series& series) {
  constexpr std::string_view kPlain = "CUBEX.DATA";
  constexpr std::string_view kPacked = "ZCUBEX.DATA";
  constexpr std::uint64_t kBestDeflation = 1032;
  const ByteView file(bytes, series.order);
  if (bytes.starts_with(kPlain) && bytes.size() - kPlain.size() == size) {
    return bytes.substr(kPlain.size());
  }
  if (!bytes.starts_with(kPacked) || size / kBestDeflation > bytes.size()) {
    ByteView::fail(0, "the header or the size does not suit the index");
  }
  constexpr std::uint64_t kTable = kPacked.size() + 8;
  constexpr std::uint64_t kEntry = 24;
  const std::uint64_t end =
      kTable + file.items(kTable, file.at<std::uint64_t>(kPacked.size()), kEntry).size();
  series.unpacked.resize(size);
  std::uint64_t filled = 0;
  for (std::uint64_t entry = kTable, at = end; entry < end; entry += kEntry) {
    const std::string_view block = file.items(at, file.at<std::uint64_t>(entry, 16));
    uLongf count = block.empty() ? 0 : size - filled;
    if (!block.empty() &&
        uncompress(reinterpret_cast<Bytef*>(series.unpacked.data() + filled), &count,
                   reinterpret_cast<const Bytef*>(block.data()), block.size()) != Z_OK) {
      ByteView::fail(at, "a block cannot be unpacked");
    }
    filled += count;
    at += block.size();
  }
  if (filled != size) {
    ByteView::fail(bytes.size(), "values are missing");
  }
  return {series.unpacked.data(), size};
}

class Cube {
 public:
  explicit Cube(ProfileDraft& draft) : draft_(draft) {}

  void read_anchor(const XmlDocument& xml) {
    const pugi::xml_node cube = xml.root("cube");
    for (const pugi::xml_node attribute : cube.children("attr")) {
      if (const std::string_view key = attribute.attribute("key").value(); !key.empty()) {
        draft_.set_metadata(key, attribute.attribute("value").value());
      }
    }
    read_calls(xml, cube.child("program"));
    read_locations(xml, cube.child("system"));
    if (nodes_.empty() || locations_.empty()) {
      xml.fail(cube, "there are no call paths or no locations");
    }
    walk_elements(cube.child("metrics"), 0, [&](pugi::xml_node metric, int& /*state*/) {
      if (is_named(metric, "metric")) {
        const auto text = [&](const char* name) {
          return trimmed(metric.child(name).text().get());
        };
        described_[xml.number(metric, "id")] = {
            std::string(text("uniq_name")), std::string(text("uom")), std::string(text("dtype")),
            std::string_view(metric.attribute("type").value()) == "INCLUSIVE"};
      }
      return is_named(metric, "metric");
    });
  }

  void read_metrics(const Members& members) {
    check_size(std::count_if(described_.begin(), described_.end(), [&](const auto& metric) {
      return members.contains(std::to_string(metric.first) + ".data");
    }));
    std::string unread;
    for (const auto& [id, metric] : described_) {
      const std::string stem = std::to_string(id);
      const std::size_t files = members.count(stem + ".index") + members.count(stem + ".data");
      const std::string word = "," + metric.type + ",";
      const auto* type = std::find_if(kDataTypes.begin(), kDataTypes.end(), [&](const auto& known) {
        return known.names.find(word) != std::string_view::npos;
      });
      if (files == 1) {
        throw InputError("it has only one of the two files of metric " + stem +
                         "; it is cut short or damaged");
      }
      if (files == 2 && type == kDataTypes.end()) {
        unread += (unread.empty() ? "" : ",") + metric.name;
      } else if (files == 2) {
        add_series(metric, *type, stem, members);
      }
    }
    if (!unread.empty()) {
      draft_.set_metadata("coppice.unread_metrics", unread);
    }
  }

  void add_rows() {
    std::vector<Cell> below;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      sum_children(node, below);
      const Cell* sums = below.data();
      for (const auto& [position, location] : locations_) {
        add_row(node, position, location, sums + location * series_.size());
      }
    }
  }

 private:
  struct Described {
    std::string name;
    std::string unit;
    std::string type;
    bool is_inclusive;
  };
  struct Location {
    Position position;
    std::size_t index;
  };

  void read_calls(const XmlDocument& xml, pugi::xml_node program) {
    std::unordered_map<std::int64_t, std::string_view> regions;
    for (const pugi::xml_node region : program.children("region")) {
      regions[xml.number(region, "id")] = region.child("name").text().get();
    }
    std::vector<std::uint32_t> roots;
    walk_elements(program, kNone, [&](pugi::xml_node call, std::uint32_t& parent) {
      if (!is_named(call, "cnode")) {
        return false;
      }
      const auto region = regions.find(xml.number(call, "calleeId"));
      if (region == regions.end()) {
        xml.fail(call, "a call is of a region that is not defined");
      }
      (parent == kNone ? roots : children_[parent]).push_back(nodes_.size());
      nodes_.push_back(draft_.node(parent == kNone ? kNone : nodes_[parent], {region->second}));
      children_.emplace_back();
      parent = nodes_.size() - 1;
      return true;
    });
    // An inclusive metric numbers all children of a node before it descends into the first.
    auto root = roots.begin();
    for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
      if (root != roots.end() && *root == node) {
        inclusive_order_.push_back(*root++);
      }
      inclusive_order_.insert(inclusive_order_.end(), children_[node].begin(),
                              children_[node].end());
    }
  }

  void read_locations(const XmlDocument& xml, pugi::xml_node system) {
    std::vector<pugi::xml_node> found;
    walk_elements(system, 0, [&](pugi::xml_node element, int& /*state*/) {
      if (is_named(element, "location") || is_named(element, "thread")) {
        found.push_back(element);
      }
      return !is_named(element, "topologies");
    });
    locations_.resize(found.size(), {{}, kNone});
    for (const pugi::xml_node location : found) {
      const auto id = static_cast<std::size_t>(xml.number(location, "Id"));
      if (id >= found.size() || locations_[id].index != kNone) {
        xml.fail(location, "the locations are not numbered from 0, once each");
      }
      locations_[id] = {{{xml.number(location.parent(), "rank"), xml.number(location, "rank"),
                          Position::kAbsent}},
                        id};
    }
    sort_by_position(locations_);
    note_ranks(draft_, locations_);
  }

  void check_size(std::uint64_t metrics) const {
    if (metrics * std::max(nodes_.size(), locations_.size()) > kMostInOnePlane ||
        metrics * nodes_.size() * locations_.size() > kMostValues) {
      throw InputError(
          "it exceeds the limit of 2 billion values, or of 100 million for one thread or call "
          "path; make it smaller with cube_cut");
    }
  }

  void add_series(const Described& metric, const DataType& type, const std::string& stem,
                  const Members& members) {
    Series& series = series_.emplace_back(Series{&type});
    const std::string_view unit =
        metric.unit == "occ" || metric.unit == "#" ? "" : std::string_view(metric.unit);
    if (type.combine != Combine::sum) {
      series.stored = draft_.metric(level(metric.name, unit, type.combine));
    } else if (metric.is_inclusive) {
      series.stored =
          draft_.metric(amount(metric.name + " (inc)", unit, Scope::inclusive), type.type);
      series.exclusive = draft_.metric(amount(metric.name, unit, Scope::exclusive),
                                       type.type == Type::real ? Type::real : Type::integer);
    } else {
      series.stored = draft_.metric(amount(metric.name, unit, Scope::exclusive), type.type);
    }

    std::vector<std::uint32_t> listed;
    blaming_part(stem + ".index",
                 [&] { listed = read_index(members.at(stem + ".index"), series); });
    blaming_part(stem + ".data", [&] {
      const std::size_t width = locations_.size() * type.width;
      const char* row = values_of(members.at(stem + ".data"), listed.size() * width, series).data();
      series.rows.resize(nodes_.size());
      for (const std::uint32_t place : listed) {
        series.rows[metric.is_inclusive ? inclusive_order_[place] : place] = row;
        row += width;
      }
    });
  }

  /// The places of the call nodes that have a row. Also sets the byte order.
  std::vector<std::uint32_t> read_index(std::string_view bytes, Series& series) const {
    series.order =
        ByteView(bytes).at<std::uint32_t>(11) == 1 ? std::endian::little : std::endian::big;
    const ByteView index(bytes, series.order);
    const auto layout = index.at<std::uint8_t>(17);
    if (!bytes.starts_with("CUBEX.INDEX") || index.at<std::uint32_t>(11) != 1 || layout > 1) {
      ByteView::fail(0, "the header is missing");
    }
    const bool is_sparse = layout == 1;
    const std::size_t count = is_sparse ? index.at<std::uint32_t>(18) : nodes_.size();
    std::vector<std::uint32_t> places;
    for (std::size_t row = 0; row < count; ++row) {
      places.push_back(is_sparse ? index.at<std::uint32_t>(22 + 4 * row) : row);
      if (places.back() >= nodes_.size() || row >= nodes_.size()) {
        ByteView::fail(22 + 4 * row, "a call path is listed that anchor.xml lacks");
      }
    }
    return places;
  }

  /// For each location and series, the sum over the children of a node.
  void sum_children(std::size_t node, std::vector<Cell>& sums) const {
    sums.assign(locations_.size() * series_.size(), Cell{0});
    for (std::size_t index = 0; index < series_.size(); ++index) {
      const Series& series = series_[index];
      if (series.exclusive == kNone) {
        continue;
      }
      for (const std::uint32_t child : children_[node]) {
        for (std::size_t location = 0; location < locations_.size(); ++location) {
          Cell& sum = sums[location * series_.size() + index];
          const Cell value = series.at(child, location);
          sum = series.type->type == Type::real ? Cell::of_real(sum.real() + value.real())
                                                : Cell{sum.bits + value.bits};
        }
      }
    }
  }

  /// A location that has nothing but zeros was never there, and gets no row.
  void add_row(std::size_t node, const Position& position, std::size_t location,
               const Cell* below) {
    row_.clear();
    std::uint64_t any_bits = 0;
    for (std::size_t index = 0; index < series_.size(); ++index) {
      row_.push_back(series_[index].at(node, location));
      any_bits |= row_.back().bits | below[index].bits;
    }
    for (std::size_t index = 0; index < series_.size() && any_bits != 0; ++index) {
      const Series& series = series_[index];
      const Cell value = row_[index];
      const bool is_real = series.type->type == Type::real;
      if (is_real) {
        draft_.add_real(nodes_[node], position, series.stored, value.real());
      } else {
        draft_.add(nodes_[node], position, series.stored, value);
      }
      if (series.exclusive != kNone && is_real) {
        draft_.add_real(nodes_[node], position, series.exclusive,
                        own_part(value.real(), below[index].real()));
      } else if (series.exclusive != kNone) {
        draft_.add(nodes_[node], position, series.exclusive, {value.bits - below[index].bits});
      }
    }
  }

  ProfileDraft& draft_;
  std::vector<NodeId> nodes_;  // Of the call nodes, in preorder.
  std::vector<std::vector<std::uint32_t>> children_;
  std::vector<std::uint32_t> inclusive_order_;
  std::vector<Location> locations_;
  std::map<std::int64_t, Described> described_;
  std::vector<Series> series_;
  std::vector<Cell> row_;
};

void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin) {
  const Members members = members_of(ByteView(bytes));
  const auto anchor = members.find("anchor.xml");
  if (anchor == members.end()) {
    ByteView::fail(bytes.size(), "there has been no anchor.xml");
  }
  Cube cube(draft);
  blaming_part(anchor->first, [&] {
    std::string_view text = anchor->second;
    Buffer<char> unpacked;
    if (is_compressed(text)) {
      Container packed = Container::of_bytes(text);
      if (packed.next()) {
        packed.read_rest(unpacked);
      }
      text = {unpacked.data(), unpacked.size()};
    }
    cube.read_anchor(XmlDocument(text));
  });
  cube.read_metrics(members);
  cube.add_rows();
  draft.finish(origin, hash_bytes(bytes));
}

bool recognises(std::string_view head) {
  if (head.size() < kTarBlock || !is_plain_archive(head)) {
    return false;
  }
  const std::string_view name = member_name(head.substr(0, kTarBlock));
  const std::string_view start = head.substr(kTarBlock, 12);
  return name == "anchor.xml" || name == "remapping.spec" ||
         start.find("CUBEX.") != std::string_view::npos;
}

}  // namespace

Format cubex_format() { return {"cubex", ".cubex", recognises, plain_reader<read>}; }

}  // namespace coppice
