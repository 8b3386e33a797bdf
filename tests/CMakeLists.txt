find_package(GTest REQUIRED)

# One test program from a folder's files. They compile as one unit, since GoogleTest's headers cost more to
# parse than most test files do.
function(mayfly_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name}_test PRIVATE mayfly::mayfly GTest::gmock GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

set(left_out "")
if(NOT MAYFLY_BUILD_TOOL)
  list(APPEND left_out cli)
endif()
if(NOT MAYFLY_BUILD_REDIS)
  list(APPEND left_out redis)
endif()
mayfly_add_folders(${left_out})
