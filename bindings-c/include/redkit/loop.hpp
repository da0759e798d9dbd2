// Calls that do not block, for a program with an event loop of its own.

#pragma once

#include <exception>
#include <functional>
#include <unordered_map>
#include <variant>

#include "client.hpp"

namespace redkit {

// What a call came to. get() gives its value, or throws its error.
template <class T>
class Result {
 public:
  explicit Result(std::variant<T, std::exception_ptr> outcome) : outcome_(std::move(outcome)) {}

  explicit operator bool() const noexcept { return outcome_.index() == 0; }
  T get() {
    if (!*this) std::rethrow_exception(std::get<1>(outcome_));
    return std::move(std::get<0>(outcome_));
  }

 private:
  std::variant<T, std::exception_ptr> outcome_;
};

using Done = std::monostate;

// Starts calls, and runs each one's handler(Result<T>) from poll(). Only one thread at a time may use it.
class Loop {
 public:
  using Call = std::uint32_t;

  // wake() may be called on any thread. It must only arrange for the event loop to call poll().
  explicit Loop(std::function<void()> wake) : wake_(std::move(wake)) {
    const auto ring = [](void* context) noexcept { static_cast<Loop*>(context)->wake_(); };
    inbox_.reset(detail::get<redkit_inbox*>(redkit_inbox_new, +ring, static_cast<void*>(this)));
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  // Runs the handlers of the calls that have ended. If one throws, the rest wait for the next poll.
  void poll() try {
    for (redkit_completion done; redkit_inbox_next(inbox_.get(), &done);) handlers_.extract(done.call).mapped()(done);
  } catch (...) {
    wake_();
    throw;
  }

  // How many calls have yet to end.
  std::size_t pending() const noexcept { return handlers_.size(); }

  // Stops a call, whose handler then never runs.
  void cancel(Call call) {
    detail::check(redkit_inbox_cancel(inbox_.get(), call));
    handlers_.erase(call);
  }

  // Result<Reply>.
  template <class Handler>
  Call call(const Client& client, const Args& command, Handler handler) {
    const auto read = [](redkit_completion& done) { return detail::take(done.reply); };
    return start(read, std::move(handler), redkit_client_call_async, client.handle(), detail::Line{command}.get());
  }

  // Result<Guard>. Give the guard to release(), since destroying one that is held blocks.
  template <class Handler>
  Call acquire(const Lock& lock, std::optional<Duration> wait, Handler handler) {
    const auto read = [](redkit_completion& done) { return Guard{done.guard}; };
    return start(read, std::move(handler), redkit_lock_acquire_async, lock.handle(), detail::Millis{wait}.get());
  }

  // Result<Done>.
  template <class Handler>
  Call release(const Guard& guard, Handler handler) {
    return start(nothing, std::move(handler), redkit_guard_release_async, guard.handle());
  }

  // Result<bool>, once the guard no longer holds: true if the lock was lost.
  template <class Handler>
  Call ended(const Guard& guard, Handler handler) {
    const auto read = [](redkit_completion& done) { return done.lost; };
    return start(read, std::move(handler), redkit_guard_wait_ended_async, guard.handle());
  }

  // Result<std::string>, the message's id.
  template <class Handler>
  Call send(const Queue& queue, Body body, const SendOptions& options, Handler handler) {
    detail::Parcel parcel;
    parcel.add(body, options);
    const auto read = [](redkit_completion& done) { return std::string{done.id.text}; };
    return start(read, std::move(handler), redkit_queue_send_async, queue.handle(), parcel.items.data());
  }

  // Result<std::optional<Message>>, with nothing after `wait`.
  template <class Handler>
  Call receive(const Queue& queue, std::optional<Duration> wait, Handler handler) {
    const auto read = [](redkit_completion& done) { return done.message ? std::optional{Message{done.message}} : std::nullopt; };
    return start(read, std::move(handler), redkit_queue_receive_async, queue.handle(), detail::Millis{wait}.get());
  }

  // These four give a Result<Done>.
  template <class Handler>
  Call ack(const Message& message, Handler handler) {
    return settle(message, REDKIT_ACK, {}, {}, std::move(handler));
  }
  template <class Handler>
  Call rollback(const Message& message, Handler handler) {
    return settle(message, REDKIT_ROLLBACK, {}, {}, std::move(handler));
  }
  template <class Handler>
  Call retry(const Message& message, std::optional<Duration> delay, Handler handler) {
    return settle(message, REDKIT_RETRY, delay, {}, std::move(handler));
  }
  template <class Handler>
  Call dead_letter(const Message& message, std::string_view reason, Handler handler) {
    return settle(message, REDKIT_DEAD_LETTER, {}, reason, std::move(handler));
  }

 private:
  static Done nothing(redkit_completion&) { return {}; }

  template <class Handler>
  Call settle(const Message& message, std::uint32_t outcome, std::optional<Duration> delay, std::string_view reason, Handler handler) {
    return start(nothing, std::move(handler), redkit_message_settle_async, message.handle(), outcome,
                 detail::Millis{delay}.get(), detail::str(reason));
  }

  template <class Read, class Handler, class Function, class... Arguments>
  Call start(Read read, Handler handler, Function function, Arguments... arguments) {
    using Value = std::invoke_result_t<Read, redkit_completion&>;
    const auto started = detail::get<Call>(function, arguments..., inbox_.get());
    // Shared, since std::function must be able to copy it and a handler may own a guard.
    handlers_[started] = [read, own = std::make_shared<Handler>(std::move(handler))](redkit_completion& done) {
      const auto outcome = [&]() -> std::variant<Value, std::exception_ptr> {
        try {
          detail::check(done.code);
          return read(done);
        } catch (const Error&) {
          return std::current_exception();
        }
      };
      (*own)(Result<Value>{outcome()});
    };
    return started;
  }

  std::function<void()> wake_;
  std::unordered_map<Call, std::function<void(redkit_completion&)>> handlers_;
  detail::Owned<redkit_inbox, redkit_inbox_free> inbox_;
};

}  // namespace redkit
