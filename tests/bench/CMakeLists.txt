add_executable(read_floor read_floor.cpp)
coppice_compile_options(read_floor)
