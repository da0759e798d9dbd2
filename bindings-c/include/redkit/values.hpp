// Durations, options and handles, as they cross into C.

#pragma once

#include <chrono>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "error.hpp"

namespace redkit {

// Any std::chrono duration converts to it.
using Duration = std::chrono::duration<double, std::milli>;
using Time = std::chrono::system_clock::time_point;
using Headers = std::map<std::string, std::string>;

// Once fired, it ends every call that is given it within 50 ms, with Cancelled. Copies are the
// same token.
class CancelToken {
 public:
  // Safe to call from a signal handler.
  void cancel() const noexcept { redkit_cancel_fire(handle_.get()); }
  const redkit_cancel* handle() const noexcept { return handle_.get(); }

 private:
  std::shared_ptr<redkit_cancel> handle_{redkit_cancel_new(), redkit_cancel_free};
};

namespace detail {

// A parameter that takes a CancelToken, or nothing.
struct Cancel {
  Cancel() = default;
  Cancel(const CancelToken& token) : handle(token.handle()) {}
  const redkit_cancel* handle = nullptr;
};

template <auto Free>
struct Deleter {
  template <class T>
  void operator()(T* handle) const noexcept {
    Free(handle);
  }
};

template <class T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

inline redkit_str str(std::string_view text) { return {text.data() ? text.data() : "", text.size()}; }
inline std::string_view view(redkit_str text) { return {text.data, text.size}; }

// A duration for a parameter where null means the default.
class Millis {
 public:
  explicit Millis(std::optional<Duration> duration)
      : value_(duration ? duration->count() : 0), given_(duration.has_value()) {}
  const double* get() const noexcept { return given_ ? &value_ : nullptr; }

 private:
  double value_;
  bool given_;
};

// Lists options by name. It points into the values that it is given.
class Options {
 public:
  template <class T>
  Options& add(const char* name, const std::optional<T>& value) {
    if (value) put(name, *value);
    return *this;
  }

  Options& add(const char* name, const Headers& headers) {
    if (headers.empty()) return *this;
    auto& texts = texts_.emplace_back();
    for (const auto& [key, value] : headers) texts.insert(texts.end(), {str(key), str(value)});
    items_.push_back({name, REDKIT_PAIRS, 0, texts.data(), texts.size()});
    return *this;
  }

  redkit_options get() const noexcept { return {items_.data(), items_.size()}; }

 private:
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void put(const char* name, Number number) {
    const auto type = std::is_same_v<Number, bool> ? REDKIT_FLAG : REDKIT_NUMBER;
    items_.push_back({name, type, static_cast<double>(number), nullptr, 0});
  }
  void put(const char* name, Duration duration) { put(name, duration.count()); }
  void put(const char* name, Time time) { put(name, Duration{time.time_since_epoch()}); }
  void put(const char* name, const std::string& text) {
    items_.push_back({name, REDKIT_TEXT, 0, texts_.emplace_back(1, str(text)).data(), 1});
  }

  std::vector<redkit_option> items_;
  std::list<std::vector<redkit_str>> texts_;
};

}  // namespace detail
}  // namespace redkit
