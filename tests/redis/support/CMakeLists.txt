# Real servers on loopback, for the tests and the benchmark.
add_library(redis_test_support STATIC admin.cpp cluster.cpp process.cpp proxy.cpp server.cpp)
set_target_properties(redis_test_support PROPERTIES UNITY_BUILD ON)
target_include_directories(redis_test_support PUBLIC ..)
target_include_directories(redis_test_support SYSTEM PUBLIC ${HIREDIS_INCLUDE_DIR})
target_link_libraries(redis_test_support PUBLIC ${HIREDIS_LIBRARY} Threads::Threads)
