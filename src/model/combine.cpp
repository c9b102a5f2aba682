#include "coppice/model/combine.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace coppice {
namespace {

/// Calls `take(run, first, last)` with the indices of the cells of each run that has any.
template <class Take>
void for_each_run(const Column& values, std::span<const Row> starts, const Take& take) {
  std::size_t run = 0;
  for (std::size_t first = 0, last = 0; first < values.count(); first = last) {
    if (starts[run + 1] <= values.row_of(first)) {
      ++run;
    }
    if (starts[run + 1] <= values.row_of(first)) {
      run =
          std::upper_bound(starts.begin(), starts.end(), values.row_of(first)) - starts.begin() - 1;
    }
    while (last < values.count() && values.row_of(last) < starts[run + 1]) {
      ++last;
    }
    take(run, first, last);
  }
}

bool is_less(Cell left, Cell right, Type type) {
  if (type == Type::real) {
    return left.real() < right.real();
  }
  return type == Type::integer ? left.integer() < right.integer() : left.bits < right.bits;
}

double real_sum(std::span<const Cell> cells, Type type) {
  double sum = cells[0].as_real(type);
  for (const Cell cell : cells.subspan(1)) {
    sum += cell.as_real(type);
  }
  return sum;
}

std::optional<Cell> integer_sum(std::span<const Cell> cells, Type type) {
  std::int64_t integer = 0;
  std::uint64_t natural = 0;
  for (const Cell cell : cells) {
    if (type == Type::integer ? __builtin_add_overflow(integer, cell.integer(), &integer)
                              : __builtin_add_overflow(natural, cell.bits, &natural)) {
      return std::nullopt;
    }
  }
  return type == Type::integer ? Cell::of_integer(integer) : Cell{natural};
}

double weighted_mean(const Column& values, std::size_t first, std::size_t last,
                     std::span<const double> weights) {
  double sum = 0;
  double total_weight = 0;
  for (std::size_t index = first; index < last; ++index) {
    const double weight = weights[values.row_of(index)];
    sum += weight * values.cells()[index].as_real(values.type());
    total_weight += weight;
  }
  return sum / total_weight;
}

Column means(const Column& values, std::span<const Row> starts, const Column* weights) {
  const Buffer<double> weight_of = weights != nullptr ? weights->reals() : Buffer<double>();
  Column result(Type::real, starts.size() - 1);
  result.reserve(std::min(result.size(), values.count()));
  for_each_run(values, starts, [&](std::size_t run, std::size_t first, std::size_t last) {
    const std::span<const Cell> cells = values.cells().subspan(first, last - first);
    if (std::all_of(cells.begin(), cells.end(), [&](Cell cell) { return cell == cells[0]; })) {
      result.put_real(run, cells[0].as_real(values.type()));
    } else if (weights == nullptr) {
      result.put_real(run, real_sum(cells, values.type()) / static_cast<double>(cells.size()));
    } else {
      result.put_real(run, weighted_mean(values, first, last, weight_of));
    }
  });
  return result;
}

Column sums(const Column& values, std::span<const Row> starts) {
  const Type type = values.type() == Type::boolean ? Type::natural : values.type();
  Column result(type, starts.size() - 1);
  Column rounded(Type::real, starts.size() - 1);
  for_each_run(values, starts, [&](std::size_t run, std::size_t first, std::size_t last) {
    const std::span<const Cell> cells = values.cells().subspan(first, last - first);
    const std::optional<Cell> exact = type == Type::real ? std::nullopt : integer_sum(cells, type);
    if (exact) {
      result.put(run, *exact);
    }
    // Rounding the exact sum gives what another rank, without an overflow, would convert.
    rounded.put_real(run, exact ? exact->as_real(type) : real_sum(cells, type));
  });
  return type != Type::real && result.count() == rounded.count() ? result : rounded;
}

}  // namespace

Column combine_runs(const Column& values, std::span<const Row> starts, Combine rule,
                    const Column* weights) {
  if (rule == Combine::mean) {
    return means(values, starts, weights);
  }
  if (rule == Combine::sum) {
    return sums(values, starts);
  }
  const auto less = [&](Cell left, Cell right) { return is_less(left, right, values.type()); };
  Column result(values.type(), starts.size() - 1);
  result.share_dictionary(values);
  for_each_run(values, starts, [&](std::size_t run, std::size_t first, std::size_t last) {
    const std::span<const Cell> cells = values.cells().subspan(first, last - first);
    if (rule == Combine::min) {
      result.put(run, *std::min_element(cells.begin(), cells.end(), less));
    } else if (rule == Combine::max) {
      result.put(run, *std::max_element(cells.begin(), cells.end(), less));
    } else if (rule == Combine::first || cells.size() == 1) {
      result.put(run, cells[0]);
    }
  });
  return result;
}

Column add_means(const Column& values, std::span<const Row> starts, const Column* ranks) {
  Column result(Type::real, starts.size() - 1);
  for_each_run(values, starts, [&](std::size_t run, std::size_t first, std::size_t last) {
    const std::span<const Cell> counts =
        ranks != nullptr ? ranks->cells_in(starts[run], starts[run + 1]) : std::span<const Cell>();
    const std::span<const Cell> cells = values.cells().subspan(first, last - first);
    if (counts.size() != cells.size() ||
        std::all_of(counts.begin(), counts.end(), [&](Cell count) { return count == counts[0]; })) {
      result.put_real(run, real_sum(cells, values.type()));
      return;
    }
    double total = 0;
    double most = 0;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      total += cells[index].as_real(values.type()) * counts[index].as_real(ranks->type());
      most = std::max(most, counts[index].as_real(ranks->type()));
    }
    result.put_real(run, total / most);
  });
  return result;
}

Column to_reals(const Column& column) {
  if (column.type() == Type::real) {
    return column;
  }
  Column result(Type::real, column.size());
  result.reserve(column.count());
  for (std::size_t index = 0; index < column.count(); ++index) {
    result.put(column.row_of(index), Cell::of_real(column.cells()[index].as_real(column.type())));
  }
  return result;
}

}  // namespace coppice
