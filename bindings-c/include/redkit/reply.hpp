#pragma once

#include <charconv>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../redkit.h"

namespace redkit {

// What the server answered.
struct Reply {
  redkit_reply_type type = REDKIT_REPLY_NIL;
  // For an error inside an array: its kind.
  redkit_code code = REDKIT_OK;
  std::int64_t integer = 0;
  // A string, or the text of an error.
  std::string text;
  std::vector<Reply> items;

  bool is_nil() const noexcept { return type == REDKIT_REPLY_NIL; }

  // Moves it into one of the types that typed commands return. It throws std::invalid_argument for
  // a number if it is none.
  template <class T>
  T as() &&;
};

namespace detail {

inline Reply copy_of(const redkit_value& value) {
  Reply reply{value.value_type, value.code, value.integer, {value.text.data, value.text.size}, {}};
  if (value.value_type == REDKIT_REPLY_ARRAY) {
    const auto size = static_cast<std::size_t>(std::exchange(reply.integer, 0));
    reply.items.reserve(size);
    for (std::size_t i = 0; i < size; ++i) reply.items.push_back(copy_of(redkit_value_item(&value, i)));
  }
  return reply;
}

inline Reply take(redkit_reply* handle) {
  const std::unique_ptr<redkit_reply, void (*)(redkit_reply*)> owned{handle, redkit_reply_free};
  return copy_of(redkit_reply_value(handle));
}

template <class T, template <class...> class Template>
inline constexpr bool is = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool is<Template<Parts...>, Template> = true;

template <class Pair>
Pair pair_at(std::vector<Reply>& items, std::size_t first) {
  return {std::move(items.at(first)).as<std::remove_const_t<typename Pair::first_type>>(),
          std::move(items.at(first + 1)).as<typename Pair::second_type>()};
}

}  // namespace detail

template <class T>
T Reply::as() && {
  if constexpr (std::is_void_v<T>) {
    return;
  } else if constexpr (std::is_same_v<T, Reply>) {
    return std::move(*this);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return std::move(text);
  } else if constexpr (std::is_same_v<T, bool>) {
    return integer != 0 || type == REDKIT_REPLY_STRING;
  } else if constexpr (std::is_arithmetic_v<T>) {
    auto number = static_cast<T>(integer);
    const char* const end = text.data() + text.size();
    const auto read = std::from_chars(text.data(), end, number);
    if (type != REDKIT_REPLY_INT && (read.ec != std::errc{} || read.ptr != end)) {
      throw std::invalid_argument("the reply is not a number of that type");
    }
    return number;
  } else if constexpr (detail::is<T, std::optional>) {
    return is_nil() ? T{} : T{std::move(*this).as<typename T::value_type>()};
  } else if constexpr (detail::is<T, std::pair>) {
    return detail::pair_at<T>(items, 0);
  } else {
    using Item = typename T::value_type;
    T all;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if constexpr (detail::is<Item, std::pair>) {
        all.insert(all.end(), detail::pair_at<Item>(items, i++));
      } else {
        all.insert(all.end(), std::move(items[i]).as<Item>());
      }
    }
    return all;
  }
}

}  // namespace redkit
