# The published figures are for plain -O2, whatever the build type.
add_compile_options(-O2)

set(CMAKE_UNITY_BUILD ON)

find_package(fmt REQUIRED)
add_subdirectory(common)
mayfly_add_folders(common)
