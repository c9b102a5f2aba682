file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.cpp)

add_library(coppice STATIC ${library_sources})
add_library(coppice::coppice ALIAS coppice)
coppice_compile_options(coppice)
target_include_directories(coppice
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(coppice
  PUBLIC MPI::MPI_CXX Boost::serialization Threads::Threads fmt::fmt spdlog::spdlog
  PRIVATE HDF5::HDF5 FastFloat::fast_float Eigen3::Eigen simdjson::simdjson
          tomlplusplus::tomlplusplus PkgConfig::xxhash PkgConfig::deflate PkgConfig::re2
          PkgConfig::archive PkgConfig::pugixml ZLIB::ZLIB)
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # The sources take fmt::format from fmt/core.h, which compiles faster in earlier versions.
  target_compile_definitions(coppice PUBLIC $<BUILD_INTERFACE:FMT_DEPRECATED_HEAVY_CORE>)
endif()
set_source_files_properties(core/version.cpp PROPERTIES
  COMPILE_DEFINITIONS COPPICE_VERSION="${PROJECT_VERSION}")
# A jump by the type of each value is predicted worse than comparisons are.
set_source_files_properties(io/json.cpp PROPERTIES COMPILE_OPTIONS -fno-jump-tables)

add_executable(coppice_program ${program_sources})
coppice_compile_options(coppice_program)
# CMake would pad a separate search path for the build with an empty entry: the working folder.
set_target_properties(coppice_program PROPERTIES
  OUTPUT_NAME coppice INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
target_include_directories(coppice_program PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(coppice_program PRIVATE coppice::coppice CLI11::CLI11)
coppice_link_archive(coppice_program hdf5 LIBRARIES ${HDF5_C_LIBRARIES} PROBE H5Fcreate H5Dwrite)
coppice_link_archive(coppice_program pugixml LIBRARIES ${pugixml_LINK_LIBRARIES})
coppice_link_archive(coppice_program deflate LIBRARIES ${deflate_LINK_LIBRARIES})
coppice_link_archive(coppice_program archive LIBRARIES ${archive_LINK_LIBRARIES}
  NEEDS ${archive_STATIC_LIBRARIES}
  PROBE archive_read_support_format_zip archive_read_support_format_tar
        archive_read_support_filter_zstd archive_read_open_filename)
# Later releases of RE2 need Abseil's libraries, which only its shared form is sure to bring.
if(NOT re2_LIBRARIES MATCHES "absl")
  coppice_link_archive(coppice_program re2 LIBRARIES ${re2_LINK_LIBRARIES})
endif()
