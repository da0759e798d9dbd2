#pragma once

#include <cstdint>

#include "values.hpp"

namespace redkit {

// What the server answered.
struct Reply {
  redkit_reply_type type = REDKIT_REPLY_NIL;
  std::int64_t integer = 0;
  // A string, or the text of an error inside an array.
  std::string text;
  std::vector<Reply> items;

  bool is_nil() const noexcept { return type == REDKIT_REPLY_NIL; }
};

namespace detail {

inline Reply copy_of(const redkit_value& value) {
  Reply reply{value.value_type, value.integer, std::string(view(value.text)), {}};
  if (value.value_type == REDKIT_REPLY_ARRAY) {
    const auto size = static_cast<std::size_t>(std::exchange(reply.integer, 0));
    reply.items.reserve(size);
    for (std::size_t i = 0; i < size; ++i) reply.items.push_back(copy_of(redkit_value_item(&value, i)));
  }
  return reply;
}

inline Reply take(redkit_reply* handle) {
  const Owned<redkit_reply, redkit_reply_free> owned{handle};
  return copy_of(redkit_reply_value(handle));
}

}  // namespace detail
}  // namespace redkit
