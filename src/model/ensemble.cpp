#include "coppice/model/ensemble.hpp"

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {
namespace {

enum OriginColumn : std::uint8_t { kPath, kMember, kIndex, kFormat, kSize, kModified, kHash };

}  // namespace

Table make_origins() {
  Table origins;
  origins.add({.name = "path"}, Column(Type::text));
  origins.add({.name = "member"}, Column(Type::text));
  origins.add({.name = "index"}, Column(Type::natural));
  origins.add({.name = "format"}, Column(Type::text));
  origins.add({.name = "size", .unit = "byte"}, Column(Type::natural));
  origins.add({.name = "modified", .unit = "nsec"}, Column(Type::integer));
  origins.add({.name = "hash"}, Column(Type::natural));
  return origins;
}

void push_origin(Table& origins, const Origin& origin) {
  const auto column = [&](OriginColumn which) -> Column& { return origins.columns[which].values; };
  column(kPath).push_text(origin.path);
  if (!origin.member.empty()) {
    column(kMember).push_text(origin.member);
  }
  column(kMember).resize(++origins.rows);
  column(kIndex).push({origin.index});
  column(kFormat).push_text(origin.format);
  column(kSize).push({origin.size});
  column(kModified).push(Cell::of_integer(origin.modified));
  column(kHash).push({origin.hash});
}

Origin origin_at(const Table& origins, std::size_t row) {
  // Every column but `member` is full, and that one is mostly empty; neither needs a search.
  const auto number = [&](OriginColumn which, Cell missing = {0}) {
    const Column& column = origins.columns[which].values;
    if (column.count() == 0) {
      return missing;
    }
    return column.is_full() ? column.cells()[row] : column.at(row).value_or(missing);
  };
  const auto text = [&](OriginColumn which) {
    const Code code = number(which, {kNone}).id();
    return code != kNone ? origins.columns[which].values.dictionary().text(code) : "";
  };
  return {.path = text(kPath),
          .member = text(kMember),
          .index = number(kIndex).bits,
          .modified = number(kModified).integer(),
          .hash = number(kHash).bits,
          .size = number(kSize).bits,
          .format = text(kFormat)};
}

std::string display_name(const Origin& origin) {
  std::string name(origin.path);
  if (!origin.member.empty()) {
    name.append("/").append(origin.member);
  }
  if (origin.index > 0) {
    name.append("#").append(std::to_string(origin.index));
  }
  return name;
}

const Column& metadata_named(const Ensemble& ensemble, std::string_view key) {
  const Column* column = ensemble.metadata.find(key);
  if (column == nullptr) {
    throw UsageError(unknown_name("metadata key", key, ensemble.metadata.names()));
  }
  return *column;
}

void keep_profiles(Ensemble& ensemble, const Mask& keep, const ForEach& for_each) {
  const Placement profiles = Placement::keeping(keep);
  if (profiles.size == keep.size()) {
    return;
  }
  ensemble.origins = place(ensemble.origins, profiles);
  ensemble.metadata = place(ensemble.metadata, profiles);
  for (Measurements& section : ensemble.sections) {
    Mask rows(section.rows());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row] = keep[section.profile[row]];
      section.profile[row] = profiles.destination[section.profile[row]];
    }
    rearrange(section, Placement::keeping(rows), for_each);
  }
}

}  // namespace coppice
