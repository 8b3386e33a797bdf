mayfly_test(evict)
