#include "coppice/stats/scaling_model.hpp"

#include <fmt/core.h>

namespace coppice {
namespace {

/// " * BASE^EXPONENT", as short as it can be.
std::string times_power(const std::string& base, int numerator, int denominator) {
  if (numerator == 0) {
    return {};
  }
  if (denominator != 1) {
    return fmt::format(" * {}^({}/{})", base, numerator, denominator);
  }
  if (numerator < 0) {
    return fmt::format(" * {}^({})", base, numerator);
  }
  return numerator == 1 ? " * " + base : fmt::format(" * {}^{}", base, numerator);
}

}  // namespace

double Factor::at(double p) const {
  const double power = std::pow(p, exponent());
  return log_exponent == 0 ? power : power * std::pow(std::log2(p), log_exponent);
}

double ScalingModel::predict(std::span<const double> point) const {
  double sum = constant;
  for (const ModelTerm& term : terms) {
    double product = term.coefficient;
    for (std::size_t parameter = 0; parameter < point.size(); ++parameter) {
      product *= term.factors.at(parameter).at(point[parameter]);
    }
    sum += product;
  }
  return sum;
}

std::string ScalingModel::formula(std::span<const std::string> parameter_names) const {
  if (!exists()) {
    return {};
  }
  std::string text = fmt::format("{:g}", constant);
  for (const ModelTerm& term : terms) {
    text += fmt::format(" {} {:g}", term.coefficient < 0 ? '-' : '+', std::abs(term.coefficient));
    for (std::size_t parameter = 0; parameter < parameter_names.size(); ++parameter) {
      const Factor& factor = term.factors.at(parameter);
      const std::string& name = parameter_names[parameter];
      text += times_power(name, factor.numerator, factor.denominator);
      text += times_power("log2(" + name + ")", factor.log_exponent, 1);
    }
  }
  return text;
}

}  // namespace coppice
