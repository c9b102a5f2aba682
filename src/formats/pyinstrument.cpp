// pyinstrument: a tree of frames with inclusive seconds, under `root_frame` as its JSON renderer
// writes it, or under `frame_tree` as its HTML report holds it.

#include "formats/json_reader.hpp"

namespace coppice {
namespace {

Frame frame_of(const Json& entry) {
  if (const Json function = entry.find("function")) {
    // The short path is the same wherever the program is installed.
    const Json file = entry.find("file_path_short");
    return {.name = function.string(),
            .file = (file ? file : entry.find("file_path")).string_or("")};
  }
  // The name, the file and the line, with zero bytes between them.
  std::string_view rest = entry.at("identifier").string();
  const std::string_view name = rest.substr(0, rest.find('\0'));
  rest.remove_prefix(std::min(rest.size(), name.size() + 1));
  return {.name = name, .file = rest.substr(0, rest.find('\0'))};
}

void read(const JsonFile& file) {
  const MetricId inclusive = file.draft.metric(amount("time (inc)", "sec", Scope::inclusive));
  const MetricId exclusive = file.draft.metric(amount("time", "sec", Scope::exclusive));
  const Json tree = file.root.find("frame_tree");
  walk_tree(tree ? tree : file.root.at("root_frame"), [&](const Json& entry, NodeId parent) {
    const NodeId node = add_node(file.draft, parent, frame_of(entry), entry);
    const double time = entry.at("time").real();
    double below = 0;
    for (const Json& child : entry.find("children").items()) {
      below += child.at("time").real();
    }
    file.draft.add_real(node, {}, inclusive, time);
    file.draft.add_real(node, {}, exclusive, time - below);
    return node;
  });
  file.set_metadata(file.root, {});
  file.set_metadata(file.root.find("session"), {"start_call_stack", "sys_path", "sys_prefixes"});
  file.finish();
}

bool recognises(std::string_view head) {
  return json_member(head, R"("root_frame")") == "{" ||
         (json_member(head, R"("frame_tree")") == "{" && json_member(head, R"("session")") == "{");
}

}  // namespace

Format pyinstrument_format() { return json_format<read>("pyinstrument", recognises); }

}  // namespace coppice
