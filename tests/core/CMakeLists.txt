mayfly_test(core test_support)
