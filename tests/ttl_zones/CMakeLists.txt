find_library(CCTZ_LIBRARY cctz REQUIRED)
mayfly_test(ttl_zones ${CCTZ_LIBRARY})
