# What each of Mayfly's libraries needs, whoever builds it.
function(mayfly_library_defaults target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    # As one unit the files compile several times faster, and their calls to each other can be inlined.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  if(NOT MSVC AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    # A parent project that names no build type would get an unoptimised cache.
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  endif()
  # Position-independent code is otherwise barred from inlining its own functions.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
endfunction()

# Sets `result` to whether all the headers named after it are installed.
function(mayfly_has_headers result)
  set(${result} ON PARENT_SCOPE)
  foreach(header ${ARGN})
    unset(mayfly_header_folder)
    find_path(mayfly_header_folder ${header} NO_CACHE)
    if(NOT mayfly_header_folder)
      set(${result} OFF PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
