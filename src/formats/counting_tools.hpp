#pragma once

// Readers of the tools that count flops and bytes; docs/roofline.md describes them.

#include "formats/profile_draft.hpp"

namespace coppice {

bool is_sde(std::string_view head);
void read_sde(ProfileDraft& draft, std::string_view bytes, const Origin& origin);

bool is_likwid(std::string_view head);
void read_likwid(ProfileDraft& draft, std::string_view bytes, const Origin& origin);

bool is_advisor(std::string_view head);
void read_advisor(ProfileDraft& draft, std::string_view bytes, const Origin& origin);

}  // namespace coppice
