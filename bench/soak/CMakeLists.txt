add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE bench_common mayfly::mayfly)
