cmake_minimum_required(VERSION 3.16)
project(redkit_bench CXX)

find_package(redkit REQUIRED)
find_package(Threads REQUIRED)

add_executable(driver driver.cpp)
target_compile_features(driver PRIVATE cxx_std_17)
target_link_libraries(driver PRIVATE redkit::redkit Threads::Threads)
