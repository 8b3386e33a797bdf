# The published figures are for plain -O2, whatever the build type.
add_compile_options(-O2)

mayfly_add_folders()
