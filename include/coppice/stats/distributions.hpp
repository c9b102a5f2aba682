#pragma once

// Tails and quantiles of the usual distributions. An argument out of range gives NaN.

namespace coppice {

/// The chance that a standard normal value exceeds `z`.
double normal_tail(double z);
/// The value that this share of the standard normal distribution lies below.
double normal_quantile(double share);

/// The two-sided p of Student's t.
double t_two_sided(double t, double df);
/// The t with the share `level` of the distribution between -t and t.
double t_critical(double level, double df);

/// The chance that Fisher's F exceeds `f`.
double f_tail(double f, double df_between, double df_within);

/// The chance of at least so many hits.
double binomial_tail(double hits, double trials, double chance);

}  // namespace coppice
