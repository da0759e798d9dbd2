// Just enough of a test runner: `cases NAME` runs one case.

#pragma once

#include <cstdlib>
#include <iostream>
#include <map>
#include <redkit.hpp>

using namespace std::chrono_literals;

inline std::map<std::string, void (*)(redkit::Client&)> cases;

#define TEST(name)                                                \
  static void name(redkit::Client&);                              \
  static const bool name##_listed = cases.emplace(#name, name).second; \
  static void name([[maybe_unused]] redkit::Client& client)

#define CHECK(...)                                                        \
  do {                                                                    \
    if (!(__VA_ARGS__)) {                                                 \
      std::cerr << __FILE__ << ':' << __LINE__ << ": " #__VA_ARGS__ "\n"; \
      std::_Exit(1);                                                      \
    }                                                                     \
  } while (false)

template <class Expected, class Call>
bool throws(std::string_view saying, Call call) {
  try {
    (void)call();
  } catch (const Expected& error) {
    return std::string_view{error.what()}.find(saying) != std::string_view::npos;
  }
  return false;
}

template <class Condition>
bool eventually(Condition condition) {
  for (int tries = 0; tries < 6000 && !condition(); ++tries) std::this_thread::sleep_for(5ms);
  return condition();
}

inline bool has(const redkit::Queue& queue, std::uint64_t ready, std::uint64_t delayed, std::uint64_t dead) {
  const auto stats = queue.stats();
  return stats.ready == ready && stats.active == 0 && stats.delayed == delayed && stats.dead == dead;
}
