find_package(rapidcheck REQUIRED)
mayfly_test(properties test_support rapidcheck)
