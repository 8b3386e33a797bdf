# What `cmake --install` puts in place: libraries, headers, the tool, and the CMake and pkg-config packages.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mayfly)
set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Paths between installed files are relative, so the tree works wherever it is put.
file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH tool_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

function(mayfly_find_libraries_in target folder)
  if(BUILD_SHARED_LIBS AND NOT DEFINED CMAKE_INSTALL_RPATH)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${folder}")
  endif()
endfunction()

function(mayfly_install_library target headers)
  string(REPLACE _ - name ${target})
  install(TARGETS ${target} EXPORT ${name}-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name}-targets NAMESPACE mayfly:: DESTINATION ${package_folder})
  install(DIRECTORY ${headers}/ TYPE INCLUDE)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${pc_folder})
endfunction()

set(pc_definitions "")
if(MAYFLY_PORTABLE)
  set(pc_definitions " -DMAYFLY_PORTABLE")
endif()
mayfly_install_library(mayfly include)

if(TARGET mayfly_redis)
  mayfly_find_libraries_in(mayfly_redis .)
  mayfly_install_library(mayfly_redis redis/include)
endif()

if(TARGET mayfly_cli)
  mayfly_find_libraries_in(mayfly_cli ${tool_to_libraries})
  install(TARGETS mayfly_cli)
endif()

configure_file(cmake/mayfly-config.cmake.in mayfly-config.cmake @ONLY)
# Before 1.0, a minor version may break its users.
write_basic_package_version_file(mayfly-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mayfly-config.cmake ${PROJECT_BINARY_DIR}/mayfly-config-version.cmake
  DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/mayfly RENAME copyright)
