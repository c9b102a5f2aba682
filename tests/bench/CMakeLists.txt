add_executable(read_floor read_floor.cpp)
coppice_compile_options(read_floor)

add_library(slow_files MODULE slow_files.cpp)
target_link_libraries(slow_files PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(slow_files PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
