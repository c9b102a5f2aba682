#pragma once

#include <memory>

#include "coppice/formats/format.hpp"
#include "formats/profile_draft.hpp"

namespace coppice {

/// As `Reader::read`, with a fresh draft.
using ReadFunction = void (*)(ProfileDraft& draft, std::string_view bytes, const Origin& origin);

/// A `Format::make_reader` for a format that remembers nothing between files.
template <ReadFunction function>
std::unique_ptr<Reader> plain_reader(EnsembleBuilder& builder, const ReadOptions& /*options*/) {
  class PlainReader : public Reader {
   public:
    explicit PlainReader(EnsembleBuilder& target) : builder_(target) {}

    void read(std::string_view bytes, Origin origin) override {
      ProfileDraft draft(builder_);
      function(draft, bytes, origin);
    }

   private:
    EnsembleBuilder& builder_;
  };
  return std::make_unique<PlainReader>(builder);
}

}  // namespace coppice
