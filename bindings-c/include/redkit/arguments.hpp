// Commands' arguments. They are views, for passing to a call and not for keeping.

#pragma once

#include <array>
#include <charconv>
#include <initializer_list>

#include "values.hpp"

namespace redkit {

// Text, bytes or a number.
class Arg {
  template <class T>
  static constexpr bool is_number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && !std::is_same_v<T, char>;

 public:
  template <class Text, std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>, int> = 0>
  Arg(const Text& text) : view_(detail::str(text)) {}
  template <class Number, std::enable_if_t<is_number<Number>, int> = 0>
  Arg(Number number) {
    char* const first = digits_.data();
    view_.size = static_cast<std::size_t>(std::to_chars(first, first + digits_.size(), number).ptr - first);
  }

  redkit_str get() const noexcept { return {view_.data ? view_.data : digits_.data(), view_.size}; }

 private:
  redkit_str view_{};
  std::array<char, 32> digits_{};
};

namespace detail {

// A braced list or a container of what converts to `Item`.
template <class Item>
struct ListOf {
  ListOf() = default;
  ListOf(std::initializer_list<Item> list) : items(list) {}
  template <class Range, class Element = decltype(*std::begin(std::declval<const Range&>())),
            std::enable_if_t<std::is_constructible_v<Item, Element> && std::is_reference_v<Element>, int> = 0>
  ListOf(const Range& range) : items(std::begin(range), std::end(range)) {}

  std::vector<Item> items;
};

}  // namespace detail

// One argument or several.
struct Args : detail::ListOf<Arg> {
  using ListOf::ListOf;
  Args() = default;
  template <class One, std::enable_if_t<std::is_constructible_v<Arg, const One&>, char> = 0>
  Args(const One& one) : ListOf{Arg{one}} {}
};
using Pairs = detail::ListOf<std::pair<Arg, Arg>>;
// Members with their scores.
using Scores = Pairs;

namespace detail {

struct ScoresFirst {
  const Scores& scores;
};

// A command as C takes it. It points into what it is given.
class Line {
 public:
  template <class... Parts>
  explicit Line(const Parts&... parts) {
    items_.reserve(8);
    (add(parts), ...);
  }

  redkit_args get() const noexcept { return {items_.data(), items_.size()}; }

 private:
  void add(const Arg& arg) { items_.push_back(arg.get()); }
  void add(const Args& args) {
    for (const auto& arg : args.items) add(arg);
  }
  void add(const Pairs& pairs) {
    for (const auto& [first, second] : pairs.items) add(first), add(second);
  }
  void add(const ScoresFirst& reversed) {
    for (const auto& [member, score] : reversed.scores.items) add(score), add(member);
  }

  std::vector<redkit_str> items_;
};

}  // namespace detail
}  // namespace redkit
