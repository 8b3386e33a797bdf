mayfly_test(learn)
