#pragma once

// Inclusive values from exclusive ones, and back. Integers stay exact unless they overflow, which
// turns the column into doubles.

#include <span>

#include "coppice/core/column.hpp"

namespace coppice {

/// Each row's value plus those of all rows below it; missing if none of them has one.
/// `ancestors` is what `ancestor_rows` gave.
Column inclusive_of(const Column& exclusive, std::span<const Row> ancestors);

/// Each value less the nearest values below it. It can be negative.
/// `ancestors` is what `ancestor_rows` gave for this column.
Column exclusive_of(const Column& inclusive, std::span<const Row> ancestors);

}  // namespace coppice
