#pragma once

#include "commands.hpp"
#include "outgoing.hpp"

namespace redkit {

// What is left empty has its default.
struct TransactionOptions {
  // How often the function may run before Conflict. Default: 1000.
  std::optional<int> max_attempts{};
  // No attempt starts after this long. Default: 30 s.
  std::optional<Duration> timeout{};
};

// A transaction's reads. Every key that they touch is watched.
class Reads : public Commands<Reads> {
 public:
  explicit Reads(const redkit_transaction* handle) noexcept : handle_(handle) {}
  Reads(const Reads&) = delete;

 private:
  friend Commands;

  template <class Result>
  Result command(const detail::Line& line) const {
    return detail::take(detail::get<redkit_reply*>(redkit_transaction_read, handle_, line.get())).as<Result>();
  }

  const redkit_transaction* handle_;
};

// A transaction's writes. They are sent when its function returns, and its reads do not see them.
class Writes : public Commands<Writes> {
 public:
  explicit Writes(const redkit_transaction* handle) noexcept : handle_(handle) {}
  Writes(const Writes&) = delete;

  // Adds a message that is sent if, and only if, the transaction commits.
  template <class Queue>
  const Writes& send(const Queue& queue, Body body, const SendOptions& options = {}) const {
    detail::Parcel parcel;
    parcel.add(body, options);
    detail::check(redkit_transaction_send(handle_, queue.handle(), parcel.items.data()));
    return *this;
  }

 private:
  friend Commands;

  template <class Result>
  const Writes& command(const detail::Line& line) const {
    detail::check(redkit_transaction_write(handle_, line.get()));
    return *this;
  }

  const redkit_transaction* handle_;
};

namespace detail {

template <class Start, class Owner, class Function>
auto transact(Start start, Owner* owner, Function& function, const TransactionOptions& options) {
  Options named;
  named.add("max_attempts", options.max_attempts).add("timeout", options.timeout);
  const Owned<redkit_transaction, redkit_transaction_free> handle{get<redkit_transaction*>(start, owner, named.get())};
  Reads read{handle.get()};
  Writes write{handle.get()};
  const auto stands = [&](bool succeeded) { return get<bool>(redkit_transaction_conclude, handle.get(), succeeded); };
  for (;;) {
    bool returned = false;
    try {
      if constexpr (std::is_void_v<decltype(function(read, write))>) {
        function(read, write);
        returned = true;
        if (stands(true)) return;
      } else {
        auto result = function(read, write);
        returned = true;
        if (stands(true)) return result;
      }
    } catch (...) {
      if (returned || stands(false)) throw;
    }
  }
}

}  // namespace detail
}  // namespace redkit
