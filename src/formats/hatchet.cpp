#include "formats/hatchet.hpp"

namespace coppice::hatchet {

NodeId add_frame(ProfileDraft& draft, NodeId parent, const Json& frame, std::string_view name) {
  Frame read;
  Json line;
  for (const Json& member : frame.members()) {
    const std::string_view key = member.key();
    if (key == "name") {
      read.name = member.string_or("");
    } else if (key == "type" && member.string_or("None") != "None") {
      read.type = member.string();
    } else if (key == "module") {
      read.module = member.string_or("");
    } else if (key == "file") {
      read.file = member.string_or("");
    } else if (key == "line") {
      line = member;
    }
  }
  read.name = read.name.empty() ? name : read.name;
  std::string place;
  if (read.name.empty() && line) {
    read.name = place.append(read.file).append(":").append(line.text().first);
  }
  return add_node(draft, parent, read, frame);
}

std::uint32_t Columns::look_up(std::string_view name, const Json& source) {
  const Code column = names_.intern(name);
  if (column == sheet_.columns()) {
    blaming(source, [&] { sheet_.add_column(metric_called(name)); });
    next_.push_back(kNone);
  }
  return next_[latest_] = column;
}

}  // namespace coppice::hatchet
