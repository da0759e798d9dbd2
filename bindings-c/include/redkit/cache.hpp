#pragma once

#include "bloom.hpp"
#include "outgoing.hpp"

namespace redkit {

// What is left empty has its default.
struct CacheOptions {
  // The longest that a value counts as fresh. Default: 5 minutes.
  std::optional<Duration> ttl{};
  // Each value's time is cut by up to this part, at random. Default: 0.1.
  std::optional<double> jitter{};
  // For this long after its time, others get a value while one caller reloads it. Default: zero.
  std::optional<Duration> stale{};
  // How long it is remembered that a key has no value. Default: 5 s.
  std::optional<Duration> miss_ttl{};
  // How long to wait for another's load before LockTimeout. Default: until that ends.
  std::optional<Duration> wait{};
  // After this long a load counts as hung, and another caller takes over. Default: 1 minute.
  std::optional<Duration> max_load{};
  // Has all the keys that exist. No other is loaded.
  std::optional<Bloom> bloom{};
};

// A cached value. A string is text, and must be UTF-8; for the rest, give the kind too.
struct Cached {
  Cached(std::string value, Kind value_kind = Kind::text) : data(std::move(value)), kind(value_kind) {}
  Cached(const char* text) : Cached(std::string{text}) {}

  std::string data;
  Kind kind;
};

// Loads each key once, however many callers in however many processes miss it together.
class Cache {
 public:
  explicit Cache(redkit_cache* handle) : handle_(handle, redkit_cache_free) {}

  // The key's value. loader(key) gives a string or a Cached, or an optional of one for what may not exist.
  template <class Loader>
  std::optional<Cached> get(const std::string& key, Loader loader, detail::Cancel cancel = {}) const {
    const auto lookup = look_up(detail::Line{Arg{key}}, cancel);
    for (std::size_t position = 0; redkit_lookup_wanted(lookup.get(), 0, &position);) {
      if (const std::optional<Cached> loaded = loader(key)) supply(lookup, key, *loaded);
      detail::check(redkit_lookup_resume(lookup.get(), cancel.handle));
    }
    return value_at(lookup, 0);
  }

  // The values of the keys that have one. loader(keys) gives a map of those that exist.
  template <class Loader>
  std::map<std::string, Cached> get_many(const std::vector<std::string>& keys, Loader loader, detail::Cancel cancel = {}) const {
    const auto lookup = look_up(detail::Line{Args{keys}}, cancel);
    for (;;) {
      std::vector<std::string> wanted;
      for (std::size_t at = 0; redkit_lookup_wanted(lookup.get(), wanted.size(), &at);) wanted.push_back(keys[at]);
      if (wanted.empty()) break;
      for (const auto& [key, value] : loader(wanted)) supply(lookup, key, value);
      detail::check(redkit_lookup_resume(lookup.get(), cancel.handle));
    }
    std::map<std::string, Cached> found;
    for (std::size_t position = 0; position < keys.size(); ++position) {
      if (auto value = value_at(lookup, position)) found.emplace(keys[position], std::move(*value));
    }
    return found;
  }

  // Forgets one key or several. A load that began earlier cannot store its value.
  void invalidate(const Args& keys) const { detail::check(redkit_cache_invalidate(handle_.get(), detail::Line{keys}.get())); }

 private:
  using Lookup = detail::Owned<redkit_lookup, redkit_lookup_free>;

  Lookup look_up(const detail::Line& keys, detail::Cancel cancel) const {
    return Lookup{detail::get<redkit_lookup*>(redkit_cache_look_up, handle_.get(), keys.get(), cancel.handle)};
  }

  static void supply(const Lookup& lookup, std::string_view key, const Cached& value) {
    const auto kind = static_cast<std::uint8_t>(value.kind);
    detail::check(redkit_lookup_supply(lookup.get(), detail::str(key), detail::str(value.data), kind));
  }

  static std::optional<Cached> value_at(const Lookup& lookup, std::size_t position) {
    redkit_cached value;
    if (!redkit_lookup_value(lookup.get(), position, &value)) return std::nullopt;
    return Cached{std::string{detail::view(value.data)}, Kind{value.kind}};
  }

  std::shared_ptr<redkit_cache> handle_;
};

}  // namespace redkit
