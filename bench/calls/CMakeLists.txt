add_executable(calls calls.cpp each_call.cpp each_feature.cpp each_trace.cpp)
target_link_libraries(calls PRIVATE bench_common mayfly::mayfly mayfly_trace)
