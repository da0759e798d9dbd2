// Run several: one leads at a time, and another takes over when it stops or is cut off.

#include <future>
#include <iostream>
#include <redkit.hpp>

using namespace std::chrono_literals;

int main() {
  const auto election = redkit::Client{}.lock("example:leader", {2s});
  for (;;) {
    std::promise<void> loss;
    const auto lost = loss.get_future();
    auto term = election.acquire();
    term.on_lost([&] { loss.set_value(); });
    std::cout << "leading, in term " << term.fence() << std::endl;
    while (lost.wait_for(1s) == std::future_status::timeout) {
      // The leader's work goes here.
    }
    std::cout << "no longer leading" << std::endl;
  }
}
