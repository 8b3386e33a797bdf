set(MAYFLY_TESTS_LEFT_OUT "" CACHE STRING "Folders under tests/ that this build leaves out")
set(MAYFLY_GOOGLETEST_SOURCE "" CACHE PATH "GoogleTest's source, for a build that cannot link the installed one")

if(MAYFLY_GOOGLETEST_SOURCE)
  function(mayfly_add_googletest)
    set(BUILD_SHARED_LIBS OFF)
    set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
    set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -w -O0")
    add_subdirectory(${MAYFLY_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
  endfunction()
  mayfly_add_googletest()
else()
  find_package(GTest REQUIRED)
endif()

add_compile_definitions(_LIBCPP_ENABLE_EXPERIMENTAL)  # std::jthread, in libc++ before 20

# Tests take far longer to optimise than to run. Those of the inline paths, or of whole traces, ask for more.
add_compile_options($<$<CONFIG:Release>:-O0>)
# The presets' checked builds are unoptimised, but for the library, where the tests spend their time.
target_compile_options(mayfly PRIVATE $<$<CONFIG:Checked>:-O1>)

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

set(left_out consumer ${MAYFLY_TESTS_LEFT_OUT})  # scripts/check-consumers builds the first
if(NOT MAYFLY_BUILD_TOOL)
  list(APPEND left_out cli)
endif()
if(NOT MAYFLY_BUILD_REDIS)
  list(APPEND left_out redis)
endif()
list(JOIN left_out ", " names)
message(STATUS "Test folders left out of this build: ${names}")
mayfly_add_folders(${left_out})
