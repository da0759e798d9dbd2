#pragma once

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>

struct Job {
  std::string name;
  std::size_t count;
  std::size_t width;
  std::string body;

  std::string key(std::size_t number) const { return name + ':' + std::to_string(number); }
};

inline void mark() {
  std::cout << "mark" << std::endl;
  std::cin.get();
}

template <class Work>
double timed(Work work) {
  mark();
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  mark();
  return elapsed.count();
}

inline void expect(const char* what, std::size_t actual, std::size_t expected) {
  if (actual != expected) {
    throw std::runtime_error(std::to_string(actual) + " " + what + ", not " +
                             std::to_string(expected));
  }
}

double with_hiredis(const std::string& work, const std::string& url, const Job& job);
