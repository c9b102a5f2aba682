#pragma once

// The kinds of machine files. Their readers leave the sorting to `parse_machine`.

#include "coppice/machine/machine.hpp"

namespace coppice {

Machine parse_toml_machine(std::string_view text);
Machine parse_ert_machine(std::string_view text, bool specified);
bool is_nersc_machine(std::string_view text);
Machine parse_nersc_machine(std::string_view text);

/// Throws InputError unless the rate is positive and finite.
Ceiling make_ceiling(std::string_view name, std::string_view rate, std::uint64_t line);

/// Adds a ceiling to the precision that its name states, or else to `usual`. One for half precision
/// or tensor cores is left out.
void add_by_name(Machine& machine, Ceiling ceiling, Precision usual);

}  // namespace coppice
