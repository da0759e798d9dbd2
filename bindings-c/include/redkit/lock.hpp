#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <thread>

#include "transaction.hpp"

namespace redkit {

// What is left empty has its default.
struct LockOptions {
  // How long the lock outlives a holder that dies. A live one renews it. Default: 30 s.
  std::optional<Duration> lease{};
  // How long to wait before LockTimeout. Default: until it is won.
  std::optional<Duration> wait{};
  // The lock is lost after this long, even by a live holder.
  std::optional<Duration> max_hold{};
  // A label for operators.
  std::optional<std::string> holder{};
};

// Proof of holding a lock. It belongs to no thread. Its destructor releases the lock.
class [[nodiscard]] Guard {
 public:
  explicit Guard(redkit_guard* handle) noexcept : handle_(handle) {}

  // A number that is larger with every grant of this lock.
  std::uint64_t fence() const noexcept { return redkit_guard_fence(handle_.get()); }
  // False as soon as the lease can no longer be trusted. It costs no round trip.
  bool held() const noexcept { return redkit_guard_held(handle_.get()); }
  // Throws LockLost unless the lock is held.
  void check() const { detail::check(redkit_guard_check(handle_.get())); }
  // Unlike the destructor, throws LockLost if the lock was not held up to now.
  void release() const { detail::check(redkit_guard_release(handle_.get())); }

  // Like Client::transaction, but it commits only while the lock is held.
  template <class Function>
  auto transaction(Function function, const TransactionOptions& options = {}) const {
    return detail::transact(redkit_guard_transaction, handle_.get(), function, options);
  }

 private:
  detail::Owned<redkit_guard, redkit_guard_free> handle_;
};

// A named mutex. Threads that share one Lock exclude each other; it is not re-entrant.
class Lock {
 public:
  explicit Lock(redkit_lock* handle) : handle_(handle, redkit_lock_free) {}

  // Waits in line, and throws LockTimeout after `wait`.
  Guard acquire(std::optional<Duration> wait = {}, detail::Cancel cancel = {}) const {
    return Guard{detail::get<redkit_guard*>(redkit_lock_acquire, handle_.get(), detail::Millis{wait}.get(), cancel.handle)};
  }
  Guard acquire(const CancelToken& cancel) const { return acquire(std::nullopt, cancel); }

  // Takes the lock if it is free and nobody is waiting, or becomes so within `wait`.
  std::optional<Guard> try_acquire(Duration wait = {}) const {
    redkit_guard* guard = nullptr;
    const auto code = redkit_lock_acquire(handle_.get(), detail::Millis{wait}.get(), nullptr, &guard);
    if (code == REDKIT_LOCK_TIMEOUT) return std::nullopt;
    detail::check(code);
    return Guard{guard};
  }

  // TimedLockable, for std::unique_lock and its kin. These cannot show a fence or a loss.
  void lock() { keep(acquire()); }
  bool try_lock() { return keep(try_acquire()); }
  template <class Rep, class Period>
  bool try_lock_for(const std::chrono::duration<Rep, Period>& wait) {
    return keep(try_acquire((std::max)(Duration{wait}, Duration{})));
  }
  template <class Clock, class Ticks>
  bool try_lock_until(const std::chrono::time_point<Clock, Ticks>& end) {
    return try_lock_for(Duration{end.time_since_epoch()} - Duration{Clock::now().time_since_epoch()});
  }
  void unlock() noexcept {
    std::unique_lock hold{kept_->mutex};
    auto& guards = kept_->guards;
    // There are several only if earlier threads lost the lock.
    auto own = guards.find(std::this_thread::get_id());
    if (own == guards.end() && guards.size() == 1) own = guards.begin();
    if (own == guards.end()) return;
    const auto released = guards.extract(own);
    hold.unlock();
  }

 private:
  struct Kept {
    std::mutex mutex;
    std::multimap<std::thread::id, Guard> guards;
  };

  bool keep(std::optional<Guard> guard) {
    const std::lock_guard hold{kept_->mutex};
    if (guard) kept_->guards.emplace(std::this_thread::get_id(), std::move(*guard));
    return guard.has_value();
  }

  std::shared_ptr<redkit_lock> handle_;
  std::shared_ptr<Kept> kept_ = std::make_shared<Kept>();
};

}  // namespace redkit
