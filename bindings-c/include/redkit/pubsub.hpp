#pragma once

#include "values.hpp"

namespace redkit {

// What a subscriber hears.
struct Event {
  // No message: some may have been missed here, and the subscription is in place again.
  bool gap = false;
  std::string channel;
  std::string data;
  // The pattern that the channel matched, or empty.
  std::string pattern;
};

// Messages from channels. It subscribes again after a reconnect. Its destructor unsubscribes.
class Subscription {
 public:
  explicit Subscription(redkit_subscription* handle) noexcept : handle_(handle) {}

  // The next event, or nothing after `wait`. It throws Unavailable during a long outage.
  std::optional<Event> receive(std::optional<Duration> wait = {}, detail::Cancel cancel = {}) const {
    auto reply = detail::take(detail::get<redkit_reply*>(redkit_subscription_receive, handle_.get(), detail::Millis{wait}.get(), cancel.handle));
    if (reply.is_nil()) return std::nullopt;
    const bool gap = reply.items.empty();
    auto& parts = reply.items;
    parts.resize(3);
    return Event{gap, std::move(parts[0].text), std::move(parts[1].text), std::move(parts[2].text)};
  }

 private:
  detail::Owned<redkit_subscription, redkit_subscription_free> handle_;
};

}  // namespace redkit
