#pragma once

#include "arguments.hpp"

namespace redkit {

struct ScanOptions {
  // A glob, such as user:*.
  std::optional<std::string> match{};
  // How much the server looks at for each page. Default: 1000.
  std::optional<int> count{};
  // For keys: only those of this type, such as hash.
  std::optional<std::string> type{};
};

// For one pass of a range-based for. As with the server's own scans, an item may come more than once.
template <class Item>
class Scan {
 public:
  struct End {};
  struct Cursor {
    Scan* scan;
    const Item& operator*() const { return scan->page_[scan->at_]; }
    bool operator!=(End) const { return scan->at_ < scan->page_.size(); }
    void operator++() {
      if (++scan->at_ == scan->page_.size()) scan->turn_page();
    }
  };

  Scan(const redkit_client* client, const Args& head, const ScanOptions& options)
      : handle_(detail::get<redkit_scan*>(redkit_scan_new, client, detail::Line{head}.get(),
                                          options.match ? detail::str(*options.match) : redkit_str{},
                                          detail::Options{}.add("count", options.count).add("type", options.type).get())) {}

  Cursor begin() {
    turn_page();
    return {this};
  }
  End end() const { return {}; }

 private:
  void turn_page() {
    page_ = detail::take(detail::get<redkit_reply*>(redkit_scan_next, handle_.get())).template as<std::vector<Item>>();
    at_ = 0;
  }

  detail::Owned<redkit_scan, redkit_scan_free> handle_;
  std::vector<Item> page_;
  std::size_t at_ = 0;
};

}  // namespace redkit
