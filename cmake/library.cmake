# What each of Mayfly's libraries needs, whoever builds it.
function(mayfly_library_defaults target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT MSVC AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    # A parent project that names no build type would get an unoptimised cache.
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  endif()
  # Position-independent code is otherwise barred from inlining its own functions.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
endfunction()
