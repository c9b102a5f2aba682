#include "formats/xml.hpp"

#include <algorithm>

#include "coppice/core/error.hpp"
#include "coppice/core/text.hpp"

namespace coppice {

XmlDocument::XmlDocument(std::string_view text) : text_(text) {
  const pugi::xml_parse_result result =
      document_.load_buffer(text.data(), text.size(),
                            pugi::parse_default | pugi::parse_embed_pcdata, pugi::encoding_utf8);
  if (result.status == pugi::status_out_of_memory) {
    throw std::bad_alloc();
  }
  if (!result) {
    fail_at(result.offset, "the XML is not well formed (" + lowered(result.description()) + ")");
  }
}

pugi::xml_node XmlDocument::root(const char* name) const {
  if (!is_named(document_.document_element(), name)) {
    fail(document_.document_element(), "the outermost element is not " + in_quotes(name));
  }
  return document_.document_element();
}

std::int64_t XmlDocument::number(pugi::xml_node element, const char* name) const {
  const pugi::xml_attribute attribute = element.attribute(name);
  const auto value =
      parse_integer(attribute ? attribute.value() : trimmed(element.child(name).text().get()));
  if (!value) {
    fail(element, in_quotes(element.name()) + " has no whole number for " + in_quotes(name));
  }
  return *value;
}

void XmlDocument::fail(pugi::xml_node element, const std::string& problem) const {
  fail_at(element.offset_debug(), problem);
}

void XmlDocument::fail_at(std::ptrdiff_t offset, const std::string& problem) const {
  const std::string_view before = text_.substr(0, std::max<std::ptrdiff_t>(offset, 0));
  throw InputError(problem + "; the file is cut short or damaged",
                   1 + std::count(before.begin(), before.end(), '\n'));
}

}  // namespace coppice
