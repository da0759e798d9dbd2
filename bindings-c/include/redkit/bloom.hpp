#pragma once

#include <cstdint>

#include "arguments.hpp"

namespace redkit {

// A set that can say only "no" or "probably". It never says no to an item that was added.
class Bloom {
 public:
  explicit Bloom(redkit_bloom* handle) : handle_(handle, redkit_bloom_free) {}

  // Returns true if the item was certainly new.
  bool add(const Arg& item) const { return add_many({item}) == 1; }
  // Returns how many were certainly new.
  std::uint64_t add_many(const Args& items) const {
    return detail::get<std::uint64_t>(redkit_bloom_add, handle(), detail::Line{items}.get());
  }

  bool contains(const Arg& item) const { return contains_many({item}).front(); }
  std::vector<bool> contains_many(const Args& items) const {
    const auto answers = std::make_unique<bool[]>(items.items.size());
    detail::check(redkit_bloom_contains(handle(), detail::Line{items}.get(), answers.get()));
    return std::vector<bool>(answers.get(), answers.get() + items.items.size());
  }

  // Deletes the filter, whatever its shape.
  void clear() const { detail::check(redkit_bloom_clear(handle())); }

  const redkit_bloom* handle() const noexcept { return handle_.get(); }

 private:
  std::shared_ptr<redkit_bloom> handle_;
};

}  // namespace redkit
