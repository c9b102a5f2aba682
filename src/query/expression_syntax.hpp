#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coppice/query/expression.hpp"
#include "query/functions.hpp"

namespace coppice::query {

/// A call if it has a function, else a name if it has a reference, else a constant.
struct Term {
  std::size_t offset = 0;  ///< Where errors point.
  Value constant;
  std::optional<std::size_t> reference;
  const Function* function = nullptr;
  std::vector<Term> arguments;
  std::optional<Regex> regex;
  ValueSet list;
  std::size_t height = 0;

  bool is_constant() const { return function == nullptr && !reference; }
};

}  // namespace coppice::query

struct coppice::Expression::Syntax {
  std::string text;
  query::Term root;
  query::Texts texts;  ///< Of the constants.
  std::vector<Reference> references;
  std::vector<std::size_t> reference_offsets;
};
