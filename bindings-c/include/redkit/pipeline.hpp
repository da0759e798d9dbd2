#pragma once

#include <functional>

#include "commands.hpp"

namespace redkit {

// Commands that are gathered, and then sent together. Only one thread at a time may use it.
class Pipeline : public Commands<Pipeline> {
 public:
  explicit Pipeline(redkit_pipeline* handle) noexcept : handle_(handle) {}

  // Sends the commands and returns their replies, in order. The pipeline is then empty. If any
  // failed, the Error has every reply.
  std::vector<Reply> execute(detail::Cancel cancel = {}) const { return send(true, cancel); }
  // Like execute, but the error of a command that ran only stands in the list.
  std::vector<Reply> execute_leniently(detail::Cancel cancel = {}) const { return send(false, cancel); }

  std::size_t size() const noexcept { return redkit_pipeline_size(handle_.get()); }
  // Discards the commands.
  void reset() const noexcept { redkit_pipeline_reset(handle_.get()); }

 private:
  friend Commands;
  friend class Client;

  template <class Result>
  const Pipeline& command(const detail::Line& line) const {
    detail::check(redkit_pipeline_push(handle_.get(), line.get()));
    return *this;
  }

  std::vector<Reply> send(bool strict, detail::Cancel cancel) const {
    return detail::take(detail::get<redkit_reply*>(redkit_pipeline_execute, handle_.get(), strict, cancel.handle)).items;
  }

  template <class Items, class Add>
  std::size_t load(Items& items, Add& add, const std::function<void(std::size_t)>& progress) {
    std::size_t loaded = 0, added = 0;
    const auto flush = [&] {
      detail::check(redkit_pipeline_load(handle_.get(), loaded));
      loaded = added;
      if (progress) progress(loaded);
    };
    for (auto&& item : items) {
      add(*this, item);
      ++added;
      if (redkit_pipeline_is_full(handle_.get())) flush();
    }
    if (added > loaded) flush();
    return loaded;
  }

  detail::Owned<redkit_pipeline, redkit_pipeline_free> handle_;
};

}  // namespace redkit
