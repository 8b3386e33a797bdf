mayfly_test(ttl)
