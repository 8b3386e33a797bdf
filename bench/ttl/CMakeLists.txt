add_library(ttl_curve STATIC curve.cpp)

add_executable(ttl_freshness freshness.cpp)
target_link_libraries(ttl_freshness PRIVATE mayfly::mayfly bench_common ttl_curve)

add_executable(ttl_speed speed.cpp)
target_link_libraries(ttl_speed PRIVATE mayfly::mayfly bench_common)

if(TARGET mayfly_trace)
  add_executable(ttl_retention retention.cpp)
  target_link_libraries(ttl_retention PRIVATE mayfly::mayfly mayfly_trace bench_common ttl_curve)
endif()
