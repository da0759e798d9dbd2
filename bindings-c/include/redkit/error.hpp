#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "reply.hpp"

namespace redkit {

// The base of redkit's errors. Each says what was being done, to which name, and why it failed.
class Error : public std::runtime_error {
 public:
  Error(redkit_code code, const redkit_error& details)
      : std::runtime_error(details.message),
        code_(code),
        server_code_(details.server_code),
        sent_(details.sent),
        replies_(std::make_shared<Reply>(detail::take(redkit_last_error_replies()))) {}

  redkit_code code() const noexcept { return code_; }
  // The first word of the server's error, such as WRONGTYPE.
  const std::string& server_code() const noexcept { return server_code_; }
  // How many of the first messages of a send_many, or items of a bulk_load, went in.
  std::size_t sent() const noexcept { return sent_; }
  // For a pipeline or a transaction applied in part: a reply, or an error, for every command.
  const std::vector<Reply>& replies() const noexcept { return replies_->items; }

 private:
  redkit_code code_;
  std::string server_code_;
  std::size_t sent_;
  std::shared_ptr<const Reply> replies_;
};

// One class for each code. redkit.h says what they mean.
template <redkit_code Code>
struct ErrorOf : Error {
  explicit ErrorOf(const redkit_error& details) : Error(Code, details) {}
};

using LockTimeout = ErrorOf<REDKIT_LOCK_TIMEOUT>;
using LockLost = ErrorOf<REDKIT_LOCK_LOST>;
using Unavailable = ErrorOf<REDKIT_UNAVAILABLE>;
using OutcomeUnknown = ErrorOf<REDKIT_OUTCOME_UNKNOWN>;
using AuthError = ErrorOf<REDKIT_AUTH_ERROR>;
using ServerError = ErrorOf<REDKIT_SERVER_ERROR>;
using Conflict = ErrorOf<REDKIT_CONFLICT>;
using QueueFull = ErrorOf<REDKIT_QUEUE_FULL>;
using UnsafeServer = ErrorOf<REDKIT_UNSAFE_SERVER>;
using InvalidArgument = ErrorOf<REDKIT_INVALID_ARGUMENT>;
using Closed = ErrorOf<REDKIT_CLOSED>;
using Internal = ErrorOf<REDKIT_INTERNAL>;
using Cancelled = ErrorOf<REDKIT_CANCELLED>;

namespace detail {

template <int Code = REDKIT_CANCELLED>
[[noreturn]] void raise(redkit_code code) {
  if constexpr (Code > REDKIT_LOCK_TIMEOUT) {
    if (code != Code) raise<Code - 1>(code);
  }
  throw ErrorOf<static_cast<redkit_code>(Code)>(redkit_last_error());
}

inline void check(redkit_code code) {
  if (code != REDKIT_OK) raise(code);
}

// Calls a C function whose last parameter is its result.
template <class Result, class Function, class... Args>
Result get(Function function, Args... args) {
  Result out{};
  check(function(args..., &out));
  return out;
}

}  // namespace detail
}  // namespace redkit
