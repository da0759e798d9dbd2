#pragma once

#include <csignal>
#include <exception>
#include <initializer_list>
#include <thread>

#include "message.hpp"
#include "monitor.hpp"

namespace redkit {
namespace detail {

// Fires a token on SIGINT or SIGTERM, unless the program handles or ignores that signal itself.
class Termination {
 public:
  Termination() {
    (void)token();
    for (const int number : {SIGINT, SIGTERM}) {
      if (has_default_action(number)) {
        taken_.push_back(number);
        std::signal(number, fire);
      }
    }
  }
  Termination(const Termination&) = delete;
  Termination& operator=(const Termination&) = delete;
  ~Termination() {
    for (const int number : taken_) std::signal(number, SIG_DFL);
  }

  static const CancelToken& token() {
    static const CancelToken fired;
    return fired;
  }

 private:
  static void fire(int number) {
    // A second signal does what it always did, for an operator who will not wait.
    std::signal(number, SIG_DFL);
    token().cancel();
  }

  static bool has_default_action([[maybe_unused]] int number) {
#ifdef _WIN32
    return true;
#else
    struct sigaction current {};
    return sigaction(number, nullptr, &current) == 0 && current.sa_handler == SIG_DFL;
#endif
  }

  std::vector<int> taken_;
};

template <class Handle>
void run_lane(redkit_lane* lane, Handle& handle) {
  const auto finish = [&](redkit_outcome outcome, std::optional<Duration> delay, std::string_view reason) {
    redkit_lane_finish(lane, outcome, Millis{delay}.get(), str(reason));
  };
  while (const std::size_t count = redkit_lane_next(lane)) {
    try {
      handle(lane, count);
      finish(REDKIT_ACK, {}, {});
    } catch (const Rollback&) {
      finish(REDKIT_ROLLBACK, {}, {});
    } catch (const Retry& retry) {
      finish(REDKIT_RETRY, retry.delay, {});
    } catch (const DeadLetter& dead) {
      finish(REDKIT_DEAD_LETTER, {}, dead.reason);
    } catch (const std::exception& error) {
      finish(REDKIT_FAIL, {}, error.what());
    } catch (...) {
      finish(REDKIT_FAIL, {}, "an exception that is not a std::exception");
    }
  }
}

}  // namespace detail

// Runs a handler on threads of its own. Its destructor stops it and waits for those threads.
class [[nodiscard]] Worker {
 public:
  template <class Handle>
  Worker(redkit_worker* handle, Handle handler) : Worker(handle) {
    const auto shared = std::make_shared<Handle>(std::move(handler));
    while (detail::Owned<redkit_lane, redkit_lane_free> lane{redkit_worker_lane(handle)}) {
      threads_.emplace_back([shared, own = std::move(lane)] { detail::run_lane(own.get(), *shared); });
    }
  }
  Worker(Worker&&) noexcept = default;
  Worker& operator=(Worker other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(threads_, other.threads_);
    return *this;
  }
  ~Worker() {
    if (handle_) redkit_worker_stop(handle_.get(), nullptr);
    for (auto& thread : threads_) {
      thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
    }
  }

  // Finishes what has started and gives back the rest, with no attempt spent. After `timeout`,
  // 25 s by default, running messages stop being held and go back too. Called from a handler, it
  // returns at once.
  void stop(std::optional<Duration> timeout = {}) const {
    detail::check(redkit_worker_stop(handle_.get(), detail::Millis{timeout}.get()));
  }

  // How it is getting on, for a health check. It costs no round trip.
  Health health() const {
    const auto now = detail::get<redkit_health>(redkit_worker_health, handle_.get());
    return {static_cast<WorkerState>(now.state), now.busy, std::chrono::milliseconds{now.longest},
            now.error == REDKIT_OK ? "" : redkit_last_error().message};
  }

  // Waits until it has stopped, and stops it when the token is fired.
  void wait(const CancelToken& cancel) const {
    const auto code = redkit_worker_wait(handle_.get(), cancel.handle());
    code == REDKIT_CANCELLED ? stop() : detail::check(code);
  }

  // Waits until it has stopped. Meanwhile Ctrl-C and SIGTERM stop it cleanly.
  void wait() const {
    const detail::Termination termination;
    wait(detail::Termination::token());
  }

 private:
  // Delegating to this has the destructor run if a thread cannot be started.
  explicit Worker(redkit_worker* handle) noexcept : handle_(handle) {}

  detail::Owned<redkit_worker, redkit_worker_free> handle_;
  std::vector<std::thread> threads_;
};

}  // namespace redkit
