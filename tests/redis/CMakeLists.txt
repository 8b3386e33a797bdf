if(NOT TARGET redis_test_support)  # the benchmark may have added it
  add_subdirectory(support)
endif()
mayfly_test(redis mayfly::redis redis_test_support ${CMAKE_DL_LIBS})
target_include_directories(redis_test PRIVATE ${PROJECT_SOURCE_DIR}/redis/src)
