mayfly_test(core test_support)
target_compile_options(core_test PRIVATE $<$<CONFIG:Release>:-O1>)
