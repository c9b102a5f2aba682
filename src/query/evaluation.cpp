// Evaluates an expression one batch of rows at a time. A term sees only the rows whose result
// needs it, so neither a branch that is not taken nor an unused dictionary entry can raise an
// error.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "query/column_reader.hpp"
#include "query/expression_syntax.hpp"
#include "query/scanner.hpp"
#include "query/shape.hpp"

namespace coppice {
namespace query {
namespace {

/// Remembers a call's result for each distinct row of arguments.
class CallMemo {
 public:
  template <class Compute>
  const Value& recall(std::span<const Value* const> arguments, std::size_t row,
                      const Compute& compute) {
    std::uint64_t hash = 0;
    for (const Value* argument : arguments) {
      hash = hash_with(hash_with(hash, argument[row].cell.bits), argument[row].text);
    }
    std::uint32_t id = index_.find(hash, [&](std::size_t known) {
      return std::equal(arguments.begin(), arguments.end(), &keys_[known * arguments.size()],
                        [&](const Value* argument, const Value& key) {
                          return argument[row].cell == key.cell && argument[row].text == key.text &&
                                 argument[row].tag == key.tag;
                        });
    });
    if (id == kNone) {
      id = static_cast<std::uint32_t>(results_.size());
      results_.push_back(compute());
      for (const Value* argument : arguments) {
        keys_.push_back(argument[row]);
      }
      index_.insert(hash, id);
    }
    return results_[id];
  }

 private:
  HashIndex index_;
  std::vector<Value> keys_;
  std::vector<Value> results_;
};

/// Some of a batch's rows, each with its place in the batch.
class Selection {
 public:
  void select_all(std::span<const Row> rows) {
    rows_.resize(rows.size());
    std::copy(rows.begin(), rows.end(), rows_.begin());
    places_.resize(rows.size());
    std::iota(places_.begin(), places_.end(), Row{0});
  }

  std::span<const Row> rows() const { return rows_; }
  Row place(std::size_t index) const { return places_[index]; }

  /// Keeps the rows for whose index `keeps` holds; it is called once for each, in order.
  template <class Keeps>
  void keep_if(const Keeps& keeps) {
    const std::span<Row> rows = rows_;
    const std::span<Row> places = places_;
    std::size_t kept = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const bool is_kept = keeps(index);
      rows[kept] = rows[index];
      places[kept] = places[index];
      kept += static_cast<std::size_t>(is_kept);
    }
    rows_.resize(kept);
    places_.resize(kept);
  }

 private:
  Buffer<Row> rows_;
  Buffer<Row> places_;
};

/// A term, and what evaluating it needs.
struct Node {
  const Term* term;
  Shape shape = Shape::missing;
  std::vector<Node> arguments;
  std::vector<Value> values;                 ///< The results of the latest batch.
  std::vector<const Value*> inputs;          ///< The `values` of all arguments.
  std::vector<const Value*> varying_inputs;  ///< Of those that are not constants.
  bool is_of_one_text = false;               ///< One argument varies, and it is text.
  TextMemo by_text;
  CallMemo by_arguments;
  Selection open;  ///< The rows that have no result yet.
  Selection chosen;
};

bool is_condition(const Term& call, std::size_t index) {
  return call.function->yields == Yields::logic ||
         (call.function->form == Form::choice && index % 2 == 0 &&
          index + 1 < call.arguments.size());
}

class Evaluation {
 public:
  Evaluation(const Expression::Syntax& syntax, std::size_t rows, const Resolver& resolver)
      : source_(syntax.text), rows_(rows), texts_(syntax.texts) {
    readers_.reserve(syntax.references.size());
    for (std::size_t index = 0; index < syntax.references.size(); ++index) {
      try {
        readers_.emplace_back(resolver(syntax.references[index]), rows, texts_);
      } catch (const UsageError& error) {
        throw error_in(source_, syntax.reference_offsets[index], error.what());
      }
    }
    root_ = prepare(syntax.root);
  }

  Type type() const { return type_of(root_.shape); }

  Mask mask() {
    require_condition(root_);
    Mask mask(rows_);
    for_each_value([&, marks = mask.data()](Row row, const Value& value) {
      marks[row] = static_cast<std::uint8_t>(is_known_as(true, value, texts_));
    });
    return mask;
  }

  Column column(Type type) {
    Column column(type, rows_);
    if (type == Type::text) {
      TextMemo codes;
      fill(column, [&](const Value& value) {
        const auto intern = [&] {
          return Value{{column.intern(texts_.spelled(value), value.kind)}};
        };
        return value.is_text() ? codes.recall(value.text, intern).cell : intern().cell;
      });
    } else if (type == Type::real) {
      fill(column, [&](const Value& value) {
        if (!value.is_number()) {
          refuse_as_number(value, texts_);
        }
        return Cell::of_real(value.real());
      });
    } else {
      fill(column, [&](const Value& value) {
        if (value.tag == Tag::natural && type == Type::integer && value.cell.integer() < 0) {
          throw UsageError(
              fmt::format("{} does not fit in a signed 64-bit integer; use real(x) to round it",
                          value.cell.bits));
        }
        return value.cell;
      });
    }
    return column;
  }

 private:
  template <class ToCell>
  void fill(Column& column, const ToCell& to_cell) {
    column.reserve(rows_);  // Pages that stay untouched cost nothing.
    for_each_value([&](Row row, const Value& value) {
      if (!value.is_missing()) {
        column.put(row, to_cell(value));
      }
    });
  }

  template <class Use>
  void for_each_value(const Use& use) {
    for_each_batch(rows_, [&](std::span<const Row> rows) {
      const Value* values = run(root_, rows);
      blaming(root_, [&] {
        for (const Row row : rows) {
          use(row, *values++);
        }
      });
    });
  }

  template <class Work>
  void blaming(const Node& node, const Work& work) const {
    query::blaming(source_, node.term->offset, work);
  }

  void require_condition(const Node& node) const {
    if (!can_be_condition(node.shape)) {
      throw error_in(source_, node.term->offset,
                     "this is a number, but a condition is needed; compare it with something");
    }
  }

  Node prepare(const Term& term) {
    Node node{.term = &term, .values = std::vector(std::min(rows_, kBatch), term.constant)};
    if (term.function == nullptr) {
      node.shape =
          term.reference ? shape_of(readers_[*term.reference].type()) : shape_of(term.constant);
      return node;
    }
    std::vector<Shape> shapes;
    for (std::size_t index = 0; index < term.arguments.size(); ++index) {
      const Node& argument = node.arguments.emplace_back(prepare(term.arguments[index]));
      if (is_condition(term, index)) {
        require_condition(argument);
      } else {
        shapes.push_back(argument.shape);
      }
    }
    for (const Node& argument : node.arguments) {
      node.inputs.push_back(argument.values.data());
      if (!argument.term->is_constant()) {
        node.varying_inputs.push_back(argument.values.data());
        node.is_of_one_text = node.varying_inputs.size() == 1 && argument.shape == Shape::text;
      }
    }
    node.shape = shape_of(term.function->yields, shapes);
    return node;
  }

  /// One value for each of `rows`, which last until the node is run again.
  const Value* run(Node& node, std::span<const Row> rows) {
    const Term& term = *node.term;
    if (rows.empty() || term.is_constant()) {
      return node.values.data();
    }
    if (term.reference) {
      readers_[*term.reference].read(rows, node.values.data());
    } else if (term.function->kernel != nullptr) {
      run_kernel(node, rows);
    } else {
      node.open.select_all(rows);
      if (term.function->yields == Yields::logic) {
        run_logic(node, term.function->form == Form::either);
      } else {
        std::fill_n(node.values.begin(), rows.size(), Value{});
        term.function->form == Form::choice ? run_choice(node) : run_coalesce(node);
      }
    }
    return node.values.data();
  }

  void run_kernel(Node& node, std::span<const Row> rows) {
    for (Node& argument : node.arguments) {
      run(argument, rows);
    }
    const Term& term = *node.term;
    const bool is_cheap = term.function->form == Form::cheap;
    const auto compute = [&](std::size_t first, std::size_t last) {
      term.function->kernel({node.inputs, first, last, texts_, term.regex, term.list},
                            node.values.data());
      return node.values[first];
    };
    blaming(node, [&] {
      if (is_cheap && !node.is_of_one_text) {
        compute(0, rows.size());
        return;
      }
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto compute_row = [&] { return compute(row, row + 1); };
        if (node.is_of_one_text && node.varying_inputs[0][row].is_text()) {
          node.values[row] = node.by_text.recall(node.varying_inputs[0][row].text, compute_row);
        } else if (is_cheap) {
          compute_row();
        } else {
          node.values[row] = node.by_arguments.recall(node.varying_inputs, row, compute_row);
        }
      }
    });
  }

  /// `and` is decided by a false argument, `or` by a true one.
  void run_logic(Node& node, bool deciding) {
    std::fill_n(node.values.begin(), node.open.rows().size(), Value::of_boolean(!deciding));
    for (Node& argument : node.arguments) {
      const Value* values = run(argument, node.open.rows());
      blaming(argument, [&] {
        node.open.keep_if([&](std::size_t index) {
          const bool decides = is_known_as(deciding, values[index], texts_);
          Value& result = node.values[node.open.place(index)];
          const bool are_present = !values[index].is_missing() && !result.is_missing();
          result.cell.bits = static_cast<std::uint64_t>(decides == deciding);
          result.tag = are_present || decides ? Tag::boolean : Tag::missing;
          return !decides;
        });
      });
    }
  }

  void run_choice(Node& node) {
    std::size_t next = 0;
    for (; next + 1 < node.arguments.size(); next += 2) {
      const Value* conditions = run(node.arguments[next], node.open.rows());
      const auto is_true = [&](std::size_t at) {
        return is_known_as(true, conditions[at], texts_);
      };
      node.chosen = node.open;
      blaming(node.arguments[next], [&] { node.chosen.keep_if(is_true); });
      node.open.keep_if(std::not_fn(is_true));
      adopt(node, node.arguments[next + 1], node.chosen);
    }
    if (next < node.arguments.size()) {
      adopt(node, node.arguments[next], node.open);
    }
  }

  void run_coalesce(Node& node) {
    for (Node& argument : node.arguments) {
      adopt(node, argument, node.open);
      node.open.keep_if([&](std::size_t index) { return argument.values[index].is_missing(); });
    }
  }

  /// Gives the selected rows the values of `argument`.
  void adopt(Node& node, Node& argument, const Selection& selection) {
    const Value* values = run(argument, selection.rows());
    for (std::size_t index = 0; index < selection.rows().size(); ++index) {
      Value& result = node.values[selection.place(index)];
      result = values[index];
      // It is data from here on: memos cannot tell it from equal text in a column.
      result.is_literal = false;
    }
  }

  std::string_view source_;
  std::size_t rows_;
  Texts texts_;
  std::vector<ColumnReader> readers_;
  Node root_{};
};

}  // namespace
}  // namespace query

Column Expression::evaluate(std::size_t rows, const Resolver& resolver) const {
  query::Evaluation evaluation(*syntax_, rows, resolver);
  return evaluation.column(evaluation.type());
}

Column Expression::evaluate_numbers(std::size_t rows, const Resolver& resolver) const {
  query::Evaluation evaluation(*syntax_, rows, resolver);
  const Type type = evaluation.type() == Type::boolean ? Type::integer : evaluation.type();
  return evaluation.column(type == Type::text ? Type::real : type);
}

Mask Expression::select(std::size_t rows, const Resolver& resolver) const {
  return query::Evaluation(*syntax_, rows, resolver).mask();
}

}  // namespace coppice
