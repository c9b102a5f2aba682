#include "store/column_writer.hpp"

#include <algorithm>

#include "store/strings.hpp"

namespace coppice::hdf5 {

ColumnWriter::ColumnWriter(hid_t table, const std::string& dataset, Type type, std::uint64_t rows,
                           std::uint64_t values, bool compress, WriteBuffers& buffers)
    : table_(table), dataset_(dataset), rows_(rows), text_(type) {
  values_.emplace(table, dataset, stored_type(type), Occupancy{rows, values, stored_gap(type)},
                  compress, buffers.values, buffers);
  if (values < rows && (type == Type::integer || type == Type::natural)) {
    presence_.emplace(table, path_in(table, kPresence, dataset), H5T_NATIVE_UINT8,
                      Occupancy{rows, values}, compress, buffers.presence, buffers);
  }
}

void ColumnWriter::write(const Column& piece) {
  if (piece.type() != text_.type()) {
    throw std::logic_error("the ranks disagree on the type of column " + dataset_);
  }
  if (piece.type() == Type::text && piece.size() == rows_ && piece.count() > 0) {
    // The entries of one dictionary differ already, and need only new numbers.
    text_.share_dictionary(piece);
    Buffer<Code> codes(piece.dictionary().size(), kNone);
    values_->write(piece, 0, [&](Cell cell) {
      if (codes[cell.id()] == kNone) {
        codes[cell.id()] = static_cast<Code>(order_.size());
        order_.push_back(cell.id());
      }
      return Cell{codes[cell.id()]};
    });
  } else if (piece.type() == Type::text) {
    values_->write(piece, rows_written_, Recoder(piece.dictionary(), text_));
  } else {
    values_->write(piece, rows_written_);
  }
  if (presence_) {
    presence_->write(piece, rows_written_, [](Cell /*cell*/) { return Cell{1}; });
  }
  rows_written_ += piece.size();
}

void ColumnWriter::close() {
  values_->close();
  if (presence_) {
    presence_->close();
  }
  if (text_.type() != Type::text) {
    return;
  }
  const Dictionary& dictionary = text_.dictionary();
  const Buffer<Code> order = order_.empty() ? identity_order(dictionary.size()) : std::move(order_);
  write_strings(table_, kDictionaries, dataset_, order.size(),
                [&](std::size_t code) { return dictionary.text(order[code]); });
  if (std::any_of(order.begin(), order.end(),
                  [&](Code code) { return dictionary.kind(code) != Kind::string; })) {
    write_strings(table_, kKinds, dataset_, order.size(),
                  [&](std::size_t code) { return name_of(dictionary.kind(order[code])); });
  }
}

}  // namespace coppice::hdf5
