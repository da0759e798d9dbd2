cmake_minimum_required(VERSION 3.16)
project(redkit_examples CXX)

find_package(redkit REQUIRED)
link_libraries(redkit::redkit)
add_compile_options(-Wall -Wextra -Werror)

add_executable(quickstart quickstart.cpp)
add_executable(bulk_load bulk_load.cpp)
add_executable(transfer transfer.cpp)
add_executable(red_packet ../red-packet/worker.cpp)
add_executable(leader leader.cpp)

find_path(BOOST_HEADERS boost/asio.hpp HINTS "${CMAKE_CURRENT_SOURCE_DIR}/../../.tools/include" REQUIRED)
add_executable(asio asio.cpp)
target_include_directories(asio SYSTEM PRIVATE "${BOOST_HEADERS}")
