#include "formats/json_reader.hpp"

#include <algorithm>

namespace coppice {
namespace {

class JsonReader : public Reader {
 public:
  JsonReader(void (*read_file)(const JsonFile&), EnsembleBuilder& builder, ReadOptions options,
             const LongArrays& long_arrays)
      : read_file_(read_file),
        builder_(builder),
        options_(std::move(options)),
        long_arrays_(long_arrays) {}

  void read(std::string_view bytes, Origin origin) override {
    origin.hash = hash_bytes(bytes);
    ProfileDraft draft(builder_);
    parser_.read(
        bytes,
        [&](const Json& root) {
          read_file_({root, draft, origin, options_, parser_, bytes.size()});
        },
        long_arrays_);
  }

 private:
  void (*read_file_)(const JsonFile&);
  EnsembleBuilder& builder_;
  ReadOptions options_;
  LongArrays long_arrays_;
  JsonParser parser_;
};

}  // namespace

void JsonFile::set_metadata(const Json& object,
                            std::initializer_list<std::string_view> others) const {
  for (const Json& member : object.members()) {
    if (member && member.form() != Json::Form::object &&
        std::find(others.begin(), others.end(), member.key()) == others.end()) {
      blaming(member, [&, value = member.text()] {
        draft.set_metadata(member.key(), value.first, value.second);
      });
    }
  }
}

std::unique_ptr<Reader> make_json_reader(void (*read)(const JsonFile&), EnsembleBuilder& builder,
                                         const ReadOptions& options,
                                         const LongArrays& long_arrays) {
  return std::make_unique<JsonReader>(read, builder, options, long_arrays);
}

}  // namespace coppice
