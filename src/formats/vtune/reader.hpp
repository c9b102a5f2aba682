#pragma once

// The reports of Intel VTune: summary, hotspots, top-down and callstacks.

#include <string_view>

#include "formats/profile_draft.hpp"

namespace coppice::vtune {

bool recognises(std::string_view head);
void read(ProfileDraft& draft, std::string_view bytes, const Origin& origin);

}  // namespace coppice::vtune
