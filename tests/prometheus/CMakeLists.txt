mayfly_test(prometheus)
