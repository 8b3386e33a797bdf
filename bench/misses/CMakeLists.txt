if(NOT TARGET mayfly_trace)
  return()
endif()

find_package(CLI11 REQUIRED)
add_executable(misses main.cpp replay.cpp reports.cpp)
target_link_libraries(misses PRIVATE bench_common mayfly::mayfly mayfly_trace CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
