mayfly_test(load test_support)
