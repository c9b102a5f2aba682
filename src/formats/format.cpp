#include "coppice/formats/format.hpp"

#include <algorithm>
#include <array>

#include "coppice/core/text.hpp"
#include "coppice/io/container.hpp"
#include "coppice/io/file.hpp"
#include "formats/cali/reader.hpp"
#include "formats/counting_tools.hpp"
#include "formats/plain_reader.hpp"
#include "formats/vtune/reader.hpp"

namespace coppice {

// Each is defined in the file of its name.
Format hpctoolkit_format();
Format hpctoolkit_xml_format();
Format cubex_format();
Format tau_format();
Format pprof_format();
Format pstats_format();
Format callgrind_format();
Format gprof2dot_format();
Format ncu_format();
Format json_split_format();
Format thicket_json_format();
Format hatchet_json_format();
Format hatchet_literal_format();
Format speedscope_format();
Format timemory_format();
Format pyinstrument_format();
Format plain_csv_format();
Format folded_format();

std::span<const Format> formats() {
  static const std::array formats{
      Format{"cali", ".cali", cali::recognises, cali::make_reader},
      hpctoolkit_format(),
      hpctoolkit_xml_format(),
      cubex_format(),
      tau_format(),
      pprof_format(),
      pstats_format(),
      callgrind_format(),
      gprof2dot_format(),
      ncu_format(),
      Format{"sde", "", is_sde, plain_reader<read_sde>},
      Format{"advisor", "", is_advisor, plain_reader<read_advisor>},
      Format{"likwid", "", is_likwid, plain_reader<read_likwid>},
      Format{"vtune", "", vtune::recognises, plain_reader<vtune::read>},
      json_split_format(),
      thicket_json_format(),
      hatchet_json_format(),
      hatchet_literal_format(),
      speedscope_format(),
      timemory_format(),
      pyinstrument_format(),
      // These have no mark of their own, and so come last.
      folded_format(),
      plain_csv_format(),
  };
  return formats;
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : formats()) {
    names.emplace_back(format.name);
  }
  return names;
}

bool has_profile_extension(std::string_view path) {
  const std::string name = lowered(without_compression_ending(file_name(path)));
  return !name.starts_with('.') &&
         std::any_of(formats().begin(), formats().end(), [&](const Format& format) {
           return !format.extension.empty() && name.ends_with(format.extension);
         });
}

}  // namespace coppice
