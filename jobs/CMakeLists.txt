add_executable(slowest_runs slowest_runs.cpp)
coppice_compile_options(slowest_runs)
target_link_libraries(slowest_runs PRIVATE coppice::coppice)
