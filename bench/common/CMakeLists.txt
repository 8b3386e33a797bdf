add_library(bench_common STATIC arguments.cpp keys.cpp measure.cpp process.cpp table.cpp)
target_include_directories(bench_common PUBLIC ..)
target_link_libraries(bench_common PUBLIC fmt::fmt Threads::Threads)
