#pragma once

#include <cstdint>

#include "transaction.hpp"

namespace redkit {

// Thrown by a handler: back to the head of the queue. No attempt is spent.
struct Rollback {};
// Thrown by a handler: again after `delay`, or the queue's backoff. An attempt is spent.
struct Retry {
  std::optional<Duration> delay{};
};
// Thrown by a handler: to the dead letters now.
struct DeadLetter {
  std::string reason{};
};

namespace detail {

inline Headers headers_of(const redkit_content& content) {
  Headers headers;
  for (std::size_t i = 0; i < content.header_texts; i += 2) {
    headers.emplace(view(content.headers[i]), view(content.headers[i + 1]));
  }
  return headers;
}

}  // namespace detail

// One delivery of a message. Settling one that is no longer held throws LockLost. A received one
// that is destroyed unsettled returns to the queue.
class Message {
 public:
  explicit Message(redkit_message* handle) noexcept : handle_(handle) {}

  // Valid as long as the message.
  std::string_view data() const noexcept { return detail::view(content().data); }
  Kind kind() const noexcept { return Kind{content().kind}; }
  std::string id() const { return redkit_message_id(handle_.get()).text; }
  // Which attempt this is, from 1.
  std::uint32_t attempt() const noexcept { return content().attempts + 1; }
  std::uint32_t rollbacks() const noexcept { return redkit_message_rollbacks(handle_.get()); }
  // Empty if it has none.
  std::string_view group() const noexcept { return detail::view(content().group); }
  Headers headers() const { return detail::headers_of(content()); }
  // False once it is settled, or its handler should give up: it will be delivered again.
  bool held() const noexcept { return redkit_message_held(handle_.get()); }

  void ack() const { settle(REDKIT_ACK); }
  void rollback() const { settle(REDKIT_ROLLBACK); }
  void retry(std::optional<Duration> delay = {}) const { settle(REDKIT_RETRY, delay); }
  void dead_letter(std::string_view reason = {}) const { settle(REDKIT_DEAD_LETTER, {}, reason); }

  // Like Client::transaction, but it acks in the same commit, so its writes apply once.
  template <class Function>
  auto transaction(Function function, const TransactionOptions& options = {}) const {
    return detail::transact(redkit_message_transaction, handle_.get(), function, options);
  }

  const redkit_message* handle() const noexcept { return handle_.get(); }

 private:
  redkit_content content() const noexcept { return redkit_message_content(handle_.get()); }
  void settle(redkit_outcome outcome, std::optional<Duration> delay = {}, std::string_view reason = {}) const {
    detail::check(redkit_message_settle(handle_.get(), outcome, detail::Millis{delay}.get(), detail::str(reason)));
  }

  detail::Owned<redkit_message, redkit_message_free> handle_;
};

// A copy of a message that is waiting or dead. The last three fields are for dead ones.
struct Snapshot {
  std::string id;
  std::string data;
  Kind kind;
  std::uint32_t attempts;
  int priority;
  std::string group;
  Headers headers;
  Time sent_at;
  Time died_at;
  std::string error;
  // Pass it to dead_letters as `after`, for the next page.
  std::string cursor;
};

namespace detail {

inline std::vector<Snapshot> take(redkit_page* page) {
  const Owned<redkit_page, redkit_page_free> owned{page};
  const auto text = [](redkit_str value) { return std::string{view(value)}; };
  const auto time = [](std::uint64_t millis) { return Time{std::chrono::milliseconds{millis}}; };
  std::vector<Snapshot> all;
  for (redkit_snapshot item; redkit_page_item(page, all.size(), &item);) {
    const auto& content = item.content;
    all.push_back({item.id.text, text(content.data), Kind{content.kind}, content.attempts, item.priority,
                   text(content.group), headers_of(content), time(item.sent_at), time(item.died_at),
                   text(item.error), text(item.cursor)});
  }
  return all;
}

}  // namespace detail
}  // namespace redkit
