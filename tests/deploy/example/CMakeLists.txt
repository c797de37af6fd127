cmake_minimum_required(VERSION 4.4)
project(example C)

find_package(rgraph 0.1 REQUIRED) # or any later 0.x
add_executable(example example.c)
target_link_libraries(example PRIVATE rgraph::rgraph)
