add_executable(calls calls.cpp each_call.cpp each_feature.cpp each_trace.cpp)
set_target_properties(calls PROPERTIES UNITY_BUILD ON)
target_link_libraries(calls PRIVATE bench_common mayfly::mayfly mayfly_trace)
