cmake_minimum_required(VERSION 3.18)
project(redkit_bench C CXX)

find_package(redkit REQUIRED)
find_package(Threads REQUIRED)

file(ARCHIVE_EXTRACT INPUT "${HIREDIS_ARCHIVE}" DESTINATION peer)
file(GLOB hiredis "${PROJECT_BINARY_DIR}/peer/*/vendor/hiredis")
set(sources alloc.c async.c hiredis.c net.c read.c sds.c)
list(TRANSFORM sources PREPEND "${hiredis}/")
add_library(hiredis STATIC ${sources})
target_include_directories(hiredis SYSTEM PUBLIC "${hiredis}")

add_executable(driver driver.cpp with_hiredis.cpp)
target_compile_options(driver PRIVATE -Wall -Wextra -Werror)
target_compile_features(driver PRIVATE cxx_std_17)
target_link_libraries(driver PRIVATE redkit::redkit hiredis Threads::Threads)
