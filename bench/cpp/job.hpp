#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

struct Job {
  std::string name;
  std::size_t count;
  std::size_t width;
  std::string body;

  std::string key(std::size_t number) const { return name + ':' + std::to_string(number); }
};

template <class Work>
double timed(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline void expect(const char* what, std::size_t actual, std::size_t expected) {
  if (actual != expected) {
    throw std::runtime_error(std::to_string(actual) + " " + what + ", not " +
                             std::to_string(expected));
  }
}

double with_hiredis(const std::string& work, const std::string& url, const Job& job);
