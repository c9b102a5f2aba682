#pragma once

#include "coppice/formats/format.hpp"

/// Caliper's native format. Its authority is Caliper's own CaliWriter.cpp and CaliReader.cpp.
namespace coppice::cali {

bool recognises(std::string_view head);
std::unique_ptr<Reader> make_reader(EnsembleBuilder& builder, const ReadOptions& options);

}  // namespace coppice::cali
