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
  if (piece.type() == Type::text) {
    write_text(piece);
  } else {
    values_->write(piece, rows_written_);
  }
  if (presence_) {
    presence_->write(piece, rows_written_, [](Cell /*cell*/) { return Cell{1}; });
  }
  rows_written_ += piece.size();
}

void ColumnWriter::write_text(const Column& piece) {
  const Dictionary& entries = piece.dictionary();
  Buffer<Code> codes(entries.size(), kNone);
  Buffer<Code> used;
  for (const Cell cell : piece.cells()) {
    if (codes[cell.id()] == kNone) {
      codes[cell.id()] = static_cast<Code>(used.size());
      used.push_back(cell.id());
      if (used.size() == entries.size()) {
        break;
      }
    }
  }
  if (piece.size() == rows_ && piece.count() > 0) {
    // The entries of one dictionary differ already, and need only new numbers.
    text_.share_dictionary(piece);
    order_ = std::move(used);
  } else {
    constexpr std::size_t kAhead = 8;
    for (std::size_t index = 0; index < used.size(); ++index) {
      text_.dictionary().prefetch(entries.text(used[std::min(index + kAhead, used.size() - 1)]));
      codes[used[index]] = text_.intern(entries.text(used[index]), entries.kind(used[index]));
    }
  }
  values_->write(piece, rows_written_, [&](Cell cell) { return Cell{codes[cell.id()]}; });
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
