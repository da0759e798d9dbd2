// Messages to send.

#pragma once

#include <cstdint>

#include "values.hpp"

namespace redkit {

// What a body is. It arrives as the same kind in every language.
enum class Kind : std::uint8_t { bytes = REDKIT_KIND_BYTES, text = REDKIT_KIND_TEXT, json = REDKIT_KIND_JSON };

// A view of a body to send. A string is text, and must be UTF-8; see `bytes` and `json` for the rest.
struct Body {
  Body(Kind body_kind, std::string_view body_data) : kind(body_kind), data(body_data) {}
  template <class Text, class = std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>>>
  Body(const Text& text) : Body(Kind::text, text) {}

  Kind kind;
  std::string_view data;
};

inline Body bytes(std::string_view data) { return {Kind::bytes, data}; }
inline Body bytes(const void* data, std::size_t size) { return bytes({static_cast<const char*>(data), size}); }
// JSON that is already serialised. Its syntax is checked.
inline Body json(std::string_view text) { return {Kind::json, text}; }

// What is left empty has its default.
struct SendOptions {
  std::optional<Duration> delay{};
  // Deliver it no sooner than this, by the server's clock.
  std::optional<Time> at{};
  // From 0, the default, to 9. Higher goes first.
  std::optional<int> priority{};
  // One group's messages run one at a time, in the order they were sent.
  std::optional<std::string> group{};
  // While a message with this key is waiting or running, another send returns that one's id.
  std::optional<std::string> dedupe_key{};
  // The key also holds for this long after the send, even if the message is done.
  std::optional<Duration> dedupe_window{};
  Headers headers{};
  // How long to wait for room in a full queue before QueueFull. Default: not at all.
  std::optional<Duration> wait{};
};

// A message with options of its own, for send_many.
struct Outgoing {
  Outgoing(Body body, SendOptions send_options)
      : kind(body.kind), data(body.data), options(std::move(send_options)) {}

  Kind kind;
  std::string data;
  SendOptions options;
};

namespace detail {

// Messages as C takes them. It points into what it is given.
class Parcel {
 public:
  void add(Body body) { items.push_back({str(body.data), static_cast<std::uint8_t>(body.kind), {}}); }
  void add(const Outgoing& message) { add({message.kind, message.data}, message.options); }
  void add(Body body, const SendOptions& options) {
    add(body);
    items.back().options = options_.emplace_back()
                               .add("delay", options.delay)
                               .add("at", options.at)
                               .add("priority", options.priority)
                               .add("group", options.group)
                               .add("dedupe_key", options.dedupe_key)
                               .add("dedupe_window", options.dedupe_window)
                               .add("headers", options.headers)
                               .add("wait", options.wait)
                               .get();
  }

  std::vector<redkit_outgoing> items;

 private:
  std::list<Options> options_;
};

}  // namespace detail

}  // namespace redkit
