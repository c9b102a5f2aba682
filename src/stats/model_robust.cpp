// The robust choice of a model. Each term is a product of the factors of some parameters. Factors
// and terms are improved in turn.

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <utility>

#include "coppice/stats/distributions.hpp"
#include "stats/model_search.hpp"
#include "stats/numeric.hpp"

// g++ 15 warns of the unrolled loops of Eigen 5 that vectors as short as these never enter.
#pragma GCC diagnostic ignored "-Warray-bounds"

namespace coppice {
namespace {

/// A product is named by the bits of its parameters; product 0 is the constant.
constexpr int kMaxProducts = 1 << kMaxModelParameters;
constexpr int kMaxTerms = 3;
constexpr int kMaxRounds = 4;
/// More terms must pass an F test at this level, which is divided among the forms to choose from.
constexpr double kSignificance = 0.002;
/// The deviance that a term must save to pass that test, roughly.
constexpr double kTermCost = 14;
/// Factors and terms are chosen on an even selection of at most this many points.
constexpr std::size_t kMostSearchedPoints = 1024;
/// Keeps products that depend on each other, as in a sparse study, solvable.
constexpr double kRidge = 1e-13;
/// Residuals below this share of the sum of squares are rounding.
constexpr double kResolution = 1e-12;

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxProducts, kMaxProducts>;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMaxProducts>;

struct Form {
  using Factors = std::array<const Candidate*, kMaxModelParameters>;

  Factors factors{};
  /// Where set, a parameter has this factor in the term that it has to itself: n / p + log2(p).
  Factors alone{};
  unsigned products = 1;  ///< Bit k is set if product k is used. The constant always is.

  int size() const { return std::popcount(products); }

  /// Calls `visit(column, product)` for each product used.
  template <class Visit>
  void for_each_product(const Visit& visit) const {
    int column = 0;
    for (unsigned rest = products; rest != 0; rest &= rest - 1) {
      visit(column++, static_cast<unsigned>(std::countr_zero(rest)));
    }
  }

  /// Calls `visit(column, parameter, factor)` for each factor of each term. `factor` refers to
  /// the element of `factors` or `alone`.
  template <class Visit>
  void for_each_factor(const Visit& visit) const {
    for_each_product([&](int column, unsigned product) {
      for (unsigned rest = product; rest != 0; rest &= rest - 1) {
        const int parameter = std::countr_zero(rest);
        const bool own = product == 1U << parameter && alone[parameter] != nullptr;
        visit(column, parameter, own ? alone[parameter] : factors[parameter]);
      }
    });
  }

  Vector row(std::size_t point) const {
    Vector values = Vector::Ones(size());
    for_each_factor([&](int column, int /*parameter*/, const Candidate* factor) {
      values[column] *= factor->values[point];
    });
    return values;
  }
};

/// The bits of all products of this many parameters, and of those that are one parameter or none.
unsigned all_products(std::size_t parameters) { return (1U << (1U << parameters)) - 1; }
unsigned plain_sum(std::size_t parameters) { return all_products(parameters) & 0b10111U; }

/// What a factor must gain, in twice the log-likelihood, over a plain whole power.
double oddness(const Factor& factor) {
  const int fraction = factor.denominator == 1 ? 0 : factor.denominator == 2 ? 2 : 4;
  const int logarithm = factor.log_exponent < 0 ? 2 - 2 * factor.log_exponent : factor.log_exponent;
  return fraction + 1.5 * logarithm;
}

/// The normal equations of weighted least squares.
struct Equations {
  Matrix gram;  ///< The lower half.
  Vector moments;

  /// Those for a form with just some of the products, if these are for all.
  Equations restricted_to(const Form& form) const {
    Equations part{Matrix::Zero(form.size(), form.size()), Vector(form.size())};
    form.for_each_product([&](int row, unsigned first) {
      part.moments[row] = moments[first];
      form.for_each_product(
          [&](int column, unsigned second) { part.gram(row, column) = gram(first, second); });
    });
    return part;
  }

  Eigen::LLT<Matrix> solver() const {
    Matrix steadied = gram;
    steadied.diagonal() *= 1 + kRidge;
    return Eigen::LLT<Matrix>(steadied);
  }
};

/// Weighted least squares on every `stride`-th point. Noise is taken to grow with the value,
/// unless the values reach or cross 0.
class LeastSquares {
 public:
  LeastSquares(const PointValues& measured, std::size_t stride)
      : means_(measured.means), stride_(stride), weights_(means_.size()) {
    const auto [least, greatest] = std::minmax_element(means_.begin(), means_.end());
    const bool relative = *least > 0 || *greatest < 0;
    for (std::size_t point = 0; point < means_.size(); point += stride_) {
      const double weight = relative ? 1 / square(means_[point]) : 1;
      weights_[point] = weight * measured.repeats[point];
      squares_ += weights_[point] * square(means_[point]);
      scatter_ += weight * measured.scatter[point];
      profiles_ += measured.repeats[point];
      points_ += 1;
    }
  }

  double points() const { return points_; }

  Equations equations(const Form& form) const {
    const int size = form.size();
    Equations sums{Matrix::Zero(size, size), Vector::Zero(size)};
    for (std::size_t point = 0; point < means_.size(); point += stride_) {
      const Vector row = form.row(point);
      for (int column = 0; column < size; ++column) {
        const double weighted = weights_[point] * row[column];
        sums.moments[column] += weighted * means_[point];
        for (int other = column; other < size; ++other) {
          sums.gram(other, column) += weighted * row[other];
        }
      }
    }
    return sums;
  }

  /// The weighted sum of squares that the fit leaves in the means; infinite if there is no fit.
  double misfit(const Equations& sums) const {
    const Eigen::LLT<Matrix> solver = sums.solver();
    const double left = squares_ - solver.matrixL().solve(sums.moments).squaredNorm();
    return solver.info() == Eigen::Success && std::isfinite(left)
               ? std::max(left, kResolution * squares_)
               : INFINITY;
  }

  /// Minus twice the log-likelihood, but for a constant.
  double deviance(const Form& form) const {
    return (profiles_ - form.size()) * std::log(scatter_ + misfit(equations(form)));
  }

  /// The p of the fall in misfit from `fewer` to `more` coefficients. Repeats may agree far better
  /// than any law fits, so the misfit itself counts as noise too.
  double p_of_gain(double misfit_before, int fewer, double misfit_after, int more) const {
    const double noise =
        std::max((scatter_ + misfit_after) / (profiles_ - more), misfit_after / (points_ - more));
    const double f = (misfit_before - misfit_after) / (more - fewer) / noise;
    return f_tail(f, more - fewer, profiles_ - more);
  }

  std::optional<ScalingModel> model(const Form& form) const;

 private:
  std::span<const double> means_;
  std::size_t stride_;
  std::vector<double> weights_;
  double squares_ = 0;
  double scatter_ = 0;
  double profiles_ = 0;
  double points_ = 0;
};

/// Nothing if all terms are negligible.
std::optional<ScalingModel> LeastSquares::model(const Form& form) const {
  const Equations sums = equations(form);
  const Eigen::LLT<Matrix> solver = sums.solver();
  Vector coefficients = solver.solve(sums.moments);
  // Solving again for the residuals restores the digits that normal equations lose.
  Vector residuals = Vector::Zero(form.size());
  for (std::size_t point = 0; point < means_.size(); ++point) {
    const Vector row = form.row(point);
    residuals += row * (weights_[point] * (means_[point] - row.dot(coefficients)));
  }
  coefficients += solver.solve(residuals);

  std::vector<double> growth(means_.size());
  std::vector<double> predicted(means_.size());
  for (std::size_t point = 0; point < means_.size(); ++point) {
    const Vector row = form.row(point);
    const double fitted = row.dot(coefficients);
    const double leverage = weights_[point] * solver.matrixL().solve(row).squaredNorm();
    growth[point] = fitted - coefficients[0];
    // Without a point that alone fixes a coefficient, nothing predicts it.
    predicted[point] =
        leverage < 1 - 1e-11 ? means_[point] - (means_[point] - fitted) / (1 - leverage) : NAN;
  }
  if (!contributes(1, growth, means_)) {
    return std::nullopt;
  }
  ScalingModel model{coefficients[0], {}, fit_errors(means_, predicted, form.size() - 1)};
  model.terms.resize(form.size() - 1);
  form.for_each_factor([&](int column, int parameter, const Candidate* factor) {
    model.terms[column - 1].coefficient = coefficients[column];
    model.terms[column - 1].factors[parameter] = factor->factor;
  });
  return model;
}

double significance(std::size_t parameters) {
  return kSignificance / square((1U << parameters) - 1);
}

/// Makes each factor in turn the best one, until none changes.
void improve_factors(Form& form, std::span<const Candidates> parameters, const LeastSquares& fit) {
  std::vector<std::pair<int, const Candidate**>> slots;
  form.for_each_factor([&](int /*column*/, int parameter, const Candidate* const& factor) {
    const bool own = &factor == &form.alone[parameter];
    const std::pair slot{parameter, &(own ? form.alone : form.factors)[parameter]};
    if (std::find(slots.begin(), slots.end(), slot) == slots.end()) {
      slots.push_back(slot);
    }
  });
  std::size_t settled = 0;
  for (std::size_t turn = 0; turn < kMaxRounds * slots.size() && settled < slots.size(); ++turn) {
    const auto [parameter, slot] = slots[turn % slots.size()];
    const Candidate* const before = *slot;
    const Candidate* best = before;
    double least = INFINITY;
    for (const Candidate& candidate : parameters[parameter]) {
      *slot = &candidate;
      const double cost = fit.deviance(form) + oddness(candidate.factor);
      if (cost < least) {
        least = cost;
        best = &candidate;
      }
    }
    *slot = best;
    settled = best == before ? settled + 1 : 1;
  }
}

/// The form with these factors and the fewest terms that no greater number improves on.
Form with_best_terms(Form form, std::size_t parameters, const LeastSquares& fit) {
  const unsigned every = form.products = all_products(parameters);
  const Equations all = fit.equations(form);
  // The best form with each number of coefficients.
  std::array<Form, kMaxTerms + 2> forms{};
  std::array<double, kMaxTerms + 2> misfits{};
  misfits.fill(INFINITY);
  int most = 1;
  for (form.products = 1; form.products <= every; form.products += 2) {
    const int size = form.size();
    if (size <= kMaxTerms + 1 && size < fit.points()) {
      const double misfit = fit.misfit(all.restricted_to(form));
      if (misfit < misfits[size]) {
        misfits[size] = misfit;
        forms[size] = form;
        most = std::max(most, size);
      }
    }
  }
  int chosen = 1;
  for (int size = 2; size <= most; ++size) {
    if (fit.p_of_gain(misfits[chosen], chosen, misfits[size], size) < significance(parameters)) {
      chosen = size;
    }
  }
  return forms[chosen];
}

Form improved(Form form, std::span<const Candidates> parameters, const LeastSquares& fit) {
  for (int round = 0; round < kMaxRounds && form.size() > 1; ++round) {
    const unsigned before = form.products;
    improve_factors(form, parameters, fit);
    form = with_best_terms(form, parameters.size(), fit);
    if (form.products == before) {
      break;
    }
  }
  return form;
}

/// Lets parameters have a second factor, if that gains as much as one more term must.
Form with_second_factors(const Form& form, std::span<const Candidates> parameters,
                         const LeastSquares& fit) {
  const unsigned sum = plain_sum(parameters.size());
  const unsigned mixed = form.products & ~sum;
  if (mixed == 0 || fit.points() <= std::popcount(mixed | sum) + 1) {
    return form;
  }
  const auto cost = [&](const Form& trial) {
    return fit.deviance(trial) + kTermCost * trial.size();
  };
  // Spare terms can hide a wrong factor, so the search also starts with one parameter at a time.
  Form wider = improved({form.factors, form.factors, mixed | sum}, parameters, fit);
  for (std::size_t parameter = 0; parameter < parameters.size(); ++parameter) {
    const unsigned products = mixed | 1U | 1U << (1U << parameter);
    const Form trial = improved({form.factors, form.factors, products}, parameters, fit);
    wider = cost(trial) < cost(wider) ? trial : wider;
  }
  const double p =
      fit.p_of_gain(fit.misfit(fit.equations(form)), form.size(), fit.misfit(fit.equations(wider)),
                    std::max(form.size() + 1, wider.size()));
  return p < significance(parameters.size()) ? wider : form;
}

}  // namespace

std::optional<ScalingModel> choose_robustly(std::span<const Candidates> parameters,
                                            const PointValues& measured) {
  const LeastSquares search(measured, (measured.means.size() - 1) / kMostSearchedPoints + 1);
  // With all products, the factors can be found before the terms are known. Few points allow only
  // the plain sum.
  Form form{.products = all_products(parameters.size())};
  if (search.points() <= form.size() + 1) {
    form.products = plain_sum(parameters.size());
  }
  std::transform(parameters.begin(), parameters.end(), form.factors.begin(),
                 [](const Candidates& candidates) { return candidates.data(); });
  form = with_second_factors(improved(form, parameters, search), parameters, search);
  return form.size() > 1 ? LeastSquares(measured, 1).model(form) : std::nullopt;
}

}  // namespace coppice
