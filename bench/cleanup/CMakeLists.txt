add_executable(cleanup cleanup.cpp)
target_link_libraries(cleanup PRIVATE bench_common mayfly::mayfly)
