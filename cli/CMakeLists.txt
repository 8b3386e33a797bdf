add_subdirectory(trace)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_file(MAYFLY_CHART_JS chart.min.js REQUIRED
  PATH_SUFFIXES share/javascript/chart.js share/nodejs/chart.js/dist
  DOC "Chart.js 3 as one script, which the report embeds")

file(READ ${MAYFLY_CHART_JS} chart_library)
file(READ report/page.js page_script)
file(READ report/page.css page_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${MAYFLY_CHART_JS} report/page.js report/page.css)
configure_file(report/assets.cpp.in assets.cpp @ONLY)

# Everything but main(), so that tests can run the tool in their own process.
add_library(mayfly_tool STATIC ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
set_target_properties(mayfly_tool PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder simulate advice report commands)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(mayfly_tool PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
# These two run once and are slow to optimise.
set_source_files_properties(commands/command_line.cpp report/json.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
target_compile_definitions(mayfly_tool PRIVATE MAYFLY_VERSION="${PROJECT_VERSION}" XXH_INLINE_ALL)
target_include_directories(mayfly_tool SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(mayfly_tool
  PUBLIC mayfly::mayfly mayfly_trace
  PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

add_executable(mayfly_cli main.cpp)
set_target_properties(mayfly_cli PROPERTIES OUTPUT_NAME mayfly)
target_link_libraries(mayfly_cli PRIVATE mayfly_tool)
