#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "coppice/core/text.hpp"
#include "coppice/stats/model_fitter.hpp"
#include "coppice/steps/analysis.hpp"
#include "coppice/steps/key_numbers.hpp"
#include "coppice/steps/op.hpp"

namespace coppice {
namespace {

using Point = std::vector<double>;

enum TableIndex : std::uint8_t { kModels, kTerms, kPoints, kPredictions };

struct Request {
  std::vector<std::string> parameters;
  ModelOptions options;
  std::vector<Point> predict;
};

Point point_of(const Setting& setting, const std::vector<std::string>& parameters) {
  const bool is_table = setting.form == Setting::Form::table;
  Point point;
  for (const std::string& name : parameters) {
    const Setting* value = is_table ? setting.find(name) : &setting;
    point.push_back(value != nullptr ? parse_real(value->text).value_or(NAN) : NAN);
  }
  if ((is_table ? setting.items.size() : 1) != parameters.size() ||
      !std::all_of(point.begin(), point.end(), [](double x) { return std::isfinite(x); })) {
    throw UsageError(fmt::format(
        "a point to predict has a number for each parameter, as in {{ \"{}\" = 512 }}; not {}",
        printable(fmt::format("{}", fmt::join(parameters, "\" = 512, \""))), toml_of(setting)));
  }
  return point;
}

Request request_of(const Options& options) {
  Request request{options.texts("parameters"),
                  {static_cast<ModelChoice>(options.choice("choice", kModelChoiceNames)),
                   options.flag("negative_exponents")}};
  const std::vector<std::string>& names = request.parameters;
  // A fitter without points makes the checks.
  options.blaming("parameters", [&] {
    return ModelFitter(std::vector<std::span<const double>>(names.size()), request.options);
  });
  if (std::set(names.begin(), names.end()).size() < names.size()) {
    options.fail("parameters", "a parameter is named twice");
  }
  const Setting& predict = options.setting("predict");
  for (const Setting& point :
       predict.form == Setting::Form::list ? std::span(predict.items) : std::span(&predict, 1)) {
    request.predict.push_back(options.blaming_at(point, [&] { return point_of(point, names); }));
  }
  return request;
}

/// A column for each parameter, and then the others.
std::vector<Heading> after_parameters(const Request& request, const std::vector<Heading>& others) {
  std::vector<Heading> headings;
  for (const std::string& parameter : request.parameters) {
    const std::set<std::string> taken{"metric", "n",         "mean",     "std", "fitted",
                                      "point",  "predicted", "negative", "rank"};
    headings.push_back(
        {taken.contains(parameter) ? parameter + " (metadata)" : key_field(parameter).name});
  }
  headings.insert(headings.end(), others.begin(), others.end());
  return headings;
}

std::vector<std::vector<Heading>> headings_of(const Request& request) {
  return {{{"formula", Type::text},
           whole("n"),
           whole("points"),
           measured("constant"),
           whole("terms"),
           {"rss"},
           {"relative_rss"},
           {"relative_error"},
           {"smape"},
           {"adjusted_r2"},
           {"negative", Type::boolean}},
          {whole("term"),
           {"coefficient"},
           {"parameter", Type::text},
           {"exponent"},
           whole("log_exponent")},
          after_parameters(request,
                           {whole("n"), measured("mean"), measured("std"), measured("fitted")}),
          after_parameters(
              request,
              {whole("point"), measured("predicted"), {"negative", Type::boolean}, whole("rank")})};
}

/// One for each thread.
class Modeller {
 public:
  void add(std::span<Rows> tables, const Observed& observed, const Request& request,
           const KeyPoints& points) {
    buckets_.assign(observed, points.point_of);
    const ScalingModel model = fitter_for(request, points, observed.group).fit(buckets_.values());
    is_negative_ = false;
    Point point(points.numbers.size());
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      for (std::size_t key = 0; key < point.size(); ++key) {
        point[key] = points.numbers[key][buckets_.profiles(bucket)[0]];
      }
      repeats_.assign(buckets_.values(bucket));
      add_at(tables[kPoints], point,
             {repeats_.size(), repeats_.mean(), std::sqrt(repeats_.variance()),
              predict(model, point)});
    }
    for (std::size_t index = 0; index < request.predict.size(); ++index) {
      const double cost = predict(model, request.predict[index]);
      add_at(tables[kPredictions], request.predict[index],
             {index, cost, only_if(!std::isnan(cost), cost < 0), std::nullopt});
    }
    add_terms(tables[kTerms], model, request.parameters);
    const FitErrors& errors = model.errors;
    tables[kModels].add({model.formula(request.parameters), buckets_.values().size(),
                         buckets_.size(), model.constant,
                         only_if(model.exists(), model.terms.size()), errors.rss,
                         errors.relative_rss, errors.relative_error, errors.smape,
                         errors.adjusted_r2, only_if(model.exists(), is_negative_)});
  }

 private:
  struct Fitter {
    Buffer<ProfileId> profiles;
    std::optional<ModelFitter> fitter;
  };

  /// In a group, most nodes have the same profiles as the one before, and so the same fitter.
  const ModelFitter& fitter_for(const Request& request, const KeyPoints& points,
                                std::uint32_t group) {
    const std::span<const ProfileId> profiles = buckets_.profiles();
    Fitter& known = fitters_[group % fitters_.size()];
    if (!known.fitter || !std::ranges::equal(profiles, known.profiles)) {
      known.profiles.assign(profiles.begin(), profiles.end());
      std::vector<Point> parameters(points.numbers.size());
      for (std::size_t key = 0; key < parameters.size(); ++key) {
        for (const ProfileId profile : profiles) {
          parameters[key].push_back(points.numbers[key][profile]);
        }
      }
      known.fitter.emplace(
          std::vector<std::span<const double>>(parameters.begin(), parameters.end()),
          request.options);
    }
    return *known.fitter;
  }

  double predict(const ScalingModel& model, const Point& point) {
    const double cost = model.predict(point);
    is_negative_ |= cost < 0;
    return std::isfinite(cost) ? cost : NAN;
  }

  void add_at(Rows& rows, const Point& point, std::initializer_list<Datum> others) {
    row_.assign(point.begin(), point.end());
    row_.insert(row_.end(), others);
    rows.add(row_);
  }

  static void add_terms(Rows& rows, const ScalingModel& model, std::span<const std::string> names) {
    if (model.exists()) {
      rows.add({0, model.constant, std::nullopt, 0.0, 0});
    }
    for (std::size_t index = 0; index < model.terms.size(); ++index) {
      const ModelTerm& term = model.terms[index];
      for (std::size_t key = 0; key < names.size(); ++key) {
        if (const Factor& factor = term.factors.at(key); factor != Factor()) {
          rows.add(
              {index + 1, term.coefficient, names[key], factor.exponent(), factor.log_exponent});
        }
      }
    }
  }

  Buckets buckets_;
  Sample repeats_;
  std::array<Fitter, 16> fitters_;
  std::vector<Datum> row_;
  bool is_negative_ = false;
};

/// Sorts the rows by group, metric, point and falling cost, and fills in the last column.
Table ranked(const Findings& predictions) {
  const Buffer<double> costs = predictions.table.at("predicted").reals();
  const Buffer<std::uint32_t> points = ids_of(predictions.table.at("point"));
  const auto contest = [&](Row row) {
    return std::tuple(predictions.group[row], predictions.metric[row], points[row]);
  };
  const auto place = [&](Row row) {
    return std::tuple(contest(row), std::isnan(costs[row]) ? HUGE_VAL : -costs[row], row);
  };
  Buffer<Row> order = identity_order(costs.size());
  std::sort(order.begin(), order.end(),
            [&](Row left, Row right) { return place(left) < place(right); });
  Table table = gather(predictions.table, order);
  for (std::size_t at = 0, rank = 0; at < order.size(); ++at) {
    rank = at > 0 && contest(order[at]) == contest(order[at - 1]) ? rank + 1 : 1;
    if (!std::isnan(costs[order[at]])) {
      table.columns.back().values.put(at, {rank});
    }
  }
  return table;
}

Work prepare(const Options& options) {
  over_ranks_of(options);
  return [options, request = request_of(options)](Workspace& workspace) {
    const KeyPoints points(options, "parameters", workspace);
    const Analysis analysis(options, workspace, metrics_of(options, workspace));
    std::vector<Modeller> modellers(workspace.team.threads);
    std::vector<Findings> found =
        analysis.run(headings_of(request), [&](Observed& observed, std::span<Rows> tables) {
          modellers[observed.worker].add(tables, observed, request, points);
        });
    found[kPredictions].gather(workspace.ranks());
    const std::string name = options.text("name");
    workspace.set_table(name, std::move(found[kModels].table));
    workspace.set_table(name + "_terms", std::move(found[kTerms].table));
    workspace.set_table(name + "_points", std::move(found[kPoints].table));
    workspace.set_table(name + "_predictions", ranked(found[kPredictions]));
  };
}

}  // namespace

Op model_op() {
  return {
      .name = "model",
      .summary = "a law of cost for each node, in Extra-P's normal form",
      .effect = Op::Effect::table,
      .options = {{"parameters", Option::Form::texts, Option::kRequired,
                   "one to three numeric metadata keys"},
                  kMetricsOption,
                  {"negative_exponents", Option::Form::flag, "false",
                   "also try falling terms such as 1/p, as strong scaling needs"},
                  {"choice", Option::Form::text, "auto",
                   "extrap or robust; auto is extrap for one parameter without repeats"},
                  {"predict", Option::Form::any, "",
                   "points to predict: numbers, or tables with a number for each parameter"},
                  kByOption,
                  kOverRanksOption},
      .details =
          "Writes four tables, which all begin with node, the group's keys and metric. <name> has "
          "formula, n, points, constant, terms, rss, relative_rss, relative_error, smape, "
          "adjusted_r2 and negative (whether it falls below 0 at a measured or predicted point). "
          "<name>_terms has a row for each factor: term (0 is the constant), coefficient, "
          "parameter, exponent and log_exponent; a term is its coefficient, once, times "
          "parameter^exponent log2(parameter)^log_exponent of each of its rows. <name>_points has "
          "the measurements: a column for each parameter, n, mean, std and fitted. "
          "<name>_predictions has a column for each parameter, point (its place in 'predict'), "
          "predicted, negative and rank, costliest node first.",
      .example = R"(parameters = ["jobsize"]
metrics = ["Avg time/rank"]
negative_exponents = true
predict = [512, 4096])",
      .prepare = prepare,
      .more_tables = {"_terms", "_points", "_predictions"},
  };
}

}  // namespace coppice
