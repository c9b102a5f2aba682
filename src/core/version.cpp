#include "coppice/core/version.hpp"

namespace coppice {

std::string_view version() { return COPPICE_VERSION; }

}  // namespace coppice
