#pragma once

#include <cstdint>

#include "arguments.hpp"

namespace redkit {

// A rate limiter's answer, which is true if the call may go ahead.
struct [[nodiscard]] Admission {
  bool allowed;
  // If it is not allowed: how soon it could be.
  Duration retry_after;
  // How many more units the key could spend now.
  std::uint64_t remaining;

  explicit operator bool() const noexcept { return allowed; }
};

// In any stretch of time, it admits for each key at most the burst and what the rate adds.
class RateLimiter {
 public:
  explicit RateLimiter(redkit_limiter* handle) : handle_(handle, redkit_limiter_free) {}

  // Spends `cost` of a key's units if it has them now.
  Admission try_acquire(const Arg& key = "", std::size_t cost = 1) const {
    const auto answer = detail::get<redkit_admission>(redkit_limiter_try_acquire, handle_.get(), key.get(), cost);
    return {answer.allowed, Duration{answer.retry_after}, answer.remaining};
  }

  // Waits for its turn. It throws LockTimeout as soon as that is known to be past `wait`.
  void acquire(const Arg& key = "", std::size_t cost = 1, std::optional<Duration> wait = {}, detail::Cancel cancel = {}) const {
    detail::check(redkit_limiter_acquire(handle_.get(), key.get(), cost, detail::Millis{wait}.get(), cancel.handle));
  }

 private:
  std::shared_ptr<redkit_limiter> handle_;
};

}  // namespace redkit
