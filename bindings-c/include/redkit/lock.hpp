#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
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
  // The thread that holds it may take it again.
  std::optional<bool> reentrant{};
};

// Proof of holding a lock. It belongs to no thread. Its destructor releases the lock.
class [[nodiscard]] Guard {
 public:
  explicit Guard(redkit_guard* handle) noexcept : handle_(handle) {}
  Guard(Guard&&) noexcept = default;
  Guard& operator=(Guard other) noexcept {
    handle_.swap(other.handle_);
    watchers_.swap(other.watchers_);
    return *this;
  }
  ~Guard() {
    if (!watchers_.empty()) redkit_guard_release(handle_.get());
    for (auto& watcher : watchers_) watcher.get_id() == std::this_thread::get_id() ? watcher.detach() : watcher.join();
  }

  // A number that is larger with every grant of this lock.
  std::uint64_t fence() const noexcept { return redkit_guard_fence(handle_.get()); }
  // The fence of one of the lock's names.
  std::uint64_t fence(std::string_view name) const noexcept { return redkit_guard_fence_of(handle_.get(), detail::str(name)); }
  // False as soon as the lease can no longer be trusted. It costs no round trip.
  bool held() const noexcept { return redkit_guard_held(handle_.get()); }
  // Throws LockLost unless the lock is held.
  void check() const { detail::check(redkit_guard_check(handle_.get())); }
  // Unlike the destructor, throws LockLost if the lock was not held up to now.
  void release() const { detail::check(redkit_guard_release(handle_.get())); }

  // Has callback() run, on a thread of its own, if the lock is lost or already has been. The destructor
  // waits for it. It must not throw.
  template <class Callback>
  void on_lost(Callback callback) {
    watchers_.emplace_back([guard = handle_.get(), own = std::move(callback)]() mutable {
      // A watch that has failed can no longer vouch for the lock.
      bool lost = true;
      redkit_guard_wait_ended(guard, nullptr, &lost);
      if (lost) own();
    });
  }

  // Like Client::transaction, but it commits only while the lock is held.
  template <class Function>
  auto transaction(Function function, const TransactionOptions& options = {}) const {
    return detail::transact(redkit_guard_transaction, handle_.get(), function, options);
  }

  const redkit_guard* handle() const noexcept { return handle_.get(); }

 private:
  detail::Owned<redkit_guard, redkit_guard_free> handle_;
  std::vector<std::thread> watchers_;
};

// A named lock of any kind. Threads that share one Lock contend as any others do.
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
    // Only the thread tells its guard from those of other sharers, or of earlier holders that lost the lock.
    auto own = guards.find(std::this_thread::get_id());
    if (own == guards.end() && guards.size() == 1) own = guards.begin();
    if (own == guards.end()) return;
    const auto released = guards.extract(own);
    hold.unlock();
  }

  const redkit_lock* handle() const noexcept { return handle_.get(); }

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

// One writer or any number of readers, served in the order that they came. It meets SharedTimedLockable, for
// std::unique_lock and std::shared_lock.
class RwLock {
 public:
  RwLock(Lock read_side, Lock write_side) : read_(std::move(read_side)), write_(std::move(write_side)) {}

  // The lock that readers share.
  Lock read() const { return read_; }
  // The lock that a writer has alone.
  Lock write() const { return write_; }

  void lock() { write_.lock(); }
  bool try_lock() { return write_.try_lock(); }
  template <class Span>
  bool try_lock_for(const Span& wait) { return write_.try_lock_for(wait); }
  template <class Point>
  bool try_lock_until(const Point& end) { return write_.try_lock_until(end); }
  void unlock() noexcept { write_.unlock(); }

  void lock_shared() { read_.lock(); }
  bool try_lock_shared() { return read_.try_lock(); }
  template <class Span>
  bool try_lock_shared_for(const Span& wait) { return read_.try_lock_for(wait); }
  template <class Point>
  bool try_lock_shared_until(const Point& end) { return read_.try_lock_until(end); }
  void unlock_shared() noexcept { read_.unlock(); }

 private:
  Lock read_, write_;
};

namespace detail {

inline Options named(const LockOptions& options) {
  Options all;
  all.add("lease", options.lease).add("wait", options.wait).add("max_hold", options.max_hold);
  all.add("holder", options.holder).add("reentrant", options.reentrant);
  return all;
}

}  // namespace detail
}  // namespace redkit
